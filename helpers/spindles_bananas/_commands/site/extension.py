"""The Sphinx extension that adds executed chapters, and the scripts they need, to the site."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from . import chapters, copies, embed, execute, links, page, search
from .archive import ARCHIVE_FILENAME, write_archive
from .build import FINGERPRINT_FILENAME


def _get_output_directory(app: Sphinx) -> Path:
    return Path(app.config.executed_chapters or Path(app.outdir).parent)


def _list_included_notebooks(app: Sphinx) -> list[str]:
    return [name for name in chapters.list_notebooks() if f"book/{name}" in app.env.found_docs]


def _execute_chapters(app: Sphinx, *_: Any) -> list[str]:
    """Execute stale chapters, and mark every page outdated so that its warnings are repeated."""
    (Path(app.outdir) / FINGERPRINT_FILENAME).unlink(missing_ok=True)
    names, data_source = _list_included_notebooks(app), execute.resolve_data_source()
    try:
        execute.execute_stale_chapters(names, _get_output_directory(app), data_source)
    except chapters.BuildError as error:
        raise ExtensionError(str(error)) from None
    return list(app.env.found_docs)


def _rewrite_source(app: Sphinx, docname: str, source: list[str]) -> None:
    name = docname.removeprefix("book/")
    if chapters.get_notebook_path(name).is_file():
        notebook = execute.load_executed_notebook(name, _get_output_directory(app))
        notebook = page.lay_out_page(notebook, chapters.get_chapter_number(name))
        source[0] = nbformat.writes(links.rewrite_for_site(notebook))
    elif name in chapters.list_pages():
        source[0] = source[0].replace("# ", f"# {chapters.get_chapter_number(name)}\\. ", 1)


def _link_archive(_app: Sphinx, _page: str, _template: str, context: dict, _tree: Any) -> None:
    """Turn each mention of the archive into a download link, which only the site can have."""
    if "body" in context:
        pattern = rf"<code[^>]*><span[^>]*>{re.escape(ARCHIVE_FILENAME)}</span></code>"
        link = f'<a href="{context["pathto"](ARCHIVE_FILENAME, 1)}" download>{ARCHIVE_FILENAME}</a>'
        context["body"] = re.sub(pattern, link, context["body"])


def _select_assets(app: Sphinx, _page: str, _template: str, context: dict, _tree: Any) -> None:
    if embed.PLOT_ATTRIBUTE in context.get("body", ""):
        for script in embed.BOKEH_SCRIPTS:
            app.add_js_file(script.name)
    # Thebe, which would run cells on a remote server, is unused and throws an error on every page
    for key in ("script_files", "css_files"):
        context[key][:] = [
            asset
            for asset in context[key]
            if "thebe" not in f"{asset.filename}{asset.attributes.get('body', '')}".lower()
        ]


def _write_assets(app: Sphinx, error: Exception | None) -> None:
    if error is not None:
        return
    site = Path(app.outdir)
    for script in embed.BOKEH_SCRIPTS:
        shutil.copyfile(script, site / "_static" / script.name)
    for name in _list_included_notebooks(app):
        path = site / "_sources" / "book" / f"{name}.ipynb"
        text = nbformat.writes(copies.create_copy(name, with_solutions=False))
        path.write_text(text, "utf-8")
        # A page at a file: URL can neither download nor fetch another file, but can load a script
        save_script = f"saveFile({json.dumps(path.name)}, {json.dumps(text)});"
        path.with_suffix(".ipynb.js").write_text(save_script, "utf-8")
    write_archive(site)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.add_config_value("executed_chapters", "", "env")
    app.connect("env-get-outdated", _execute_chapters, priority=900)
    app.connect("source-read", _rewrite_source)
    app.connect("html-page-context", _select_assets, priority=900)
    app.connect("html-page-context", _link_archive)
    app.connect("build-finished", _write_assets)
    search.register_search_index(app)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
