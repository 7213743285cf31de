"""Measure the report command's CPU time and memory, and how they grow with the file."""

import sys
from typing import Any

import numpy as np
import polars as pl

from .measure import measure_command, print_table
from .report_files import REPETITION_COUNT, ReportFile, load_mites, prepare_command, select_files

#: For each file, the column that names its wells, samples or groups.
_THINNED_COLUMNS = {
    "plate_96": "well",
    "dose_plate_96": "well",
    "plate_384": "well",
    "samples_2000": "s",
    "groups_100": "g",
    "rows_25000": "s",
}


def _measure_report(file: ReportFile) -> tuple[float, float]:
    """Return the command's median CPU seconds, and its median peak RSS in MB."""
    with prepare_command(file) as (command, directory):
        runs = [measure_command(command, directory) for _ in range(REPETITION_COUNT)]
    cpu_seconds, total_mb = np.median([(run.cpu_seconds, run.total_mb) for run in runs], axis=0)
    return cpu_seconds, total_mb


def benchmark_report_costs() -> None:
    """Measure each selected file's CPU time and peak memory, as multiples of those of mites.csv."""
    results: list[dict[str, Any]] = []
    for file in [load_mites(), *select_files()]:
        cpu_seconds, total_mb = _measure_report(file)
        if not results:
            unit_cpu_seconds, unit_mb = cpu_seconds, total_mb
        results.append(
            {
                "data": file.label,
                "rows": len(file.frame),
                "CPU seconds": cpu_seconds,
                "CPU ÷ mites": cpu_seconds / unit_cpu_seconds,
                "MB": round(total_mb),
                "MB ÷ mites": total_mb / unit_mb,
            }
        )
        print(results[-1], file=sys.stderr, flush=True)
    print_table("Reports' costs", results)


def _thin_file(file: ReportFile, column: str) -> ReportFile:
    """Keep the rows of every tenth label of ``column``."""
    labels = file.frame[column].unique(maintain_order=True).gather_every(10)
    return file._replace(frame=file.frame.filter(pl.col(column).is_in(labels.implode())))


def benchmark_report_growth() -> None:
    """Compare the CPU time of each large file with that of a tenth of its wells, samples or groups."""
    results = []
    for file in select_files():
        if column := _THINNED_COLUMNS.get(file.label):
            tenth_seconds, _ = _measure_report(_thin_file(file, column))
            cpu_seconds, _ = _measure_report(file)
            times = {"a tenth": tenth_seconds, "all": cpu_seconds}
            results.append({"data": file.label, **times, "ratio": cpu_seconds / tenth_seconds})
    print_table("Reports' growth", results)
