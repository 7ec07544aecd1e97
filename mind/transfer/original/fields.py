"""The kinds of value in the original's files. Nothing there was validated, so little is taken for granted."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from storage.secrets.masking import MASK, mask_verbatim
from storage.settings.validation import expectation

FIRST_YEAR, LAST_YEAR = 2000, 2099
MAX_TEXT_CHARACTERS = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")
Dated = TypeVar("Dated", date, datetime)


@dataclass
class Reading:
    """The context in which one row is read: the secrets to hide, and what had to be mended."""

    secrets: list[str]
    remarks: list[str] = field(default_factory=list)


def hide(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return mask_verbatim(text)


def complaint(error: ValidationError) -> str:
    """Describes a bad value without quoting it, since it could be a secret."""
    problem = error.errors()[0]
    message = expectation(problem)
    if problem["type"].startswith("date"):
        message = "expected ISO 8601, which begins as in 2026-10-31"
    wording = {"missing": "is missing", "model_type": "expected an object", "dict_type": "expected an object"}
    return ": ".join(
        [*(f"{part!s:.40}" for part in problem["loc"][:1]), wording.get(problem["type"], message)]
    )


def _text(value: object, info: ValidationInfo) -> str:
    assert isinstance(info.context, Reading)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("expected text")
    text = str(value).strip()
    if _SURROGATE.search(text):
        info.context.remarks.append(f"{info.field_name}: half a character was replaced")
    if len(text) > MAX_TEXT_CHARACTERS:
        info.context.remarks.append(f"{info.field_name}: cut to {MAX_TEXT_CHARACTERS:,} characters")
    return hide(text[:MAX_TEXT_CHARACTERS], info.context.secrets)


def _believable(value: Dated) -> Dated:
    if not FIRST_YEAR <= value.year <= LAST_YEAR:
        raise ValueError(f"expected a year from {FIRST_YEAR} to {LAST_YEAR}")
    return value


def _gist(value: object) -> str:
    return re.sub("[^0-9A-Za-z]", "", value) if isinstance(value, str) else ""


def _keyword(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _catalog_id(name: str) -> str:
    entry_id = "-".join(re.findall(r"[\w-]+", _keyword(name))).strip("-_")
    if not 0 < len(entry_id) <= 50:
        raise ValueError("expected 1 to 50 letters and digits")
    return entry_id


_Trimmed = BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)
Text = Annotated[str, BeforeValidator(_text)]
Filled = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Word = Annotated[Text, AfterValidator(_keyword)]
# For our TOML files, which people read in a terminal.
Printable = Annotated[Text, AfterValidator(lambda text: re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text))]
CatalogId = Annotated[Text, AfterValidator(_catalog_id)]
# Recognises a row again, even if its text is masked or decoded differently next time. It is only ever hashed.
Gist = Annotated[str, BeforeValidator(_gist)]
# ISO 8601 with or without an offset, or Unix seconds.
Stamp = Annotated[datetime, _Trimmed, AfterValidator(_believable)]
Date = Annotated[date, _Trimmed, AfterValidator(_believable)]
Share = Annotated[float, Field(ge=0, le=1)]


class Row(BaseModel):
    """A row of the original's data. A bad optional field is reported and defaulted; a bad required one loses it."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        return {key.strip().lower(): value for key, value in row.items() if value not in (None, "")}

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: object, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        try:
            return check(value)
        except ValidationError as error:
            if cls.model_fields[str(info.field_name)].is_required():
                raise
            assert isinstance(info.context, Reading)
            info.context.remarks.append(f"{info.field_name}: {complaint(error)}; that value was left out")
            raise PydanticUseDefault from None
