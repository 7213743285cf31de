"""Run the trial: ``make trial``, or ``make trial ARGS="--only hump --files 10"``."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from spindles_bananas._core.paths import ROOT

from ..measure import print_table
from . import SCENARIOS_BY_OUTCOME, run_named_simulation
from .scenario import Scenario

_MAX_SCENARIO_MISS_RATE = 0.12
_MAX_OVERALL_MISS_RATE = 0.07
_MIN_ANSWER_RATE = 0.9


def _create_executor(scheduler_address: str | None) -> Executor:
    if scheduler_address:
        from dask.distributed import Client

        return Client(scheduler_address).get_executor()
    # There is one worker process per core, so library thread pools would oversubscribe the CPU
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))


def _summarize_scenario(scenario: Scenario, results: pl.DataFrame) -> dict[str, Any]:
    """Aggregate ``results``, which has one row per file, and list the goals that are not met."""
    file_count = len(results)
    answer_count, miss_count = results.select("is_answered", "is_missed").sum().row(0)
    # The median is not reported if most of the true model's intervals are unbounded
    width_ratio = None
    if results["width_ratio"].count() > file_count / 2:
        width_ratio = results.select(pl.median("width_ratio")).item()

    failed_goals = []
    if miss_count > _MAX_SCENARIO_MISS_RATE * file_count:
        failed_goals.append("coverage")
    if scenario.true_model_settings and answer_count < _MIN_ANSWER_RATE * file_count:
        failed_goals.append("answer rate")
    if width_ratio is not None and width_ratio > scenario.max_width_ratio:
        failed_goals.append("width")
    interval_count = results["interval_count"].sum()
    return {
        "scenario": scenario.name,
        "answered": answer_count,
        "approximate": len(results.filter("is_answered", verdict="approximate")),
        "missed": miss_count,
        "width": width_ratio,
        "all intervals missed": f"{results['missed_interval_count'].sum()} of {interval_count}",
        "failed goals": ", ".join(failed_goals),
    }


def _print_summary(title: str, scenarios: list[Scenario], results: pl.DataFrame) -> bool:
    """Print a table with one row per scenario, and return whether every goal is met."""
    summaries = [
        _summarize_scenario(scenario, results.filter(scenario=scenario.name))
        for scenario in scenarios
    ]
    print_table(title, summaries)
    answer_count, miss_count = results.select("is_answered", "is_missed").sum().row(0)
    print(f"\nOverall, {miss_count} of {answer_count} primary intervals missed the true value.")
    has_failed_scenario = any(summary["failed goals"] for summary in summaries)
    return miss_count <= _MAX_OVERALL_MISS_RATE * answer_count and not has_failed_scenario


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make trial")
    parser.add_argument("--files", type=int, default=50, help="simulated files per scenario")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="counts, curve, or substrings of scenario names"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scheduler", help="the address of a Dask cluster with this checkout")
    return parser.parse_args()


def main() -> int:
    """Print the summaries, save every file's result as CSV, and return 1 if a goal is not met."""
    arguments = _parse_arguments()
    output_directory = ROOT / "_build" / "trial"
    output_directory.mkdir(parents=True, exist_ok=True)
    all_goals_met = True
    with _create_executor(arguments.scheduler) as executor:
        for outcome_name, scenarios in SCENARIOS_BY_OUTCOME.items():
            selected = [
                scenario
                for scenario in scenarios
                if any(text == outcome_name or text in scenario.name for text in arguments.only)
            ]
            futures = [
                executor.submit(run_named_simulation, scenario.name, file_index, arguments.seed)
                for scenario in selected
                for file_index in range(arguments.files)
            ]
            if not futures:
                continue
            records = [future.result() for future in tqdm(futures, desc=outcome_name, leave=False)]
            results = pl.DataFrame(records, schema_overrides={"width_ratio": pl.Float64})
            results.write_csv(output_directory / f"{outcome_name}.csv")
            title = f"{outcome_name}, {arguments.files} files per scenario"
            all_goals_met &= _print_summary(title, selected, results)
    print(f"Every file's result is in {output_directory}")
    return 0 if all_goals_met else 1


if __name__ == "__main__":
    sys.exit(main())
