"""What a doc in Markdown or reStructuredText points at, and the anchors that it offers."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

Form = Literal["link", "image", "page", "path"]
_LONGEST_BLOCK = 20_000

_INLINE = MarkdownIt("commonmark")
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_PATH = r"[\w.@-]{1,100}+(?:/[\w.@-]{1,100}+){1,12}+/?(?::[\w:.-]{1,80})?"
_ATTRIBUTE = r"""\b(?i:href|src)=["'](?P<attribute>[^"'\n]{1,500})["']"""
_IN_MARKDOWN = re.compile(
    r"\]\(\s{0,9}(?:<(?P<angled>[^<>\n]{1,500})>|(?P<link>(?:[^\s()]|\([^\s()]{0,50}\)){1,500}+))"
    rf"|\]:[ \t]{{0,9}}<?(?P<defined>[^\s<>]{{1,500}})|{_ATTRIBUTE}|`(?P<path>{_PATH})`"
)
_IN_RST = re.compile(
    r"^\s*+\.\. (?:\|[^|]{1,100}\| )?(?:image|figure):: +(?P<image>\S+)"
    r"|^\s*+\.\. (?:(?:literal)?include::|_[^:]{1,200}:) +(?P<link>\S*[^\s_])$"
    r"|(?:(?<!\w)|(?<=:std)(?<!\w:std)):doc:`(?:[^`<]{0,200}<)?(?P<page>[^`<>]{1,500})>?`"
    r"|:download:`(?:[^`<]{0,200}<)?(?P<download>[^`<>]{1,500})>?`"
    rf"|(?:``|:file:`)(?P<path>{_PATH})`|``[^`]{{1,500}}``|<(?P<embedded>[^\s<>`]{{1,500}})(?<!_)>`_"
)
_RST_LITERAL = re.compile(
    r"\.\. (?:code|code-block|sourcecode|parsed-literal|raw|math|doctest|test\w+|ipython)::"
    r"|\.\.(?: (?![_|\[]|[\w:-]+::)|$)|(?!\.\. ).*::$"
)
_HEADING = re.compile(r"(?m)^[ \t>*-]*+#{1,6}+(.*)|^(.+)\n {0,3}(?:=+|-+) *$|<[hH][1-6][^<>]*+>(.*)")
_NAMED = re.compile(r"""(?m)\b(?i:id|name)=["']?([^"'\s<>]+)|\{[:/* ]{0,4}#([\w:.-]+)|^\(([\w:.-]+)\)=""")
_MARKUP = re.compile(r"(?<=\])(?:\([^()]*+\)|\[[^\[\]]*+\])|<[^<>]*+>|\{[^{}]*+\}")
_IMAGE = re.compile(r"!\[[^\[\]]*+\]|:\w++:")


class Reference(NamedTuple):
    line: int
    form: Form
    target: str
    # The paragraph that it stands in.
    context: str = ""


def likely_in_markdown(text: str) -> Iterator[Reference]:
    """Finds references by regex, look-alikes in code included. The slow parser then checks the doubtful lines."""
    line, counted = 1, 0
    for found in _IN_MARKDOWN.finditer(text):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        yield Reference(line, "path" if found["path"] else "link", found[found.lastgroup or 0])


def in_markdown(text: str, is_wanted: Callable[[int], bool]) -> Iterator[Reference]:
    """Parses the references in the blocks that hold a wanted line."""
    defined: dict[str, dict[str, dict[str, list[int]]]] = {}
    for block in _BLOCKS.parse(text, defined):
        if block.map and block.type in ("inline", "html_block"):
            if any(map(is_wanted, range(block.map[0] + 1, block.map[1] + 1))):
                yield from _in_block(block, block.map[0] + 1)
    for label, definition in defined.get("references", {}).items():
        # Footnotes and `[//]: # (comments)` have the same shape.
        target = str(definition["href"])
        if not label.startswith(("^", "//")) and re.search(r"[./#]\w|^[A-Z_-]{4,}$", target):
            yield Reference(definition["map"][0] + 1, "link", _INLINE.normalizeLinkText(target))


def _in_block(block: Token, line: int) -> Iterator[Reference]:
    source, counted = block.content, 0
    for form, target in _targets_in(block):
        if (at := source.find(target, counted, counted + _LONGEST_BLOCK)) >= 0:
            line, counted = line + source.count("\n", counted, at), at + len(target)
        yield Reference(line, form, target, source[max(counted - 300, 0) : counted + 200])


def _targets_in(block: Token) -> Iterator[tuple[Form, str]]:
    is_html = block.type == "html_block"
    tokens = [block] if is_html else _INLINE.parseInline(block.content[:_LONGEST_BLOCK])[0].children or []
    is_in_link = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            is_in_link = token.type == "link_open"
        if token.type in ("link_open", "image"):
            target = str(token.attrs.get("href") or token.attrs.get("src") or "")
            yield "image" if token.type == "image" else "link", _INLINE.normalizeLinkText(target)
        elif token.type == "code_inline" and not is_in_link and re.fullmatch(_PATH, token.content):
            yield "path", token.content
        elif token.type.startswith("html_") and not token.content.lstrip().startswith(("<pre", "<script")):
            for found in re.finditer(rf"(?s)<!--.*?(?:-->|\Z)|{_ATTRIBUTE}", token.content):
                if found["attribute"]:
                    yield "image" if found[0][0] in "sS" else "link", html.unescape(found["attribute"])


def in_rst(text: str) -> Iterator[Reference]:
    """Finds references line by line, since docutils drops the content of Sphinx's directives."""
    lines, literal_indent = text.split("\n"), None
    for index, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if indent == len(line) or (literal_indent is not None and indent > literal_indent):
            continue
        literal_indent = indent if _RST_LITERAL.match(line.strip()) else None
        # A directive that opens an example points at nothing, and nor does plain prose.
        is_directive = line.startswith("..", indent)
        if (is_directive and literal_indent is not None) or not (is_directive or "`" in line):
            continue
        for found in _IN_RST.finditer(line[:_LONGEST_BLOCK].rstrip()):
            if name := found.lastgroup:
                forms: dict[str, Form] = {"image": "image", "page": "page", "path": "path"}
                context = " ".join(near[:300] for near in lines[max(index - 2, 0) : index + 2])
                yield Reference(index + 1, forms.get(name, "link"), found[name], context)


def anchors_in(markdown: str) -> set[str]:
    """A doc's anchors, normalised by `folded`. It errs towards too many, since renderers differ."""
    names = ["".join(groups) for groups in _NAMED.findall(markdown)]
    for groups in _HEADING.findall(markdown):
        heading = "".join(groups)[:1000]
        bare = _MARKUP.sub("", heading)
        names += [heading, bare, _IMAGE.sub("", bare), re.sub(r"\]\([^()]*+\)", "", heading)]
    return {folded(html.unescape(name)) for name in names}


def folded(anchor: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", anchor).casefold())
