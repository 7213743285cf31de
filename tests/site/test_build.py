"""Incremental builds and build failures, on a copy of the project with an added case study.

The case study is added in the way that docs/teaching.md describes.
"""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support import run_command, run_successfully

from spindles_bananas._core.paths import ROOT

KERNEL_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
}
CHAPTERS = {
    "start/welcome": ["import spindles_bananas as sb\nsb.stan_model('spindle_checks.stan').name"],
    "moths/counts": [
        "import polars as pl\nimport spindles_bananas as sb\nsb.setup()\ndf = pl.read_csv(sb.example_file('moths.csv'))",
        "traps = sb.example_file('moths.csv').parents[1] / 'moths'\n"
        "print('traps', pl.scan_csv(traps / '*.csv').collect()['traps'].sum())",
        "sb.show_stan('spindle.stan', 'data')\nprint('total', df['moths'].sum(), len(sb.load_banana()))",
        "p = sb.new_figure('night', 'moths')\np.scatter([1, 2], df['moths'].to_list())\nsb.show(p)",
    ],
}


class Project:
    def __init__(self, root):
        self.root = root
        for directory in ("helpers", "stan", "book/_static"):
            shutil.copytree(ROOT / directory, root / directory)
        shutil.copy(ROOT / "_config.yml", root)
        (root / "_toc.yml").write_text(
            "format: jb-book\nroot: book/start/welcome\nparts:\n"
            "  - caption: Moths\n    chapters:\n      - file: book/moths/counts\n"
        )
        (root / "book/examples").mkdir()
        (root / "book/examples/moths.csv").write_text("moths\n3\n4\n")
        for name, code in CHAPTERS.items():
            cells = [new_markdown_cell("# Title\n\nSome prose."), *map(new_code_cell, code)]
            if name == "moths/counts":
                cells.append(
                    new_markdown_cell(
                        "**Figure.** Two nights.",
                        metadata={"tags": ["caption"], "alt": "Two points."},
                    )
                )
            (root / "book" / name).parent.mkdir()
            nbformat.write(
                new_notebook(cells=cells, metadata=KERNEL_METADATA), root / f"book/{name}.ipynb"
            )
        (root / "book/moths/traps.csv").write_text("traps\n5\n")
        self.options = {"cwd": root, "PYTHONPATH": root / "helpers"}

    def replace_text(self, file, old, new):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new))

    def build(self, **environment):
        """Build the site, and return the names of the chapters that were executed."""
        return set(
            re.findall(
                r"\] execute (\S+)", run_successfully("build", **self.options, **environment)
            )
        )

    def build_expecting_failure(self):
        process = run_command("build", **self.options)
        assert process.returncode != 0
        return process.stderr

    @property
    def page_html(self):
        return (self.root / "_build/html/book/moths/counts.html").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory, user_kernel_environment):
    project = Project(tmp_path_factory.mktemp("a book"))
    project.options |= user_kernel_environment
    assert project.build() == set(CHAPTERS)
    return project


def test_new_chapter_is_a_numbered_page(project):
    assert all(
        text in project.page_html for text in ("Figure 1.1.", 'aria-label="Two points."', "total 7")
    )


def test_up_to_date_build_prints_only_the_index_path(project):
    lines = run_successfully("build", **project.options).splitlines()
    assert [line for line in lines if not line.startswith("NOTICE")] == [
        str(project.root / "_build/html/index.html")
    ]


def test_markdown_change_executes_no_chapter(project):
    project.replace_text("book/moths/counts.ipynb", "Two nights.", "A pair of nights.")
    assert project.build() == set()
    assert "A pair of nights." in project.page_html


def test_archive_excludes_outputs_and_private_files(project):
    private_files = [
        project.root / "book" / name for name in ("examples/banana.csv", "start/user.csv")
    ]
    for path in private_files:
        path.write_text("# private")
    notebook = nbformat.read(project.root / "book/moths/counts.ipynb", 4)
    notebook.cells[1].outputs = [nbformat.v4.new_output("stream", text="# private")]
    nbformat.write(notebook, project.root / "book/moths/counts.ipynb")
    assert project.build() == set()
    with zipfile.ZipFile(project.root / "_build/html/spindles-bananas.zip") as archive:
        assert "spindles-bananas/book/examples/moths.csv" in archive.namelist()
        assert b"Some prose." in archive.read("spindles-bananas/book/moths/counts.ipynb")
        assert not [name for name in archive.namelist() if b"# private" in archive.read(name)]


@pytest.mark.parametrize(
    ("file", "old", "new", "stale_chapter", "expected_text"),
    [
        (
            "stan/spindle.stan",
            "number of spindles",
            "spindles in all",
            "moths/counts",
            "spindles in all",
        ),
        (
            "stan/functions/curve.stanfunctions",
            "The saturating",
            "A saturating",
            "start/welcome",
            "",
        ),
        ("book/moths/traps.csv", "5", "25", "moths/counts", "traps 25"),
        ("book/examples/moths.csv", "4", "14", "moths/counts", "total 17"),
        (
            "helpers/spindles_bananas/figures/layout.py",
            "#ececec",
            "#ededed",
            "moths/counts",
            "#ededed",
        ),
    ],
)
def test_file_change_executes_only_dependent_chapters(
    project, file, old, new, stale_chapter, expected_text
):
    project.replace_text(file, old, new)
    assert project.build() == {stale_chapter}
    assert expected_text in project.page_html


def test_removed_export_fails_the_build(project):
    stub, name = "helpers/spindles_bananas/__init__.pyi", "from .figures.layout import new_figure"
    project.replace_text(stub, name, f"# {name}")
    try:
        assert "new_figure" in project.build_expecting_failure()
    finally:
        project.replace_text(stub, f"# {name}", name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sb.setup()", "1 / 0", "ZeroDivisionError"),
        ("Some prose.", "[Link](missing_page.ipynb)", "missing_page"),
        ('"caption"', '"other"', "caption"),
    ],
)
def test_error_fails_repeated_builds(project, old, new, message):
    project.replace_text("book/moths/counts.ipynb", old, new)
    try:
        assert message in project.build_expecting_failure()
        assert message in project.build_expecting_failure()
    finally:
        project.replace_text("book/moths/counts.ipynb", new, old)


def test_data_source_change_executes_chapters_under_plain_jupyter_book(project, real_data):
    project.build()
    assert 'data-sb="simulated"' not in project.page_html
    jupyter_book = [Path(sys.executable).with_name("jupyter-book")]
    run_successfully(
        "build",
        "-W",
        ".",
        command=jupyter_book,
        **project.options,
        SPINDLES_BANANAS_DATA="simulated",
    )
    assert 'data-sb="simulated"' in project.page_html
    assert "moths/counts" in project.build()
    assert 'data-sb="simulated"' not in project.page_html


def test_both_case_studies_build_on_simulated_data_with_a_warning(tmp_path):
    names = ["spindles/vectorizing", "bananas/replicates"]
    only = ["--only", *names, "appendices/glossary"]  # whose links are then mostly unresolved
    output = run_successfully("build", "-o", tmp_path, *only, SPINDLES_BANANAS_DATA="simulated")
    assert output.count("These data are simulated") == 2
    for name in names:
        html = (tmp_path / f"html/book/{name}.html").read_text()
        preamble = html.partition("highlight-ipython")[0]
        assert "These data are simulated" in preamble and "describes the real" in preamble


def test_unrelated_html_directory_is_not_overwritten(tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/user.html").write_text("user")
    assert run_command("build", "-o", tmp_path).returncode == 1
    assert (tmp_path / "html/user.html").read_text() == "user"
