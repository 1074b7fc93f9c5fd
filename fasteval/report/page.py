"""A report as one HTML page that needs no network and no script, or as a fragment for a notebook."""

import io
import threading
import warnings
import zlib
from importlib.resources import files
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from fasteval.errors import import_extra
from fasteval.report import accounting
from fasteval.report.answer import outcome
from fasteval.report.blocks import Block, Picture, Section
from fasteval.report.document import Document
from fasteval.report.outline import findings, opening, reading
from fasteval.report.plots import draw
from fasteval.report.wording import printable_document

# Text stays text, so the reader's browser supplies the fonts. The salt makes the page repeatable.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "fasteval"}
# matplotlib takes those only from its global settings, which two threads could leave changed.
_BORROWING_SETTINGS = threading.Lock()
# Each picture takes a fraction of a second, which dozens that nobody unfolds do not repay.
_MOST_FOLDED = 7


def render(document: Document) -> str:
    return _filled(document, whole=True)


def embedded(document: Document) -> str:
    """Give the page's content alone, with styles that reach nothing outside it."""
    return _filled(document, whole=False)


def _filled(document: Document, *, whole: bool) -> str:
    jinja2 = import_extra("jinja2", "report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"svg": _svg, "runs": _runs, "kind": lambda block: type(block).__name__}
    document = printable_document(document)
    sections = [accounting.checks(document), accounting.notes(document), *findings(document)]
    page: str = environment.from_string(_resource("page.html")).render(
        whole=whole,
        most_folded=_MOST_FOLDED,
        styles=_resource("page.css"),
        document=document,
        answer=opening(document),
        outcome=outcome(document),
        passed=all(check["passed"] for check in document.get("checks", [])),
        sections=[section for section in (*sections, reading(document)) if section],
    )
    return page


def _resource(name: str) -> str:
    return files("fasteval.report").joinpath(name).read_text(encoding="utf-8")


def _runs(section: Section) -> list[list[Block]]:
    """Neighbouring pictures share a row, and a picture alone shares one with what follows it."""
    runs = [list(run) for _, run in groupby(section.blocks, lambda block: isinstance(block, Picture))]
    if len(runs) == 2 and len(runs[0]) == 1 and isinstance(runs[0][0], Picture):
        return [runs[0] + runs[1]]
    return runs


def _svg(picture: Picture) -> str:
    style, drawing = import_extra("matplotlib.style", "report"), io.BytesIO()
    with _BORROWING_SETTINGS, style.context(["default", _SVG]), warnings.catch_warnings():
        # The fonts here only measure the text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(picture).savefig(drawing, format="svg")
    root = ElementTree.fromstring(drawing.getvalue())
    # Ids are shared by the whole page, and by every other report in a notebook.
    _inline(root, f"p{zlib.crc32(repr(picture).encode()):08x}-")
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": picture.title}
    return ElementTree.tostring(root, encoding="unicode")


def _inline(element: Any, prefix: str) -> None:
    """Drop what only an SVG file of its own needs: namespaces, metadata and a style rule for `*`."""
    element.tag = _local(element.tag)
    attributes = {_local(key): value for key, value in element.attrib.items()}
    if (name := attributes.pop("id", None)) and element.tag != "g":
        attributes["id"] = prefix + name
    for key in attributes.keys() & {"href", "clip-path"}:
        attributes[key] = attributes[key].replace("#", f"#{prefix}")
    element.attrib = attributes
    element[:] = [child for child in element if _local(child.tag) not in ("metadata", "style")]
    element.tail = None
    if element.tag != "text":
        element.text = None
    for child in element:
        _inline(child, prefix)


def _local(name: str) -> str:
    return name.rpartition("}")[2]
