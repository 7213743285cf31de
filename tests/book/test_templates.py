"""The two templates, as a student runs them on a file of their own."""

import sys

import nbformat
import numpy as np
import pytest
from support import run_successfully

from benchmarks.trial import curve_files
from benchmarks.trial.count_files import build_grid
from spindles_bananas._commands.site import chapters

RNG = np.random.default_rng(1)
USER_INPUTS = {
    "counts": (
        build_grid(8, drug=["a", "b"]).with_columns(foci=RNG.poisson(7, 16)),
        'count="foci", group="drug"',
    ),
    "curve": (
        curve_files.simulate_identical_groups(RNG)[0],
        'x="x", y="y", group="group", shape="michaelis_menten"',
    ),
}


@pytest.mark.parametrize("kind", USER_INPUTS)
def test_template_executes_on_user_data_without_warnings(kind, tmp_path):
    frame, arguments = USER_INPUTS[kind]
    frame.write_csv(tmp_path / "data.csv")
    notebook = chapters.read_notebook(f"own/your_{kind}")
    notebook.cells = [cell for cell in notebook.cells if "solution" not in chapters.get_tags(cell)]
    (cell,) = (cell for cell in notebook.cells if "parameters" in chapters.get_tags(cell))
    cell.source = f'import spindles_bananas as sb\ntable = sb.read_{kind}("data.csv", {arguments})'
    nbformat.write(notebook, tmp_path / "template.ipynb")
    nbmake = [sys.executable, "-m", "pytest", "--nbmake", "--overwrite"]
    run_successfully("template.ipynb", command=nbmake, cwd=tmp_path)
    cells = chapters.get_code_cells(nbformat.read(tmp_path / "template.ipynb", 4))
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert "check-unanswered" in str(outputs[-1]) and "check-wrong" not in str(outputs)
