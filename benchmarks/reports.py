"""Measure the report command's time and memory, and its peer's time, with warm compile caches.

``make bench PARTS=reports FILES="Owls plate" REPETITIONS=1`` selects files by parts of their labels.
"""

import json
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import spindles_bananas as sb
from spindles_bananas._core.paths import ROOT
from spindles_bananas.own import design
from spindles_bananas.own.models.curve_spec import CurveSpec
from spindles_bananas.own.models.families import STUDENT_DF
from spindles_bananas.own.models.glmm import GlmmSpec
from spindles_bananas.own.reading import Table

from .measure import measure_command, print_table
from .report_files import REPETITION_COUNT, prepare_command, select_files

_TIMEOUT_SECONDS = 1000
_PILOT_DRAW_COUNT = 250
_WARMUP_ITERATIONS = 400  # nutpie's default; Bambi's and PyMC's is 1,000


def _export_predictors(model: GlmmSpec | CurveSpec) -> dict[str, Any]:
    """Export each predictor's terms, and its centre plus its offset."""
    _, centres = model.build_design(model.rows)
    terms: dict[str, list[dict[str, Any]]] = {name: [] for name in centres}
    for term in model.effects.terms:
        levels, values = term.compute_values(model.rows)
        if not values.any():  # Bambi rejects a constant column
            continue
        level_index = levels.rank("dense").to_numpy().astype(int) - 1
        terms[term.predictor].append(
            {
                "level_index": level_index,
                "value": values,
                "scale": term.scale,
                "sd_name": term.sd_name,
            }
        )
    return {name: (terms[name], centres[name]) for name in centres}


def build_job(model: GlmmSpec | CurveSpec) -> dict[str, Any]:
    """Export ``model`` for the peer, in types that unpickle without this package."""
    job = {
        "name": model.settings["name"],
        "outcome": model.table.outcome.name,
        "rows": model.rows.to_pandas(),
        "predictors": _export_predictors(model),
        "sd_prior_df": model.effects.sd_prior_df,
    }
    if isinstance(model, CurveSpec):
        return job | {
            "library": "pymc",
            "sigma_prior_sd": model.sigma_prior_sd,
            "growth_prior": model.settings["growth"],
            "extension_codes": [extension.code for extension in model.extensions],
            "previous": design.index_previous(model.rows),
        }
    dispersion_terms = ["C(noise_level)"] if model.noise_level_count > 1 else []
    if model.has_dispersion_slope:
        dispersion_terms.append("t")
    has_background = model.family.predictors[-1].is_constant
    return job | {
        "library": "pymc" if has_background else "bambi",
        "dispersion_terms": dispersion_terms,
        "dispersion_prior_sd": model.family.dispersion_prior_sd,
        "student_df": STUDENT_DF,
    }


def _build_jobs(report_directory: Path) -> dict[str, dict[str, Any]]:
    """Repeat the report's seeded analysis, since its files do not fully specify its models.

    A model that has only a Laplace approximation was not sampled, and so is left out.
    """
    fits: dict[str, Any] = sb.analyze(Table.load(report_directory / "data.json")).fits
    return {
        name: build_job(fit.model) | {"target_ess": fit.ess}
        for name, fit in fits.items()
        if fit.posterior.method != "laplace"
    }


def _prepare_peer(
    report_directory: Path, jobs: dict[str, dict[str, Any]], pilot_timeout: float
) -> Callable[[], tuple[float, float]] | None:
    """Return a function that runs the peer, and returns its seconds and its median ESS ratio.

    One run fills the peer's compile cache, and a pilot run estimates the draw counts that match the
    report's ESS. Return None if the pilot run exceeds ``pilot_timeout`` seconds.
    """
    job_path = report_directory / "job.pickle"
    result_path = job_path.with_suffix(".json")

    def run_peer(
        draw_counts: dict[str, int], warmup_iterations: int, timeout: float
    ) -> tuple[float, dict[str, float]]:
        """Return the seconds, and each model's ESS divided by the report's; none after a timeout."""
        for name, job in jobs.items():
            job.update(draws=draw_counts[name], tune=warmup_iterations)
        job_path.write_bytes(pickle.dumps(jobs))
        result_path.write_text("{}")
        command = [sys.executable, "-m", "benchmarks.report_peer", job_path, timeout]
        seconds = measure_command(command, ROOT).seconds
        ess_by_model = json.loads(result_path.read_text())
        return seconds, {name: ess / jobs[name]["target_ess"] for name, ess in ess_by_model.items()}

    run_peer(dict.fromkeys(jobs, 30), 10, _TIMEOUT_SECONDS)
    pilot_draw_counts = dict.fromkeys(jobs, _PILOT_DRAW_COUNT)
    _, pilot_ess_ratios = run_peer(pilot_draw_counts, _WARMUP_ITERATIONS, pilot_timeout)
    if not pilot_ess_ratios:
        return None
    # The cap of 4 times the pilot's draws favours a peer that mixes poorly
    matched_draw_counts = {
        name: int(_PILOT_DRAW_COUNT * np.clip(1 / ess_ratio, 0.4, 4))
        for name, ess_ratio in pilot_ess_ratios.items()
    }

    def run_matched_peer() -> tuple[float, float]:
        seconds, ess_ratios = run_peer(matched_draw_counts, _WARMUP_ITERATIONS, _TIMEOUT_SECONDS)
        return seconds, float(np.median(list(ess_ratios.values())))

    return run_matched_peer


def _compare_with_peer(report_directory: Path, command: list[Any]) -> dict[str, Any]:
    """Time ``command`` and the peer alternately, after untimed warm-up runs of each."""
    pilot_timeout = 3 * measure_command(command, report_directory).seconds
    jobs = _build_jobs(report_directory)
    run_peer = _prepare_peer(report_directory, jobs, pilot_timeout)
    report_runs, peer_runs = [], []
    for _ in range(REPETITION_COUNT):
        report_runs.append(measure_command(command, report_directory))
        peer_runs.append(run_peer() if run_peer else (pilot_timeout, np.nan))
    report_seconds, _, _, total_mb = np.transpose(report_runs)
    peer_seconds, ess_ratios = np.transpose(peer_runs)
    return {
        "models": len(jobs),
        "seconds": np.median(report_seconds),
        "MB": round(np.median(total_mb)),
        "peer": np.median(peer_seconds),
        "ours ÷ peer": np.median(report_seconds) / np.median(peer_seconds),
        "worst": np.max(report_seconds / peer_seconds),
        "peer's ESS ÷ ours": f"{np.median(ess_ratios):.2f}" if run_peer else "stopped",
    }


def benchmark_reports() -> None:
    """Compare each selected file's report with the peer, in wall-clock time."""
    results = []
    for file in select_files():
        with prepare_command(file) as (command, directory):
            comparison = _compare_with_peer(directory, command)
        results.append({"data": file.label, "rows": len(file.frame)} | comparison)
        print(results[-1], file=sys.stderr, flush=True)
    print_table("Reports", results)
