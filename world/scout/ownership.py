"""Tells what a project's people wrote from what they copied in or generated, and code from docs."""

import re
from functools import lru_cache

from world.file_roles import is_test

_FOREIGN_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:[._]?vendor(?:s|ed)?|(?:third|3rd)[_-]?party|_?extern(?:als?)?|deps|node_modules|bower_components"
    r"|site-packages|\.?venv|\.yarn|pods|carthage|dist|[^/]*\.egg-info|_{0,2}generated_{0,2}|_build|_site|htmlcov"
    r"|_{0,2}(?:fixtures?|snapshots?)_{0,2}|test[_-]?(?:data|files|cases)|cassettes|golden|corpus|autom4te\.cache"
    r"|build-aux|gnulib|\.pc|(?:tests?|specs?)/(?:[^/]+/)?(?:data|resources|samples|inputs?|expected|cases))(?:/|$)"
    r"|^(?:build|out|target)/(?:lib|temp|classes|debug|release|static|cjs|esm)"
)
_FOREIGN_NAME = re.compile(
    r"(?i)[.-](?:min|bundle|generated|pb|g|designer)\.\w+$|_(?:pb2(?:_grpc)?|generated)\.\w+$|-lock\.\w+$"
    r"|\.(?:lock|map|snap|patch|diff|svg|po)$|^(?:jquery|bootstrap|modernizr)[\d.-]*\.(?:js|css)$"
    r"|^(?:go\.sum|npm-shrinkwrap\.json|configure|config\.(?:guess|sub)|ltmain\.sh|(?:aclocal|libtool)\.m4"
    r"|gradlew(?:\.bat)?|mvnw(?:\.cmd)?|versioneer\.py)$"
)
# Only in a comment, so that a generator which holds these words in a string still counts as written by hand.
_GENERATED = re.compile(
    r"(?im)^[ \t]*+(?:[#/*;%!<-]++|\"{3})?+[ \t]*+(?:[^\n\"'`]{0,80}(?:@generated\b|do not (?:edit|modify)\b)"
    r"|(?:(?:this|code|file|module|is|was|has|been|an?|note:|warning:) ){0,6}"
    r"(?:auto-?generated|automatically generated|generated (?:automatically|by|from|with))\b)"
)
# A script's name and version, as its makers stamp a release.
_BANNER = re.compile(r"/\*[*!][\s*]{0,9}.{0,120}\bv?\d+\.\d+\.\d+")
_HEAD_CHARACTERS, _MINIFIED_LINE = 1000, 300
_CODE = re.compile(
    r"\.(?:py|pyx|[cm]?[jt]sx?|vue|svelte|rb|go|rs|java|kts?|scala|groovy|swift|[ch](?:pp|xx)?|cc|hh|cu|mm?|cs|fs|vb"
    r"|php|p[lm]|lua|[rR]|jl|dart|exs?|erl|hs|ml|clj[sc]?|el|lisp|scm|zig|nim|(?:ba|z)?sh|ps1|sql|tcl|f90|sol|tf)$"
)
_DOC = re.compile(r"(?i)\.(?:md|markdown|mdx|rst|adoc)$")
_RECORD = re.compile(
    r"(?i)(?:^|/)\.?(?:change(?:s|logs?|sets?)|history|news(?:fragments)?|release(?:s|[_ -]?notes?)|what-?s-?new"
    r"|licen[cs]es?|copying|authors|code[_-]of[_-]conduct|_posts|blog|adrs?|rfcs?|archived?|versioned_docs)(?:[./_-])"
)
_TEMPLATE = re.compile(r"(?i)(?:^|/|_)templates?[/.]|\{\{|(?:^|/)_(?:includes|partials|snippets)/")


def is_foreign(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return _is_foreign_folder(folder) or bool(_FOREIGN_NAME.search(name))


@lru_cache(4096)
def _is_foreign_folder(folder: str) -> bool:
    return bool(_FOREIGN_FOLDER.search(folder))


def is_machine_made(path: str, text: str) -> bool:
    if is_doc(path):
        # Prose has long lines, and a doc often has one generated part, such as its contents.
        return bool(_GENERATED.search(text[:_HEAD_CHARACTERS].partition("\n")[0])) and "toc" not in text[:200]
    is_minified = len(text) > _MINIFIED_LINE * (text.count("\n") + 3)
    is_copied = path.count("/") > 1 and path.endswith((".js", ".css")) and bool(_BANNER.match(text))
    return is_minified or is_copied or bool(_GENERATED.search(text[:_HEAD_CHARACTERS]))


def is_code(path: str) -> bool:
    """Whether the file is source code, and not a test."""
    is_source = bool(_CODE.search(path)) and not path.endswith(".d.ts")
    return is_source and not is_test(path) and not path.startswith("testing/")


def is_doc(path: str) -> bool:
    return bool(_DOC.search(path))


def is_current_doc(path: str) -> bool:
    """Whether the doc should keep up with the code, unlike a changelog, a template or a test's input."""
    return is_doc(path) and not (_RECORD.search(path) or _TEMPLATE.search(path) or is_test(path))
