"""Write the index of sections for ``_static/search.js``.

Sphinx's own index has only whole pages, and its excerpts need an HTTP server.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from . import chapters

_INDEX_FILENAME = "sections.js"
_GLOSSARY_DOCNAME = "book/appendices/glossary"


def register_search_index(app: Sphinx) -> None:
    """Collect entries as the pages are written, and load them in the search page."""
    entries_by_page: dict[str, list[dict[str, Any]]] = {}

    def collect_entries(_: Sphinx, tree: nodes.document, docname: str) -> None:
        entries_by_page[docname] = list(_index_page(app, docname, tree))

    def add_scripts(_: Sphinx, page_name: str, *__: Any) -> None:
        if page_name == "search":
            for script in (_INDEX_FILENAME, "search.js"):
                app.add_js_file(script, loading_method="defer")

    def write_index(_: Sphinx, error: Exception | None) -> None:
        if error is None:
            docnames = [f"book/{name}" for name in chapters.list_pages()]
            entries = [entry for name in docnames for entry in entries_by_page.get(name, [])]
            # A script, because a page at a file: URL cannot fetch JSON
            script = f"const SECTIONS = {json.dumps(entries)};"
            Path(app.outdir, "_static", _INDEX_FILENAME).write_text(script, "utf-8")

    app.set_html_assets_policy("always")  # MathJax, for the formulas in excerpts
    app.connect("doctree-resolved", collect_entries)
    app.connect("html-page-context", add_scripts)
    app.connect("build-finished", write_index)


def _index_page(app: Sphinx, docname: str, tree: nodes.document) -> Iterator[dict[str, Any]]:
    """Yield an entry for each section, documented function and glossary term of a page."""
    for section in tree.findall(lambda node: isinstance(node, nodes.section | addnodes.desc)):
        heading, blocks = section[0], list(_iterate_blocks(section))
        titles = [tree.next_node(nodes.title).astext()]
        if isinstance(section, addnodes.desc):
            titles.append(heading.next_node(addnodes.desc_name).astext())
        elif section.parent is not tree:
            titles.append(_extract_text(heading))
        anchors = (section["ids"] or heading["ids"])[:1]
        prose = [node for node in blocks if not isinstance(node, nodes.literal_block)]
        terms = [p for p in prose if docname == _GLOSSARY_DOCNAME and _is_linked_term(p)]
        yield from (_index_glossary_term(app, paragraph) for paragraph in terms)
        yield {
            "url": "#".join([app.builder.get_target_uri(docname), *anchors]),
            "title": " › ".join(titles),
            "names": titles[-1:],
            "prose": [_extract_text(paragraph) for paragraph in prose if paragraph not in terms],
            "code": " ".join(node.astext() for node in blocks if node not in prose),
        }


def _iterate_blocks(element: nodes.Element) -> Iterator[nodes.Element]:
    """Yield paragraphs, table rows and code, skipping subsections, cell outputs and toctrees."""
    for node in element.children:
        if isinstance(node, nodes.paragraph | nodes.row | nodes.literal_block):
            yield node
        elif isinstance(node, nodes.Element) and not (
            isinstance(node, nodes.section | addnodes.desc | nodes.compound)
            or "cell_output" in node["classes"]
        ):
            yield from _iterate_blocks(node)


def _is_linked_term(paragraph: nodes.Element) -> bool:
    """Test for bold text first, and last a link, which a partial build may leave unresolved."""
    first = next(filter(_extract_text, paragraph.children), None)
    links = list(paragraph.findall(nodes.reference))
    return isinstance(first, nodes.strong) and bool(links) and "refuri" in links[-1]


def _index_glossary_term(app: Sphinx, paragraph: nodes.Element) -> dict[str, Any]:
    """Index "Term (synonyms). Definition. Link" under the URL of that last link."""
    *_, link = paragraph.findall(nodes.reference)
    link_text = _extract_text(link)
    names, definition = _extract_text(paragraph).removesuffix(link_text).split(". ", 1)
    return {
        "url": urljoin(app.builder.get_target_uri(_GLOSSARY_DOCNAME), link["refuri"]),
        "title": f"{names}: {link_text}",
        "names": re.split(r"[(),;]", names),
        "prose": [definition.strip()],
        "isTerm": True,
    }


def _extract_text(node: nodes.Node) -> str:
    """Return the text of ``node``, with MathJax delimiters around its formulas."""
    if isinstance(node, nodes.math):
        return rf"\({node.astext()}\)"
    if isinstance(node, nodes.raw):
        return ""
    if isinstance(node, nodes.Text):
        return node.astext()
    return (" · " if isinstance(node, nodes.row) else "").join(map(_extract_text, node.children))
