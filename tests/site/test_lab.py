"""The chapters in stock JupyterLab, with no network."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import run_successfully

from spindles_bananas._commands.site import chapters, copies
from spindles_bananas._core.paths import ROOT


@pytest.fixture(scope="module")
def get_lab_url(tmp_path_factory):
    """Start JupyterLab, and yield a function that returns the URL of a notebook."""
    directory = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "book", directory / "book")
    copies.write_copies(directory / "book/copies", with_solutions=False)
    directory_variables = [
        "JUPYTER_RUNTIME_DIR",
        "JUPYTER_CONFIG_DIR",
        "JUPYTERLAB_SETTINGS_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
    ]
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "book",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    command += [
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    settings = directory / "settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # By default JupyterLab renders only the cells in the viewport
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    environment = os.environ | dict.fromkeys(directory_variables, str(directory / "settings"))
    with subprocess.Popen(
        command, cwd=directory, env=environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            pattern = "settings/jpserver-*.json"
            while not (info_files := [f for f in directory.glob(pattern) if f.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(info_files[0].read_text())
            yield lambda name: f"{info['url']}lab/tree/{name}.ipynb?reset&token={info['token']}"
        finally:
            server.terminate()


def test_make_lab_prefers_the_environment_kernel_to_the_user_kernel(
    user_kernel_environment, tmp_path
):
    fake_jupyterlab = tmp_path / "jupyter-lab"
    fake_jupyterlab.write_text(
        f"#!/bin/sh\n'{sys.executable}' -m jupyter_client.kernelspecapp list --json\n"
    )
    fake_jupyterlab.chmod(0o755)
    make = ["make", "--silent", "--no-print-directory", "--old-file=env"]
    output = run_successfully(
        "lab", f"BIN={tmp_path}", command=make, cwd=ROOT, **user_kernel_environment
    )
    kernel = json.loads(output)["kernelspecs"]["python3"]
    assert Path(kernel["resource_dir"]).is_relative_to(sys.prefix)


def test_every_chapter_renders_without_raw_markup(get_lab_url, open_page):
    page = open_page(get_lab_url("start/welcome"), wait_for_render=False)
    page.locator(".jp-Notebook h1").wait_for()
    for name in chapters.list_notebooks():
        panel = page.evaluate(
            "path => jupyterapp.commands.execute('docmanager:open', {path, kernel: {}, kernelPreference: {shouldStart: false, canStart: false}}).then(panel => panel.id)",
            f"{name}.ipynb",
        )
        prose = page.locator(f"[id='{panel}'] .jp-MarkdownCell .jp-RenderedMarkdown")
        expect(prose).to_have_count(
            sum(cell.cell_type == "markdown" for cell in chapters.read_notebook(name).cells),
            timeout=60_000,
        )
        # A dollar sign within a word is R's, as in df$day
        raw_markup = re.compile(r"(?<![\w)])\$|```|:::")
        expect(prose.filter(has_text=raw_markup)).to_have_count(0, timeout=60_000)
        assert page.locator("mjx-merror").count() == 0


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("spindles/curve", "def spindle_length"),
        ("bananas/negative_binomial", "neg_binomial_2_log("),
    ],
)
def test_code_and_figures_render_after_execution_and_after_reload(
    get_lab_url, open_page, name, code
):
    page = open_page(get_lab_url(name), wait_for_render=False)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    cells = chapters.read_notebook(name).cells
    plot_count = sum("sb.show(" in cell.source for cell in cells)
    are_plots_rendered = "n => window.Bokeh?.documents.filter(d => d.is_idle).length == n"
    page.wait_for_function(are_plots_rendered, arg=plot_count)
    assert page.locator(".jp-RenderedMarkdown mjx-container").count() > 10
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    assert not [error for error in page.errors if error.startswith("https://")]

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.goto(get_lab_url(name))
    page.wait_for_function(are_plots_rendered, arg=plot_count)

    page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    page.locator("body[data-jp-theme-light='false']").wait_for(state="attached")
    program = page.locator(".jp-OutputArea pre", has_text=code).first
    expect(program).to_have_css("color", "rgb(17, 17, 17)")
    expect(program).to_have_css("background-color", "rgb(248, 248, 248)")


def test_student_copy_links_lead_from_contents_to_a_reference(get_lab_url, open_page):
    page = open_page(get_lab_url("copies/contents"), wait_for_render=False)
    page.get_by_role("link", name="Can we trust the sampler?").click()
    page.get_by_role("link", name="Betancourt, 2016").first.click()
    expect(page.locator("li:visible", has_text="Betancourt, M. (2016)")).to_be_in_viewport(
        timeout=60_000
    )
