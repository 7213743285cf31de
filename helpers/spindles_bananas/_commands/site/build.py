"""Build the site."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from ..._core.data import DATA_VARIABLE
from ..._core.paths import ROOT
from . import archive, chapters, execute

FINGERPRINT_FILENAME = ".fingerprint"
JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]


def build_site(output_directory: Path, only: Sequence[str] = ()) -> Path:
    """Execute stale chapters, write ``output_directory/html``, and return its ``index.html``.

    With ``only``, the site has just those chapters, and links to the others are left unresolved.
    """
    output_directory = output_directory.resolve()
    names = chapters.list_notebooks(only)
    site = output_directory / "html"
    if any(site.glob("*")) and not (site / ".buildinfo").is_file():
        raise chapters.BuildError(f"{site} is not a built book. Choose another output directory.")
    data_source = execute.resolve_data_source()
    execute.execute_stale_chapters(names, output_directory, data_source)

    inputs = [*archive.list_source_files().values(), *(ROOT / "book").rglob("*")]
    inputs += (output_directory / "executed").rglob("outputs.json")
    fingerprint = "\n".join([*names, execute.hash_files(inputs)])
    # The file is inside the site, where a plain `jupyter-book build` deletes it
    fingerprint_file, index = site / FINGERPRINT_FILENAME, site / "index.html"
    is_built = index.is_file() and fingerprint_file.is_file()
    if not is_built or fingerprint_file.read_text("utf-8") != fingerprint:
        print("Writing the pages", flush=True)
        _run_jupyter_book(output_directory, names if only else [], data_source)
        fingerprint_file.write_text(fingerprint, "utf-8")
    return index


def _run_jupyter_book(output_directory: Path, only: Sequence[str], data_source: str) -> None:
    # Jupyter Book always writes to _build under --path-output. The site is moved from there
    # afterwards, so a failed build leaves the previous site intact.
    staging = output_directory / "executed" / "sphinx"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
    config["sphinx"]["config"]["executed_chapters"] = str(output_directory)
    command = [*JUPYTER_BOOK, "build", str(ROOT), "--path-output", str(staging), "-W"]
    command += ["--keep-going", "-q", "--config", str(staging / "config.yml")]
    if only:
        config["sphinx"]["config"]["suppress_warnings"] = ["myst.xref_missing"]
        toc: dict[str, object] = {"format": "jb-book", "root": f"book/{only[0]}"}
        if len(only) > 1:
            toc["chapters"] = [{"file": f"book/{name}"} for name in only[1:]]
        (staging / "toc.yml").write_text(yaml.safe_dump(toc), "utf-8")
        command += ["--toc", str(staging / "toc.yml")]
    (staging / "config.yml").write_text(yaml.safe_dump(config), "utf-8")
    environment = os.environ | {DATA_VARIABLE: data_source}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise chapters.BuildError(f"Sphinx reported errors or warnings:\n{process.stderr}")
    shutil.rmtree(output_directory / "html", ignore_errors=True)
    (staging / "_build" / "html").rename(output_directory / "html")
    shutil.rmtree(staging)
