"""Value types for the files that users edit, and errors that name the file, key and expected value."""

import re
from datetime import time
from difflib import get_close_matches
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from storage.errors import BadFileError
from storage.secrets.masking import mask_secrets
from storage.settings.lines import line_of, value_at


class Strict(BaseModel):
    """A table in a user's file. An unknown key is an error, since a misspelt one would have no effect."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                problem = {"key": key, "advice": did_you_mean(key, list(cls.model_fields))}
                raise PydanticCustomError("unknown_key", "unknown key; {advice}", problem)
            if isinstance(table[key], bool) and cls.model_fields[key].annotation in (int, float):
                raise PydanticCustomError(
                    "not_a_number", "expected a number, not true or false", {"key": key}
                )
        return table


def did_you_mean(word: str, choices: list[str]) -> str:
    close = get_close_matches(word, choices, n=1)
    return f"did you mean {close[0]}?" if close else f"expected one of {', '.join(choices)}"


class Hours(NamedTuple):
    """A daily span that may cross midnight."""

    start: time
    end: time

    def holds(self, moment: time) -> bool:
        if self.start <= self.end:
            return self.start <= moment < self.end
        return moment >= self.start or moment < self.end

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"


def _clock_time(value: object) -> time:
    if isinstance(value, time):
        return value
    match = re.fullmatch(r"\s*([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?\s*", str(value))
    if not match:
        raise ValueError('expected a 24-hour time such as "07:00"')
    return time(int(match[1]), int(match[2]), int(match[3] or 0))


def _hours(value: object) -> Hours:
    try:
        start, end = re.split("[-–]", str(value).replace("24:00", "00:00"))
        return Hours(_clock_time(start), _clock_time(end))
    except ValueError:
        raise ValueError('expected hours such as "23:00-08:00"') from None


def _hours_or_off(value: object) -> Hours | None:
    return None if not value or str(value).strip().lower() == "off" else _hours(value)


def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.strip().lower():
                return known
    raise ValueError('expected an IANA time zone such as "Europe/Oslo"')


def _web_address(address: str) -> str:
    parts = urlsplit(address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an http:// or https:// address")
    return address.strip()


def _on_off_or_auto(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("expected auto, true or false") from None


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OnOffOrAuto = Annotated[bool | Literal["auto"], WrapValidator(_on_off_or_auto), AnyCase]
ClockTime = Annotated[time, PlainValidator(_clock_time), PlainSerializer(lambda value: f"{value:%H:%M}")]
DailyHours = Annotated[Hours, PlainValidator(_hours), PlainSerializer(lambda value: str(value))]
HoursOrOff = Annotated[
    Hours | None, PlainValidator(_hours_or_off), PlainSerializer(lambda value: str(value or "off"))
]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
WebAddress = Annotated[str, AfterValidator(_web_address)]

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], table: object, source: str | PathLike[str], under: str = "") -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        lines = [
            f"{source}: {_explain(problem, under)}{_line(problem, table, source, under)}"
            for problem in error.errors()
        ]
        raise BadFileError(mask_secrets("\n".join(lines))) from None


def _keys(problem: ErrorDetails, under: str = "") -> list[str | int]:
    inner_key = problem.get("ctx", {}).get("key", "")
    return [part for part in (under, *problem["loc"], inner_key) if part not in ("", "[key]")]


def _line(problem: ErrorDetails, table: object, source: str | PathLike[str], under: str) -> str:
    line = line_of(source, _keys(problem, under), value_at(table, _keys(problem)))
    return f" (at line {line})" if line else ""


def expectation(problem: ErrorDetails) -> str:
    """Pydantic's message in our wording."""
    return problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")


def _explain(problem: ErrorDetails, under: str) -> str:
    key = ".".join(map(str, _keys(problem, under)))
    if problem["type"] == "missing":
        return f"{key}: this key is required"
    if problem["type"] == "model_type":
        return f"{key}: expected a table, written [{key}]"
    found = "" if isinstance(problem["input"], dict) else f", but found {problem['input']!r:.80}"
    return f"{key}: {expectation(problem)}{found}"
