"""Run every benchmark, or those named: ``make bench PARTS="sampling imports"``."""

import sys

import cmdstanpy

from . import building, compiling, report_costs, reports, sampling

BENCHMARKS = {
    "compiling": compiling.benchmark_compilation,
    "sampling": sampling.benchmark_book_data,
    "other-data": sampling.benchmark_simulated_data,
    "growth": sampling.benchmark_scaling,
    "imports": building.benchmark_imports,
    "reports": reports.benchmark_reports,
    "report-costs": report_costs.benchmark_report_costs,
    "report-growth": report_costs.benchmark_report_growth,
    "builds": building.benchmark_builds,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(BENCHMARKS)}.")
cmdstanpy.utils.get_logger().setLevel("ERROR")
for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
