"""Follows JavaScript, Ruby, Perl, PHP and awk by their tokens."""

from safety.effects import Request
from safety.effects.code.token_reader import TokenReader
from safety.effects.shell.interpreter import Shell


def follow_script(shell: Shell, language: str, code: str, argv: list[str], path: str = "") -> str:
    """`path` is the code's file, if it has one. Returns the secrets that a file prints."""
    if path and language == "javascript":
        from safety.effects.code.javascript_files import follow_file

        return follow_file(shell, code, argv, path)
    before = len(shell.trace.effects)
    TokenReader(shell, language, code, argv, path).read()
    if language == "javascript" and any(
        isinstance(effect, Request) for effect in shell.trace.effects[before:]
    ):
        from safety.effects.code.javascript_files import follow_requests

        follow_requests(shell, code)
    return ""
