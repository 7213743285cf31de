"""The files on which the report command is timed: public ones that are present, and simulated ones."""

import contextlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

import spindles_bananas as sb
from spindles_bananas._core.paths import ROOT
from spindles_bananas.own.models.curve_spec import CurveSpec
from spindles_bananas.own.models.glmm import GlmmSpec
from spindles_bananas.own.sampling import load_program

from . import inputs
from .measure import COMMAND
from .trial.count_files import PAIR, build_grid, draw_effects

REPETITION_COUNT = int(os.environ.get("REPETITIONS", "3"))
_SHARED_DIRECTORY = ROOT.parent / "shared"
_LAB_DATA_ARGUMENTS = {
    "Owls": "counts --count SiblingNegotiation --group FoodTreatment --per BroodSize --sample Nest",
    "epil": "counts --count y --group trt --sample subject",
    "InsectSprays": "counts --count count --group spray",
    "C.dubia": "counts --count number --time conc",
    "webworms": "counts --count worms --group spray --by lead --sample block plot",
    "Puromycin": "curve --x conc --y rate --group state --shape michaelis_menten",
    "ryegrass": "curve --x conc --y rootl",
    "S.alba": "curve --x Dose --y DryMatter --group Herbicide",
    "Soybean": "curve --x Time --y weight --group Variety --sample Plot",
    "qpcr_standard": "curve --x input --y ct_target --group group --shape log_line --invert 27",
    "frap": "curve --x time_s --y intensity --group construct --sample cell --shape exponential",
    "growth_plate": "curve --x time_h --y od --group strain --sample well --shape logistic",
    "spinach_ic50": "curve --x dose --y oxygen --group herbicide --sample assay",
    "histamine_cells": "curve --x histamine_uM --y erk --sample experiment --shape hill",
    "superplot_speed": "measurements --y speed --group treatment --sample replicate",
    "bee_sperm": "measurements --y sperm_millions --group treatment --sample colony cage",
    "festing_gst": "measurements --y gst --group treatment --adjust strain batch",
    "vpa_activity": (
        "measurements --y activity --group drug --reference SAL --by prenatal --sample litter"
    ),
    "gef_area": "measurements --y area --group condition",
    "seeds_germination": "proportions --count germ --total n --group extract --by gen",
    "selenium_ld50": "proportions --count dead --total total --dose conc --group type",
    "bacteria_binary": "proportions --count infected --group arm --sample child --adjust week",
}
_LARGE_FILE_ARGUMENTS = {
    "plate_96": "curve --x hours --y od --group well",
    "plate_384": "curve --x hours --y od --group strain --sample well",
    "samples_2000": "counts --count n --group g --sample s",
    "groups_100": "counts --count n --group g --sample s --time t",
    "rows_25000": "counts --count n --group g --sample s --time t --adjust temp obs",
}


class ReportFile(NamedTuple):
    """A table, and the report command's ``arguments`` as a shell would receive them, outcome first."""

    label: str
    frame: pl.DataFrame
    arguments: str


def load_mites() -> ReportFile:
    """Load the example whose report is the unit of cost."""
    arguments = "counts --count mites --time week --group spray --sample plant --per 'leaf area'"
    return ReportFile("mites", pl.read_csv(sb.example_file("mites.csv")), arguments)


def _simulate_dose_response_plate() -> pl.DataFrame:
    """Simulate 96 Hill curves of 10 doses in duplicate, of which every twelfth is flat."""
    frame = build_grid(2, well=range(96), dose=np.geomspace(0.01, 100, 10))
    rng, (well, dose) = np.random.default_rng(1), frame.to_numpy().T
    log_half = draw_effects(rng, 1, frame, "well")
    hill_slope = 1.2 * np.exp(draw_effects(rng, 0.2, frame, "well"))
    inhibition = (well % 12 > 0) * expit(hill_slope * (np.log(dose) - log_half))
    return frame.with_columns(response=rng.normal(100 - 90 * inhibition, 4).round(2))


def _simulate_nested_design(row_count: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Simulate two groups of 20 samples, and return the rows with their linear predictor."""
    frame = build_grid(row_count // 40, group=PAIR, sample=range(20))
    frame = frame.with_columns(sample=pl.concat_str("group", "sample"))
    sample_effects = draw_effects(np.random.default_rng(1), 0.3, frame, "sample")
    return frame, sample_effects + 0.4 * (frame["group"] == "treated").to_numpy()


def _simulate_files(row_count: int) -> Iterator[ReportFile]:
    """Simulate a file of each outcome."""
    yield ReportFile(
        f"counts_{row_count}, all times distinct",
        inputs.simulate_banana_table(row_count, 3, 25, row_count, 5, 0.1),
        "counts --count amyloplasts --time day --group slice",
    )
    yield ReportFile(
        f"curve_{row_count}, all x distinct",
        inputs.simulate_spindle_table(row_count, 25, 250, 9),
        "curve --x 'Droplet Diameter (um)' --y 'Spindle Length (um)'",
    )
    rng, (frame, eta) = np.random.default_rng(2), _simulate_nested_design(row_count)
    yield ReportFile(
        f"measurements_{row_count}",
        frame.with_columns(area=rng.gamma(6, 20 * np.exp(eta)).round(2)),
        "measurements --y area --group group --sample sample",
    )
    total = rng.integers(10, 31, row_count)
    probability = rng.beta(20 * expit(eta), 20 * expit(-eta))
    yield ReportFile(
        f"proportions_{row_count}",
        frame.with_columns(alive=rng.binomial(total, probability), total=total),
        "proportions --count alive --total total --group group --sample sample",
    )


def _generate_files() -> Iterator[ReportFile]:
    directories = {"lab-data": _LAB_DATA_ARGUMENTS, "cases/large": _LARGE_FILE_ARGUMENTS}
    for directory, arguments_by_name in directories.items():
        for name, arguments in arguments_by_name.items():
            if (path := _SHARED_DIRECTORY / directory / f"{name}.csv").is_file():
                yield ReportFile(name, pl.read_csv(path, infer_schema=False), arguments)
    plate = _simulate_dose_response_plate()
    yield ReportFile("dose_plate_96", plate, "curve --x dose --y response --group well")
    for row_count in (2_000, 20_000):
        yield from _simulate_files(row_count)


def select_files() -> list[ReportFile]:
    """Select the files whose label contains a word of the environment variable FILES, or else all."""
    words = os.environ.get("FILES", "").split() or [""]
    return [file for file in _generate_files() if any(word in file.label for word in words)]


@contextlib.contextmanager
def prepare_command(file: ReportFile) -> Iterator[tuple[list[Any], Path]]:
    """Write ``file`` to a temporary directory, and yield the report command and that directory."""
    outcome_name, *options = shlex.split(file.arguments)
    load_program(CurveSpec.program if outcome_name == "curve" else GlmmSpec.program)
    with tempfile.TemporaryDirectory() as directory:
        file.frame.write_csv(Path(directory) / "data.csv")
        yield [COMMAND, "report", outcome_name, "data.csv", *options, "-o", "."], Path(directory)
