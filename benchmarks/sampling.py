"""Effective samples per CPU second, by the smaller of the bulk and the tail ESS."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cmdstanpy
import numpy as np

import spindles_bananas as sb
from spindles_bananas import speed
from spindles_bananas.stan_data import banana_data, hurdle_data, spindle_data

from .inputs import BANANAS, PROGRAMS, SPINDLES
from .measure import Sampler, measure_command, print_table

#: nutpie at its defaults, and with each part of `speed.QUICK` that it has a setting for.
_WARMUP = {"tune": speed.QUICK["iter_warmup"]}
_TARGET = {"target_accept": speed.QUICK["adapt_delta"]}
_NUTPIE_OPTIONS = {
    "": {},
    ", short warm-up": _WARMUP,
    ", long steps": _TARGET,
    ", both": _WARMUP | _TARGET,
}


class _Run(NamedTuple):
    cpu_seconds: float
    ess_per_second: float
    passed: bool


def _compare_samplers(
    title: str, samplers: dict[str, Sampler], kind: str, max_fits: int, max_seconds: float
) -> None:
    """Run ``samplers`` in round-robin order, and print their speeds relative to the last one."""
    parameters = PROGRAMS[kind][2]
    runs: dict[str, list[_Run]] = {name: [] for name in samplers}
    for seed in range(1, max_fits + 1):
        for name, sampler in samplers.items():
            if sum(run.cpu_seconds for run in runs[name]) < max_seconds:
                idata, seconds = sampler(seed)
                ess = speed.smallest_ess(idata, parameters)
                runs[name].append(_Run(seconds, ess / seconds, sb.diagnose(idata, parameters).ok))
    rates = {name: np.median([run.ess_per_second for run in runs[name]]) for name in runs}
    rows = [
        {
            "sampler": name,
            "fits": len(runs[name]),
            "warned": sum(not run.passed for run in runs[name]),
            "ESS per second": round(rate),
            "last ÷ this": [*rates.values()][-1] / rate,
        }
        for name, rate in rates.items()
    ]
    print_table(title, rows)


def _make_stan_sampler(program: str, data: dict[str, Any], **options: Any) -> Sampler:
    return partial(speed.timed_fit, speed.sampling_only(program), data, **options)


def _make_fast_samplers(kind: str, data: dict[str, Any]) -> dict[str, Sampler]:
    """Make samplers for nutpie with grouping (published models only), then the fast program."""
    from . import peers

    program = PROGRAMS[kind][1]
    if kind == "hurdle":
        return {program: _make_stan_sampler(program, data)}
    nutpie = peers.make_nutpie_sampler(peers.MODEL_BUILDERS[kind](data, grouped=True))
    return {
        **{
            f"nutpie, grouped{label}": partial(nutpie, **options)
            for label, options in _NUTPIE_OPTIONS.items()
        },
        program: _make_stan_sampler(program, data),
        f"{program}, QUICK": _make_stan_sampler(program, data, **speed.QUICK),
    }


def benchmark_book_data() -> None:
    """Compare the fast programs with the plain ones, stanli and nutpie."""
    from . import peers

    banana = sb.load_banana()
    for kind, data in [
        ("spindle", spindle_data(sb.load_spindles())),
        ("banana", banana_data(banana, 1)),
        ("hurdle", hurdle_data(banana)),
    ]:
        plain, fast, _ = PROGRAMS[kind]
        baselines = (
            ["spindle.stan", plain, "spindle_grouped.stan"] if kind == "spindle" else [plain]
        )
        samplers = {program: _make_stan_sampler(program, data) for program in baselines}
        for program in [*baselines, fast]:
            if stanli := peers.make_stanli_sampler(program, data):
                samplers[f"stanli, {program}"] = stanli
        if kind != "hurdle":
            samplers["nutpie, plain"] = peers.make_nutpie_sampler(
                peers.MODEL_BUILDERS[kind](data, grouped=False)
            )
        _compare_samplers(
            kind, samplers | _make_fast_samplers(kind, data), kind, max_fits=9, max_seconds=5
        )


def benchmark_simulated_data() -> None:
    """Compare the fast programs with the plain ones and nutpie, on other shapes of data."""
    cases = [("spindle", name, spindle_data(simulate())) for name, simulate in SPINDLES.items()]
    cases += [("banana", name, banana_data(simulate(), 1)) for name, simulate in BANANAS.items()]
    cases += [("hurdle", name, hurdle_data(BANANAS[name]())) for name in list(BANANAS)[:2]]
    for kind, name, data in cases:
        if "rows" not in name:  # plain programs take minutes on those; see `benchmark_scaling`
            plain = PROGRAMS[kind][0]
            samplers = {plain: _make_stan_sampler(plain, data)} | _make_fast_samplers(kind, data)
            _compare_samplers(f"{kind}, {name}", samplers, kind, max_fits=3, max_seconds=1)


def benchmark_scaling() -> None:
    """Measure one chain's time and memory against the row count, at Stan's defaults."""
    rows = []
    for size in ("other parameters", "10× rows", "100× rows"):
        banana = BANANAS[size]()
        for kind, data in [
            ("spindle", spindle_data(SPINDLES[size]())),
            ("banana", banana_data(banana, 1)),
            ("hurdle", hurdle_data(banana)),
        ]:
            model = speed.sampling_only(PROGRAMS[kind][1])
            with tempfile.TemporaryDirectory() as directory:
                cmdstanpy.write_stan_json(f"{directory}/data.json", data)
                before = speed.cpu_seconds()
                usage = measure_command(
                    [model.exe_file, "sample", "data", "file=data.json", "random", "seed=1"],
                    Path(directory),
                )
            rows.append(
                {
                    "model": kind,
                    "rows": data.get("n", data.get("N")),
                    "CPU seconds": speed.cpu_seconds() - before,
                    "MB": round(usage.total_mb),
                }
            )
    print_table(
        "Growth of the fast programs (one chain)", sorted(rows, key=lambda row: row["model"])
    )
