"""Reading the files that users edit, and writing files so that a crash leaves the old or the new one."""

import os
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from storage.errors import BadFileError

MAX_FILE_BYTES = 1_000_000
MAX_LINE_CHARACTERS = 100_000_000


def version_of(path: str | os.PathLike[str]) -> object:
    """Differs once the file has changed, appeared or gone."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def real_path(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path: without ~ or links, and in the letter case that the disk has, as git gives it."""
    real = "/"
    for name in filter(None, os.path.realpath(os.path.expanduser(path)).split("/")):
        # Only a disk that ignores case finds a name under another spelling too.
        if os.path.lexists(os.path.join(real, name.swapcase())):
            with suppress(OSError):
                alike = [entry for entry in os.listdir(real) if _folded(entry) == _folded(name)]
                name = alike[0] if len(alike) == 1 and os.path.lexists(os.path.join(real, name)) else name
        real = os.path.join(real, name)
    return real


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            # A pipe or a device has no size to go by.
            if (
                os.path.getsize(path) > MAX_FILE_BYTES
                or len(text := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES
            ):
                raise BadFileError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
            return text
    except UnicodeDecodeError:
        raise BadFileError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise BadFileError(f"{path}: {error.strerror}") from None


def read_lines(
    path: str | os.PathLike[str], longest: int | None = None, *, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """For a file of any size. A line over `longest` characters comes in pieces, or else one over `limit` is refused."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest or limit + 1), ""), start=1):
                if len(line) > limit and not line.endswith("\n"):
                    raise BadFileError(
                        f"{path}, line {number}: longer than the limit of {limit:,} characters"
                    )
                yield line
    except UnicodeDecodeError:
        raise BadFileError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The file's tables with every key in lower case. A missing file is empty."""
    return parse_toml(read_text(path), path) if os.path.exists(path) else {}


def parse_toml(text: str, source: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        tables: dict[str, Any] = _lower_keys(tomllib.loads(text))
    except ValueError as error:
        hint = (
            ". The file has a no-break space, which TOML does not take for a space" if "\xa0" in text else ""
        )
        raise BadFileError(f"{source}: not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise BadFileError(f"{source}: nested too deeply") from None
    return tables


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for key, item in value.items():
        if key.lower() in lowered:
            raise ValueError(f"{key} is given twice, in different letter case")
        lowered[key.lower()] = _lower_keys(item)
    return lowered


def merge_tables(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, change in changes.items():
        both_tables = isinstance(change, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_tables(base[key], change) if both_tables else change
    return merged


def write_atomically(path: str | os.PathLike[str], text: str, *, durable: bool = True) -> None:
    """Replace a file in one step. A symbolic link is kept, and so are an existing file's permissions."""
    target = os.path.realpath(path)
    mode = os.stat(target).st_mode & 0o777 if os.path.exists(target) else 0o600
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
