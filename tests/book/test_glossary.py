"""The glossary's entries, from which the site's search is built."""

import functools
import re

from spindles_bananas._commands.site import chapters

ENTRY_PATTERN = re.compile(
    r"\*\*(?P<term>[^*]+?)(\.\*\*|\*\* \(.+?\)\.) .+\]\(\.\./(.+)\.ipynb#(\S+)\)"
)


def read_entries():
    cells = chapters.read_notebook("appendices/glossary").cells
    (glossary,) = (cell.source for cell in cells if cell.source.startswith("## Glossary"))
    return glossary.split("\n\n")[2:]


@functools.cache
def list_anchors(name):
    cells = chapters.read_notebook(name).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return [heading.replace(" ", "-") for heading in re.findall(r"^#+ (.+)", text, re.MULTILINE)]


def test_every_entry_ends_with_a_link_to_a_section():
    assert read_entries()
    for paragraph in read_entries():
        match = ENTRY_PATTERN.fullmatch(paragraph)
        assert match, paragraph
        *_, name, anchor = match.groups()
        assert list_anchors(name).count(anchor) == 1, paragraph


def test_terms_are_sorted_and_unique():
    terms = [ENTRY_PATTERN.fullmatch(p)["term"].lower().replace("-", " ") for p in read_entries()]
    assert terms == sorted(set(terms))
