import re

import pypdf
import pytest

from spindles_bananas._commands import doctor
from spindles_bananas._commands.site import chapters
from spindles_bananas._commands.site.pdf import write_pdf


def test_pdf_contains_the_whole_book(site):
    if not doctor.find_browser():
        pytest.skip("needs Chromium or Chrome on PATH")
    reader = pypdf.PdfReader(write_pdf(site))
    pages = [page.extract_text() for page in reader.pages]
    text = "\n".join(pages)
    cells = [
        cell for name in chapters.list_notebooks() for cell in chapters.read_notebook(name).cells
    ]

    caption_count = sum("caption" in chapters.get_tags(cell) for cell in cells)
    printed_captions = re.findall(r"^Figure [\d.]+ ", text.replace("ﬁ", "fi"), re.MULTILINE)
    assert len(printed_captions) == caption_count
    assert sum(len(page.images) for page in reader.pages) >= caption_count
    assert text.count("Solution") == sum(cell.source.startswith("### Exercise") for cell in cells)
    assert "\\frac" not in text and "\\sigma" not in text

    title, page_number = re.search(r"(\d+\. Poisson)\s*(\d+)", pages[0]).groups()
    assert pages[int(page_number) - 1].startswith(title)
    links = [
        str(annotation.get_object().get("/A", ""))
        for page in reader.pages
        for annotation in page.annotations or []
    ]
    assert not any("file:" in link for link in links)
