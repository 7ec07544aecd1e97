"""Follows JavaScript, Ruby, Perl, PHP and awk by their tokens."""

from safety.languages.token_reader import TokenReader
from safety.shell.interpreter import Shell


def follow_script(shell: Shell, language: str, code: str, argv: list[str], path: str = "") -> str:
    """`path` is the code's file, if it has one. Returns the secrets that a file prints."""
    if path and language == "javascript":
        from safety.languages.javascript_files import follow_file

        return follow_file(shell, code, argv, path)
    TokenReader(shell, language, code, argv, path).read()
    return ""
