"""The report command, run as a user runs it."""

import errno
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import arviz as az
import nbformat
import numpy as np
import polars as pl
import psutil
import pytest
from simulated import simulate_uptake
from support import COMMAND, read_files, run_command, run_report, run_successfully

import spindles_bananas as sb
from spindles_bananas._report import directory, worker
from spindles_bananas.own.reading import InputError

CURVE = ["--x", "nitrate (µM)", "--y", "uptake (nmol/h)"]


def test_the_banana(real_data, tmp_path, open_page):
    columns = ["--count", "amyloplasts", "--time", "day", "--group", "slice"]
    summary = run_report("counts", sb.data_file("banana"), columns, tmp_path)
    assert (summary["rows"], summary["best"]) == (337, "hurdle")
    assert list(summary["models"]) == ["poisson", "negative_binomial", "hurdle"]
    best = summary["models"]["hurdle"]
    assert best["converged"] and list(best["checks"])[:3] == ["n_zeros", "max", "variance"]
    assert summary["format"] == 2 and summary["verdict"] != "withheld"
    assert {(a["quantity"], a["versus"]) for a in summary["answers"]} >= {
        ("ratio", "A"),
        ("change", None),
    }
    assert [(row["group"], row["time"]) for row in best["fitted"]] == [
        (s, t) for s in "ABCDE" for t in (1, 5, 9)
    ]
    assert all(row["lower"] < row["mean"] < row["upper"] for row in best["fitted"])

    assert "log mu: slope (E)" in az.from_netcdf(tmp_path / "draws_hurdle.nc").posterior["term"]
    notebook = nbformat.read(tmp_path / "analysis.ipynb", 4)
    nbformat.validate(notebook)
    outputs = [output.data for cell in notebook.cells for output in cell.get("outputs", [])]
    # Jupyter shows these types in a notebook that is not trusted
    assert {kind for data in outputs for kind in data} == {"text/plain", "image/png"}
    assert any("amyloplasts where slice is B is " in data["text/plain"] for data in outputs)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    page = open_page(tmp_path / "report.html", width=390)
    assert "amyloplasts where slice is B is " in page.locator(".sb-answers p").first.inner_text()
    assert page.locator("figure img").count() == 2 and page.errors == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_wide_table_from_a_pipe_replaces_a_report_of_format_1(tmp_path):
    old = {
        "summary.json": b"{}",
        "report.html": b"",
        "analysis.ipynb": b"{}",
        "draws_constant.nc": b"draws",
    }
    for name, content in old.items():
        (tmp_path / name).write_bytes(content)
    checksums = [[name, hashlib.sha256(content).hexdigest()] for name, content in old.items()]
    (tmp_path / ".spindles-bananas.json").write_text(json.dumps(checksums))
    (
        tmp_path / directory.STAGING_DIRECTORY
    ).mkdir()  # as if a report was killed while it was being published
    (tmp_path / directory.STAGING_DIRECTORY / "report.html").touch()
    command = [*COMMAND, "report", "counts", "-", "--count", "drug", "ctrl", "-o", tmp_path]
    text = "drug,ctrl\n4,21\n6,18\n5,25\n7,19\n"
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert output.startswith("The mean of count in drug is 0.2") and "times that in ctrl" in output
    assert (
        not (tmp_path / "draws_constant.nc").exists()
        and not (tmp_path / directory.STAGING_DIRECTORY).exists()
    )
    assert "report counts - --count drug ctrl" in (tmp_path / "methods.md").read_text()
    assert str(tmp_path) not in (tmp_path / "analysis.ipynb").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["counts", "mites.csv", "--count", "mites", "--group", "plant", "--adjust", "spray"],
            "copies",
        ),
        (["curve", "uptake.csv", *CURVE, "--shape", "parabola"], "Choose from"),
    ],
)
def test_a_question_without_an_answer_is_refused_before_anything_compiles(
    arguments, message, tmp_path
):
    examples = sb.example_file("mites.csv").parent
    result = run_command(
        "report", *arguments, "-o", tmp_path / "out", cwd=examples, SPINDLES_BANANAS_CACHE=tmp_path
    )
    assert result.returncode == 2 and message in result.stderr and not read_files(tmp_path)


def test_a_figure_that_no_report_wrote_is_not_replaced(tmp_path):
    (tmp_path / "figure.pdf").write_text("mine")
    with pytest.raises(InputError, match=r"figure\.pdf"):
        directory.list_replaceable_files(tmp_path)


class TestADirectoryWithAnEarlierReport:
    @pytest.fixture(scope="class")
    @classmethod
    def output_directory(cls, tmp_path_factory, user_kernel_environment):
        output_directory = tmp_path_factory.mktemp("my results")
        (output_directory / "notes.txt").write_text("mine")
        run_report(
            "curve",
            sb.example_file("uptake.csv"),
            CURVE,
            output_directory,
            **user_kernel_environment,
        )
        return output_directory

    def test_bad_input_is_refused_in_one_line_before_anything_compiles(
        self, output_directory, tmp_path
    ):
        before = read_files(output_directory)
        result = run_command(
            "report",
            "curve",
            sb.example_file("aphids.csv"),
            *CURVE,
            "-o",
            output_directory,
            SPINDLES_BANANAS_CACHE=tmp_path,
        )
        assert (
            result.returncode == 2
            and result.stderr.count("\n") == 1
            and "'aphids'" in result.stderr
        )
        assert read_files(output_directory) == before and not read_files(tmp_path)

    def test_a_failure_leaves_it_unchanged(self, output_directory, tmp_path):
        before = read_files(output_directory)
        result = run_command(
            "report",
            "curve",
            sb.example_file("uptake.csv"),
            *CURVE,
            "-o",
            output_directory,
            CMDSTAN=tmp_path,
        )
        assert (
            result.returncode == 1
            and "CmdStan" in result.stderr
            and "Traceback" not in result.stderr
        )
        assert read_files(output_directory) == before

    @pytest.mark.parametrize(
        ("signal_number", "stage"),
        [(signal.SIGINT, "Fitting"), (signal.SIGTERM, "  the"), (signal.SIGKILL, "  the")],
    )
    def test_an_interruption_leaves_it_unchanged_and_nothing_else_behind(
        self, output_directory, stage, signal_number, tmp_path
    ):
        before = read_files(output_directory)
        command = [
            *COMMAND,
            "report",
            "curve",
            sb.example_file("uptake.csv"),
            *CURVE,
            "-o",
            output_directory,
        ]
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=variables) as process:
            assert any(line.startswith(stage) for line in process.stderr)
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal_number)
            output = process.stderr.read()  # ends only when no process is left to write
        assert "Drawing" not in output and "Traceback" not in output
        assert signal_number == signal.SIGKILL or (
            process.returncode == 130 and output.endswith("Interrupted.\n")
        )
        assert children and all(p.status() == "zombie" for p in psutil.wait_procs(children, 2)[1])
        assert read_files(output_directory) == before and not any(tmp_path.iterdir())

    @pytest.mark.parametrize(
        "content", [b'[["report.ht', b"\xff\xfe", b"3", b"[1]", b'[[["a"], 1]]']
    )
    def test_a_damaged_manifest_is_named(self, output_directory, tmp_path, content):
        (tmp_path / directory.MANIFEST).write_bytes(content)
        assert directory.list_replaceable_files(tmp_path) == {}
        (tmp_path / "report.html").write_text("whose?")
        result = run_command(
            "report", "curve", sb.example_file("uptake.csv"), *CURVE, "-o", tmp_path
        )
        assert (
            result.returncode == 2
            and "is damaged" in result.stderr
            and result.stderr.count("\n") == 1
        )

    def test_a_full_disk_is_named_and_leaves_it_unchanged(
        self, output_directory, tmp_path, monkeypatch
    ):
        def raise_disk_full(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        before = read_files(output_directory)
        monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
        with pytest.raises(RuntimeError, match="is full"):
            directory.publish_report(dict.fromkeys(directory.FILE_NAMES, b"new"), output_directory)
        assert (
            read_files(output_directory) == before
            and not (output_directory / directory.STAGING_DIRECTORY).exists()
        )
        assert "is full" not in worker.describe_failure(
            RuntimeError("Error during sampling"), tmp_path
        )
        usage = shutil.disk_usage(tmp_path)._replace(free=0)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        assert "is full" in worker.describe_failure(RuntimeError("Error during sampling"), tmp_path)

    def test_its_notebook_runs_wherever_the_directory_is_moved(self, output_directory, tmp_path):
        moved = shutil.copytree(output_directory, tmp_path / "sent")
        assert not any(
            str(output_directory).encode() in content for content in read_files(moved).values()
        )
        run_successfully(
            "-m", "pytest", "--nbmake", "analysis.ipynb", command=[sys.executable], cwd=moved
        )

    def test_a_new_report_in_other_units_changes_only_the_scale(self, output_directory, tmp_path):
        output_directory = shutil.copytree(output_directory, tmp_path / "copy")
        first = json.loads((output_directory / "summary.json").read_text())
        simulate_uptake().select(pl.nth(0) * 1e-6, pl.nth(1) * 1000).write_csv(
            tmp_path / "units.csv"
        )
        second = run_report("curve", tmp_path / "units.csv", CURVE, output_directory)
        assert first["best"] == second["best"] == "spindle"
        for name, model in first["models"].items():
            other = second["models"][name]
            assert other["checks"] == pytest.approx(model["checks"])
            assert other["elpd_loo"] == pytest.approx(model["elpd_loo"] - 120 * np.log(1000))
            for parameter, factor in [("half", 1e-6), ("plateau", 1e3)]:
                scaled = {
                    key: factor * value for key, value in model["parameters"][parameter].items()
                }
                assert other["parameters"][parameter] == pytest.approx(scaled)
        assert (output_directory / "notes.txt").read_text() == "mine"

    def test_a_notebook_that_the_reader_has_worked_on_is_not_replaced(
        self, output_directory, tmp_path
    ):
        copy = shutil.copytree(output_directory, tmp_path / "mine")
        with (copy / "analysis.ipynb").open("a") as notebook:
            notebook.write("\n")
        before = read_files(copy)
        result = run_command("report", "curve", sb.example_file("uptake.csv"), *CURVE, "-o", copy)
        assert result.returncode == 2 and "analysis.ipynb" in result.stderr
        assert read_files(copy) == before
