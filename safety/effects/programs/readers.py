"""Programs that read files, filter text or list names."""

import re

from safety.effects.shell.files import edit
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard, unknown_from
from safety.parse.options import Options

SEARCH_OPTIONS = (
    "-e= -f= -A= -B= -C= -m= -g= -t= --regexp= --file= --include= --exclude= --exclude-dir= --glob= --type= "
    "--max-count= --context= --after-context= --before-context="
)


def narrowed(text: str) -> str:
    """What is left of a text after a filter: at most what went in, and no longer a whole folder."""
    return text.replace(f"{FOUND}\n", f"{FOUND}*\n")


def patterns_like(regex: str) -> list[str]:
    """Wildcards for a regular expression that only lists names, such as `(__pycache__|\\.pyc$)`."""
    choices = regex.strip("\\()").split("|", 8)
    names = [re.sub(r"^\.\*/?|[\\^$]", "", choice) for choice in choices]
    is_plain = all(re.fullmatch(r"[\w.-]+", name) for name in names)
    # Unless it is tied to the end, `\.o` also finds notes.org. A name as long as __pycache__ is safe enough.
    is_exact = all(choice.endswith("$") or len(choice) >= len("__pycache__") for choice in choices)
    return [f"*{name}" for name in names] if is_plain and is_exact else ["*"]


@models("cat")
def concatenate(shell: Shell, args: list[str], stdin: str) -> str:
    return "".join([shell.read(word, stdin) for word in Options(args).operands or ["-"]])


@models("head tail sort uniq tac shuf")
def keep_some_lines(shell: Shell, args: list[str], stdin: str) -> str:
    return narrowed(concatenate(shell, Options(args, "-n= -c= -k= --lines=").operands, stdin))


@models(
    "less more bat batcat nl od xxd hexdump strings cut paste rev fold column diff sdiff comm cmp base32 "
    "vi vim nvim view nano emacs code open xdg-open pbcopy xclip gzip bzip2 xz zcat gpg iconv envsubst"
)
def show(shell: Shell, args: list[str], stdin: str) -> str:
    return unknown_from(stdin, *[shell.read(word, stdin) for word in Options(args).operands])


@models("jq yq")
def query_document(shell: Shell, args: list[str], stdin: str) -> str:
    # These options take a name and then a value.
    values = {index + 2 for index, word in enumerate(args) if word in ("--arg", "--argjson")}
    words = [word for index, word in enumerate(args) if index not in values]
    options = Options(words, "--arg= --argjson= --indent= --inplace")
    for word in options.operands[1:] if options.has("-i", "--inplace") else ():
        edit(shell, word, options.verb)
    # The filter stays in the output, since it says what was put into the document.
    return show(shell, options.operands[1:], stdin) + options.verb


@models("grep egrep fgrep rg ag ack")
def search(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(
        args, f"{SEARCH_OPTIONS} -r= --replace=" if program_name(shell.argv[0]) == "rg" else SEARCH_OPTIONS
    )
    files = options.operands[
        0 if options.values("-e", "-f", "--regexp", "--file") or options.has("--files") else 1 :
    ]
    if options.has("-l", "-L", "--files", "--files-with-matches"):
        return "".join(f"{word}/{FOUND}*\n" for word in files or ["."])
    if options.has("-q", "-c", "--quiet", "--count"):
        return UNKNOWN
    is_recursive = "grep" not in program_name(shell.argv[0]) or options.has("-r", "-R", "--recursive")
    if is_recursive and not files and not stdin:
        files = ["."]
    text = narrowed(concatenate(shell, ["--", *files], stdin))
    if text.endswith(f"{FOUND}*\n") and text.count("\n") == 1 and not options.has("-v", "--invert-match"):
        regexes = options.values("-e", "--regexp") or options.operands[:1]
        root = text.removesuffix("*\n")
        return "".join(f"{root}{pattern}\n" for pattern in patterns_like("|".join(regexes)))
    return text or UNKNOWN


@models("sed")
def sed(shell: Shell, args: list[str], stdin: str) -> str:
    in_place = any(word.startswith("--in-place") or (word[:1] == "-" and "i" in word[1:3]) for word in args)
    # The suffix in `-i.bak`, and the empty one that macOS needs, are neither flags nor the script.
    options = Options(
        [word for word in args if word and not word.startswith("-i")], "-e= -f= --expression= --file="
    )
    scripts = options.values("-e", "-f", "--expression", "--file")
    files = options.operands[0 if scripts else 1 :]
    if not in_place:
        return show(shell, ["--", *files], stdin)
    for word in files:
        edit(shell, word, " ".join(scripts or [options.verb]))
    return ""


@models("tr")
def translate(shell: Shell, args: list[str], stdin: str) -> str:
    only_separators = all(word in ("\\n", "\\0", " ", "\\r", "-d") for word in args)
    return stdin if only_separators else unknown_from(stdin)


@models("ls")
def list_names(shell: Shell, args: list[str], stdin: str) -> str:
    return "".join(f"{word if has_wildcard(word) else '*'}\n" for word in Options(args).operands or ["*"])
