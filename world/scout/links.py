"""Links, images, anchors and mentioned paths in a project's docs that lead nowhere. It asks no network."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from storage.sightings import Sighting
from storage.text import cut
from world.scout import references
from world.scout.keys import key_of
from world.scout.ownership import is_current_doc
from world.scout.references import Reference
from world.scout.tree import Tree

_MARKDOWN, _RST = (".md", ".markdown", ".mdx"), (".rst",)
_PAGES = (*_MARKDOWN, *_RST, ".ipynb", ".txt")
_NOT_A_FILE = re.compile(
    r"(?i)^(?:[a-z][\w+.-]*:|//|[~@!?]|www\.|[\w.-]+\.(?:com|org|net|io|dev)(?:[/#]|$)|(?:url|link|todo|tbd)$)"
    r"|[{}<>$*|\"'^\[\]]|\.\.\.|…|\w@[\w-]+\.[a-z]{2,}$|path/to|(?:^|[/_-])(?:foo|bar|baz|xxx+|xyz|your\w*)(?:[/._-]|$)"
)
_STAND_IN = re.compile(
    r"(?:^|/)(?i:my|some|new|example|name)(?![a-z])"
    r"|(?:^|/)my|(?<![A-Z])(?:NAME|ID|X+|N+|YYYY)(?![A-Z])"
)
# Words beside a path that is the reader's, one to be made, or one that is known to be gone.
_NOT_HERE = re.compile(
    r"(?i)\b(?:your|creat\w+|generat\w+|e\.g|example|for instance|such as|suppose|say|new file|add an?|called|named"
    r"|if you|optional\w*|defaults?|output|writes?|written|saved?|produces?|removed|deleted|renamed|moved|formerly"
    r"|no longer|used to|would|will)\b"
)
_SITE_SETTINGS = re.compile(
    r"(?:^|/)(?:mkdocs\.ya?ml|conf\.py|_config\.ya?ml|book\.toml|hugo\.\w+|docfx\.json|\.nojekyll|_sidebar\.md|mint\.json"
    r"|(?:docusaurus|astro|next)\.config\.\w+|\.v(?:ite|ue)press/config\.\w+|Doxyfile[\w.]*|zensical\.toml)$"
)
# A page that is filled in when the site is built has anchors that its source does not show.
_FILLED_IN = re.compile(
    r"(?m)^:::+ [\w.]+\.\w|--8<--|\{[%!]|\{\{[#<%]"
    r"|\{(?:include|eval-rst|auto\w+)\}|^import .* from|@include"
)
_FENCED = re.compile(r"(?ms)^```(?!\{).*?(?:^```|\Z)")
_INCLUDED = re.compile(
    r"(?:include|readfile|import|--8<--)[^\n]{0,80}?[\s\"'=][./]*+([\w./-]{1,200}\.mdx?)\b(?!\))"
)
_BUILT_IN_ANCHOR = re.compile(r"(?i)(?:|top|readme|L\d+.*|[/!:].*|fn.*|(?:toc|(?:table-of-)?contents))$")
_NOUNS = {
    "link": "Broken link to",
    "image": "Missing image",
    "page": "Broken link to",
    "path": "Missing path",
}


def find(tree: Tree) -> list[Sighting]:
    judge = _Judge(tree)
    paths = sorted(
        path for path in tree.own if path.lower().endswith((*_MARKDOWN, *_RST)) and is_current_doc(path)
    )
    sightings: dict[str, Sighting] = {}
    for path, text in tree.own_texts(paths):
        lines = text.split("\n")
        for reference, fault in judge.faults_in(path, text):
            key, line = key_of(path, reference.target), reference.line
            strength = (0.4 if reference.form == "path" else 0.5) + 0.2 * tree.heat(path)
            words = f"{_NOUNS[reference.form]} {reference.target}"
            evidence = f"{fault}\n{cut(lines[line - 1].strip(), 2000)}"
            sightings.setdefault(key, Sighting("broken-link", key, path, line, words, evidence, strength))
    return list(sightings.values())


class _Judge:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._anchors: dict[str, set[str] | None] = {}

    def faults_in(self, doc: str, text: str) -> Iterator[tuple[Reference, str]]:
        is_rst = doc.lower().endswith(_RST)
        is_built = self._is_in_site(doc) or text.startswith(("---\n", "+++\n"))
        found = list(references.in_rst(text) if is_rst else references.likely_in_markdown(text))
        doubted = {reference.line for reference in found if self._fault(doc, reference, is_built)}
        if not doubted:
            return
        # A doc whose other paths are not here either is about the reader's project.
        mentioned = {reference.target for reference in found if reference.form == "path"}
        here = sum(self._is_somewhere(doc, target) for target in mentioned)
        is_about_us = 2 * here >= len(mentioned) - 1 and (here > 0 or not is_built)
        for reference in found if is_rst else references.in_markdown(text, doubted.__contains__):
            if fault := self._fault(doc, reference, is_built):
                if reference.form != "path" or self._is_meant(reference, is_about_us):
                    yield reference, fault

    def _fault(self, doc: str, reference: Reference, is_built: bool) -> str | None:
        if reference.form == "path":
            return self._fault_of_mention(doc, reference.target)
        if _NOT_A_FILE.search(reference.target):
            return None
        address, _, anchor = reference.target.partition("#")
        address = unquote(address.partition("?")[0])
        path = _joined(doc, address) if address else doc
        if self._tree.has(path):
            fault = self._fault_of_anchor(path, unquote(anchor))
            # A piece of a page may point at a heading in another piece.
            return None if fault and is_built and not address and doc in self._included else fault
        if self._cannot_be_checked(path) or self._is_made_by_a_site(reference, address, path, is_built):
            return None
        return self._absence(path)

    def _is_made_by_a_site(self, reference: Reference, address: str, path: str, is_built: bool) -> bool:
        stem, ending = posixpath.splitext(path)
        if ending in ("", ".html") or reference.form == "page":
            stem = stem if ending == ".html" else path
            if any(self._tree.has(stem + page) for page in _PAGES):
                return True
            if reference.form == "page":
                # Sphinx reads a file outside its folder only where a page includes it, and looks from there.
                if not is_built and any(self._tree.ending_with(address + page) for page in _PAGES):
                    return True
                return address.startswith("/") or not self._tree.has(posixpath.dirname(path) or ".")
            if is_built or ending:
                return is_built or not self._tree.has(posixpath.dirname(path) or ".")
        if address.startswith("/"):
            return is_built or not (ending in _MARKDOWN or self._tree.has(path.partition("/")[0]))
        if not is_built:
            return False
        # Pages are made from other sources, and assets are copied from elsewhere or served from another depth.
        if ending in _MARKDOWN:
            return any(self._tree.has(stem + page) for page in (*_PAGES, ".py"))
        return bool(self._tree.ending_with(re.sub(r"^(?:\.\.?/)+", "", address)))

    def _fault_of_anchor(self, path: str, anchor: str) -> str | None:
        if _BUILT_IN_ANCHOR.match(anchor) or not path.lower().endswith(_MARKDOWN):
            return None
        if path not in self._anchors:
            text = self._texts.get(path)
            is_unknown = text is None or _FILLED_IN.search(_FENCED.sub("", text))
            self._anchors[path] = None if is_unknown else references.anchors_in(text or "")
        offered, anchor = self._anchors[path], anchor.removeprefix("user-content-")
        # A repeated heading gets a number.
        spellings = {references.folded(anchor), references.folded(re.sub(r"[-_]\d{1,2}$", "", anchor))}
        if offered is None or spellings & offered:
            return None
        return f"{path} has no heading or anchor for #{anchor}."

    def _fault_of_mention(self, doc: str, target: str) -> str | None:
        target = target.partition(":")[0]
        has_shape = target.endswith("/") or re.search(r"\w\.[a-z]\w{0,4}$", target)
        if not has_shape or _NOT_A_FILE.search(target) or self._is_somewhere(doc, target):
            return None
        for path in (posixpath.normpath(target), _joined(doc, target)):
            if self._cannot_be_checked(path):
                return None
            has_home = posixpath.dirname(path) in self._tree.folders or path in self._tree.changes
            if has_home and "/" in posixpath.normpath(target):
                return self._absence(path)
        return None

    def _is_meant(self, mention: Reference, is_about_us: bool) -> bool:
        """Whether the doc claims that the path is in this project."""
        was_here = posixpath.normpath(mention.target.partition(":")[0]) in self._tree.changes
        words = re.sub(r"`[^`]*`", "", mention.context.replace("``", "`"))
        if was_here:
            return not re.search(
                r"(?i)\b(?:removed|deleted|renamed|moved|formerly|no longer|used to)\b", words
            )
        return is_about_us and not _STAND_IN.search(mention.target) and not _NOT_HERE.search(words)

    def _is_somewhere(self, doc: str, target: str) -> bool:
        """Whether the path exists from the top, from the doc or from any folder, as prose may mean any of those."""
        path = posixpath.normpath(target := target.partition(":")[0])
        if self._tree.has(path) or self._tree.has(_joined(doc, target)):
            return True
        return any(file.endswith(path) for file in self._tree.ending_with(path)) or path in self._folder_tails

    def _cannot_be_checked(self, path: str) -> bool:
        tree = self._tree
        if path.partition("/")[0] == ".." or tree.is_opaque(path) or tree.is_ignored(path):
            return True
        if any(tree.has(unicodedata.normalize(form, path)) for form in ("NFC", "NFD")):
            return True
        return any(
            tree.has(f"{path}.{ending}") for ending in ("in", "example", "sample", "template", "dist", "j2")
        )

    def _absence(self, path: str) -> str:
        same_name = self._tree.ending_with(posixpath.basename(path))
        hint = f" There is {' and '.join(same_name)}." if 0 < len(same_name) < 3 else ""
        return f"{path} is not in the project.{hint}"

    def _is_in_site(self, doc: str) -> bool:
        """Whether the doc is a page of a documentation site. Top-level files never are: they are read on the forge."""
        if "/" not in doc or doc.startswith(".github/"):
            return False
        is_in_docs = bool(self._sites) and bool(
            re.search(r"(?i)(?:^|/)(?:docs?|documentation|content)/", doc)
        )
        return is_in_docs or any(doc[: slash.start()] in self._sites for slash in re.finditer("/", doc))

    @cached_property
    def _sites(self) -> set[str]:
        return {path[: found.start()] for path in self._tree.files if (found := _SITE_SETTINGS.search(path))}

    @cached_property
    def _texts(self) -> dict[str, str]:
        """The Markdown docs by path, read in one git process for speed."""
        return dict(self._tree.texts(path for path in self._tree.own if path.lower().endswith(_MARKDOWN)))

    @cached_property
    def _included(self) -> set[str]:
        """The docs that another doc includes."""
        names = {name for text in self._texts.values() for name in _INCLUDED.findall(text)}
        return {path for name in names for path in self._tree.ending_with(name)}

    @cached_property
    def _folder_tails(self) -> set[str]:
        return {folder[slash.end() :] for folder in self._tree.folders for slash in re.finditer("/", folder)}


def _joined(doc: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(doc), address).lstrip("/"))
