"""The trial: a simulation study of the reports' answer rate, coverage and interval width."""

from typing import Any

from . import count_files, curve_files
from .scenario import run_simulation

SCENARIOS_BY_OUTCOME = {"counts": count_files.SCENARIOS, "curve": curve_files.SCENARIOS}


def run_named_simulation(scenario_name: str, file_index: int, seed: int = 1) -> dict[str, Any]:
    """Call `run_simulation` by ``scenario_name``, since a scenario's lambdas cannot be pickled."""
    (scenario,) = (
        scenario
        for scenarios in SCENARIOS_BY_OUTCOME.values()
        for scenario in scenarios
        if scenario.name == scenario_name
    )
    return run_simulation(scenario, file_index, seed)
