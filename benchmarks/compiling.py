"""Compare our compiler settings with CmdStan's: ``python -m benchmarks.compiling banana.stan``."""

import os
import sys
import tempfile
from collections.abc import Sequence
from typing import Any
from unittest import mock

import cmdstanpy
import numpy as np

import spindles_bananas as sb
from spindles_bananas import speed
from spindles_bananas._core.paths import ROOT
from spindles_bananas.stan_data import banana_data, hurdle_data, spindle_data

from .measure import print_table

SEEDS = [1, 2, 3]


def _get_total_cpu_seconds() -> float:
    """Get the CPU time of this process and of its finished subprocesses."""
    return sum(os.times()[:4])


def _time_compilation(program: str, compiler: str) -> tuple[cmdstanpy.CmdStanModel, float]:
    with mock.patch.dict(os.environ, SPINDLES_BANANAS_COMPILER=compiler):
        before = _get_total_cpu_seconds()
        return sb.stan_model(program), _get_total_cpu_seconds() - before


def _measure_seconds_per_gradient(
    model: cmdstanpy.CmdStanModel, data: dict[str, Any], seed: int
) -> float:
    """Normalize by gradient count, since compilers round differently and their chains differ."""
    before = speed.cpu_seconds()
    fit = model.sample(data, chains=1, seed=seed, save_warmup=True, show_progress=False)
    seconds = speed.cpu_seconds() - before
    return seconds / fit.draws(inc_warmup=True)[..., fit.column_names.index("n_leapfrog__")].sum()


def _benchmark_program(program: str, data_sets: list[dict[str, Any]]) -> dict[str, Any]:
    our_model, seconds = _time_compilation(program, "")
    stock_model, stock_seconds = _time_compilation(program, "stock")
    row: dict[str, Any] = {"program": program, "stock": stock_seconds, "ours": seconds}
    row |= {"ours ÷ stock": seconds / stock_seconds, "sampling, ours ÷ stock": None}
    # A program is sampled if one of data_sets contains all of its required inputs
    required_inputs = set(our_model.src_info()["inputs"])
    if data := next((data for data in data_sets if required_inputs <= set(data)), None):
        costs = [
            [_measure_seconds_per_gradient(model, data, seed) for model in (our_model, stock_model)]
            for seed in SEEDS
        ]
        row["sampling, ours ÷ stock"] = float(np.median([a / b for a, b in costs]))
    return row


def benchmark_compilation(programs: Sequence[str] = ()) -> None:
    """Measure the compile time and sampling time of ``programs``, by default all."""
    programs = programs or sorted(path.name for path in ROOT.glob("stan/*.stan"))
    banana = sb.load_banana()
    data_sets = [spindle_data(sb.load_spindles()), banana_data(banana, 1), hurdle_data(banana)]
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, SPINDLES_BANANAS_CACHE=cache),
    ):
        before = _get_total_cpu_seconds()
        sb.model_from_text("parameters { real x; } model { x ~ std_normal(); }", "first")
        first_seconds = _get_total_cpu_seconds() - before
        print_table(
            "Compiling (CPU seconds)",
            [_benchmark_program(program, data_sets) for program in programs],
        )
        print(f"\nA first, one-line program, with the header: {first_seconds:.1f} s")
        print(f"{programs[0]}, already compiled: {_time_compilation(programs[0], '')[1]:.2f} s")


if __name__ == "__main__":
    cmdstanpy.utils.get_logger().setLevel("ERROR")
    benchmark_compilation(sys.argv[1:])
