"""Print the built site as one PDF, with contents, figures, maths and solutions."""

import html
import posixpath
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bs4 import BeautifulSoup, Tag

from ..doctor import find_browser
from . import chapters

_ARE_PLOTS_RENDERED = """() => {
  const plotCount = document.querySelectorAll("[data-sb-plot]").length;
  return !plotCount || (window.Bokeh?.documents.length >= plotCount && Bokeh.documents.every(d => d.is_idle));
}"""
_FILL_PAGE_NUMBERS = """numbers => document.querySelectorAll("[data-start]")
  .forEach(element => element.textContent = numbers[element.dataset.start])"""
_FOOTER = (
    '<div style="font-size:9px;width:100%;text-align:center"><span class="pageNumber"></span></div>'
)


def wait_until_rendered(page: Any) -> None:
    """Wait until a Playwright page has drawn every figure and typeset its maths."""
    page.wait_for_function(_ARE_PLOTS_RENDERED)
    page.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
    )


def write_pdf(site: Path) -> Path:
    """Print the site in the directory ``site`` to a PDF in its parent, and return that path."""
    try:
        import pypdf
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise chapters.BuildError("The PDF needs `pip install playwright pypdf`.") from None
    if not (executable := find_browser()):
        raise chapters.BuildError(
            "The PDF needs Chromium or Chrome; see `spindles-bananas doctor`."
        )

    pdf_path = site.parent / "spindles-and-bananas.pdf"
    # At the same depth as the chapters, so that their relative URLs still resolve
    html_path = site / "book" / "start" / "print.html"
    html_path.write_text(_merge_pages(site), "utf-8")
    try:
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=executable)
            page = chromium.new_page(
                viewport={"width": 700, "height": 1000}, device_scale_factor=2, color_scheme="light"
            )
            page.set_default_timeout(300_000)
            page.emulate_media(media="print")
            page.goto(html_path.as_uri())
            wait_until_rendered(page)

            def print_pages() -> None:
                page.pdf(
                    path=pdf_path,
                    format="A4",
                    print_background=True,
                    outline=True,
                    tagged=True,
                    display_header_footer=True,
                    header_template="<i></i>",
                    footer_template=_FOOTER,
                )

            # The first pass finds each chapter's page number, for the table of contents
            print_pages()
            reader = pypdf.PdfReader(pdf_path)
            page_numbers = {
                name.lstrip("/"): (reader.get_destination_page_number(destination) or 0) + 1
                for name, destination in reader.named_destinations.items()
            }
            page.evaluate(_FILL_PAGE_NUMBERS, page_numbers)
            print_pages()
    finally:
        html_path.unlink()
    return pdf_path


def _get_anchor(name: str, fragment: str = "") -> str:
    return name.replace("/", "-") + (f"-{fragment}" if fragment else "")


def _merge_pages(site: Path) -> str:
    pages = {
        name: BeautifulSoup((site / "book" / f"{name}.html").read_text("utf-8"), "html.parser")
        for name in chapters.list_pages()
    }
    # Every page's styles, and only the scripts that draw figures and maths
    head = [
        str(tag)
        for page in pages.values()
        for tag in page.select('head link[rel="stylesheet"], head script')
        if tag.name == "link" or any(word in str(tag).lower() for word in ("bokeh", "mathjax"))
    ]
    articles: list[str] = []
    contents: list[str] = []
    for name, page in pages.items():
        article = page.select("article")[0]
        _prepare_article(article, name)
        anchor, body = _get_anchor(name), article.decode_contents()
        articles.append(f'<article class="bd-article sb-chapter" id="{anchor}">{body}</article>')
        title = html.escape(article.select("h1")[0].get_text()) if contents else "Welcome"
        link = f'<a href="#{anchor}">{title}<span data-start="{anchor}"></span></a>'
        contents.append(f"<li>{link}</li>")
    return (
        '<!doctype html><html lang="en" data-theme="light"><head><meta charset="utf-8">'
        f"<title>Spindles and Bananas</title>{''.join(dict.fromkeys(head))}</head>"
        '<body class="sb-print"><div class="bd-content"><div class="sb-title">Spindles and Bananas</div>'
        "<p>Bayesian regression with Stan, from a first fit to a model that holds</p>"
        f'<h1>Contents</h1><ul class="sb-contents">{"".join(contents)}</ul>{"".join(articles)}</div></body></html>'
    )


def _prepare_article(article: Tag, name: str) -> None:
    """Expand the solutions, and rewrite links between pages as links within one document."""
    for element in article.select(".headerlink, .toctree-wrapper"):
        element.decompose()
    for download in article.select("a[download]"):
        download.unwrap()
    for solution in article.select("details"):
        solution["open"] = ""
    for target in article.select("section[id], dt[id], span[id], ul[id]"):
        target["id"] = _get_anchor(name, str(target["id"]))
    for link in article.select("a[href]"):
        url = urlsplit(str(link["href"]))
        if not url.scheme:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), url.path))
            target_name = path.removesuffix(".html") if url.path else name
            link["href"] = "#" + _get_anchor(target_name, url.fragment)
