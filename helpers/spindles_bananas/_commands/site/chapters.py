"""List and read the book's pages, which are named by path, as in ``"spindles/curve"``."""

import string
from collections.abc import Sequence
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

from ..._core.paths import ROOT


class BuildError(RuntimeError):
    """The site, the PDF or a chapter could not be built."""


def list_pages_by_part() -> dict[str, list[str]]:
    """Map each part's caption in ``_toc.yml`` to its pages. The root page starts the first part."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    toc["parts"][0]["chapters"].insert(0, {"file": toc["root"]})
    return {
        part["caption"]: [page["file"].removeprefix("book/") for page in part["chapters"]]
        for part in toc["parts"]
    }


def list_pages() -> list[str]:
    """List every page's name, in reading order."""
    return [name for names in list_pages_by_part().values() for name in names]


def list_notebooks(only: Sequence[str] = ()) -> list[str]:
    """List the pages that are notebooks or, if ``only`` is not empty, validate and return it."""
    names = [name for name in list_pages() if get_notebook_path(name).is_file()]
    if unknown := [name for name in only if name not in names]:
        raise BuildError(f"There is no chapter {unknown[0]}. Choose from: {', '.join(names)}.")
    return list(dict.fromkeys(only)) or names


def get_chapter_number(name: str) -> str:
    """Return "" for the root page, 1, 2, … for chapters and A, B, … for appendices."""
    names = list_pages()
    appendices = [other for other in names if other.startswith("appendices/")]
    if name in appendices:
        return string.ascii_uppercase[appendices.index(name)]
    return str(names.index(name) or "")


def get_notebook_path(name: str) -> Path:
    return ROOT / "book" / f"{name}.ipynb"


def read_notebook(name: str) -> NotebookNode:
    """Read a chapter's notebook, and clear its outputs."""
    notebook = nbformat.read(get_notebook_path(name), as_version=4)
    for cell in get_code_cells(notebook):
        cell.outputs, cell.execution_count = [], None
    return notebook


def get_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def get_tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])
