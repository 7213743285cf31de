"""Prior predictive simulators for calibrating ``glmm_fast.stan`` and ``curve_fast.stan``.

A report centres its priors on the data. Here a template table fixes them before any simulation.
The Laplace approximation, which must not change the posterior, is recomputed for each data set.
"""

import dataclasses
from typing import Any

import numpy as np
import polars as pl

from spindles_bananas.own.findings import Extension
from spindles_bananas.own.models import glmm_likelihood
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.models.curve_spec import CurveSpec
from spindles_bananas.own.models.effects import Effects
from spindles_bananas.own.models.families import FAMILIES
from spindles_bananas.own.models.glmm import GlmmSpec, build_glmm
from spindles_bananas.own.models.shapes import SHAPES
from spindles_bananas.own.models.spec import ModelSpec
from spindles_bananas.own.outcomes import COUNTS, CURVE, OUTCOMES, PROPORTIONS
from spindles_bananas.own.reading import Table
from spindles_bananas.priors import Simulation

from .trial.count_files import PAIR, build_grid

_MAX_RESPONSE = 10**9
#: Under the reports' prior sd of 3 for log dispersion, gamma and lognormal draws often underflow.
_POSITIVE_DISPERSION_PRIOR_SD = 0.5
_BEND = Extension("bend", ("x",))
_SPREAD = Extension("spread", ("group",))


def _build_glmm_design(
    family_name: str, frame: pl.DataFrame, *added: Extension, **options: Any
) -> dict[str, Any]:
    """Add to ``frame`` a template response that the family accepts, and specify its model."""
    outcome = next(outcome for outcome in OUTCOMES.values() if family_name in outcome.families)
    row_index = pl.int_range(pl.len())
    response = row_index % 3 * 6
    if outcome == COUNTS:
        frame = frame.with_columns(per=1.0 + row_index % 2)
    elif outcome == PROPORTIONS:
        frame = frame.with_columns(total=pl.lit(20, pl.Int64))
    else:
        response += 0.0 if family_name == "hurdle_gamma" else 10.0
    template = frame.with_columns(response.alias(outcome.response))
    table = Table(template, {}, "template", options=options, outcome=outcome)
    return {"model": build_glmm(table, family_name, added=added)}


def build_glmm_designs() -> dict[str, dict[str, Any]]:
    """Build a design for each family, and one for doses with a background rate."""
    two_times = build_grid(6, group=PAIR, time=[0.0, 1.0])
    repeated_measures = build_grid(2, group=PAIR, time=[0.0, 1.0, 2.0], sample="ab")
    blocks = build_grid(3, group=PAIR, sample="abcd")
    arguments: dict[str, tuple[Any, ...]] = {
        "poisson": (build_grid(3, group="ABCDEFGH"),),
        "negative_binomial": (repeated_measures, _BEND, _SPREAD),
        "hurdle": (two_times, _SPREAD),
        "normal": (blocks,),
        "lognormal": (build_grid(2, time=[0.0, 1.0, 2.0], sample="abcd"),),
        "student_t": (two_times, _SPREAD),
    }
    designs = {name: _build_glmm_design(name, *arguments.get(name, (blocks,))) for name in FAMILIES}
    doses = build_grid(3, group=PAIR, time=[0.0, 1.0, 3.0, 10.0])
    return designs | {"background": _build_glmm_design("beta_binomial", doses, dose="dose")}


def _build_curve_design(shape_name: str, frame: pl.DataFrame, *added: Extension) -> dict[str, Any]:
    template = frame.with_columns(y=5 + 20 * pl.col("x") / (3 + pl.col("x")))
    table = Table(template, {}, "template", outcome=CURVE)
    return {"model": build_curve(table, shape_name, added=added)}


def build_curve_designs() -> dict[str, dict[str, Any]]:
    """Build a design for each shape, and one for each kind of serial noise."""
    x = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0]
    replicates, series = build_grid(3, x=x), build_grid(1, x=np.linspace(1, 16, 20))
    arguments: dict[str, tuple[Any, ...]] = {
        "michaelis_menten": (build_grid(1, x=x, sample="abcd"),),
        "exponential": (replicates, Extension("shift", ("x",))),
        "line": (build_grid(2, group=PAIR, x=x), _SPREAD),
    }
    designs = {
        name: _build_curve_design(name, *arguments.get(name, (replicates,))) for name in SHAPES
    }
    return designs | {
        code: _build_curve_design("exponential", series, Extension(code, ("x",)))
        for code in ("serial", "running_totals")
    }


def _draw_effect_parameters(effects: Effects, rng: np.random.Generator) -> dict[str, Any]:
    """Draw the effects and their hyperparameters from the prior, keyed by Stan variable."""
    random_effect_sds = abs(rng.standard_t(effects.sd_prior_df, len(effects.sd_names)))
    coefficients = rng.normal(0, effects.coefficient_prior_sd, len(effects.correlated_slopes))
    values: list[float] = []
    for row in effects.table.iter_rows(named=True):
        # The ids are 1-based, and 0 means none
        mean, sd = 0, row["scale"]
        if row["sd_id"]:
            sd *= random_effect_sds[row["sd_id"] - 1]
        if row["coefficient_id"]:
            mean = coefficients[row["coefficient_id"] - 1] * values[row["intercept_id"] - 1]
        values.append(rng.normal(mean, sd))
    return {
        "effect": np.array(values),
        "random_effect_sd": random_effect_sds,
        "slope_intercept_coefficient": coefficients,
    }


def _build_simulation(model: ModelSpec, parameters: dict[str, Any], y: np.ndarray) -> Simulation:
    """Pair the non-empty ``parameters`` with the Stan data for the response ``y``."""
    # The copy keeps the priors' centres, which are columns of rows, but not the cached laplace
    simulated_model = dataclasses.replace(model, rows=model.rows.with_columns(y=y))
    non_empty = {name: value for name, value in parameters.items() if np.size(value)}
    return non_empty, simulated_model.build_stan_data()


def simulate_glmm(design: dict[str, Any], rng: np.random.Generator) -> Simulation:
    """Draw parameters and responses, rejecting data sets that the family would not be fitted to.

    The rejection depends only on the data, so it does not bias the rank statistics.
    """
    model: GlmmSpec = design["model"]
    family, likelihood = model.family, model.build_likelihood(model.rows)
    prior_sd = family.dispersion_prior_sd
    if family.is_continuous and family.predictors[0].link == "log":
        prior_sd = _POSITIVE_DISPERSION_PRIOR_SD
    while True:
        parameters = _draw_effect_parameters(model.effects, rng)
        raw_dispersion = rng.normal(0, prior_sd, model.noise_level_count)
        parameters["dispersion"] = abs(raw_dispersion)
        if family.is_continuous:
            parameters["dispersion"] = np.exp(raw_dispersion) + glmm_likelihood.MIN_DISPERSION
        parameters["dispersion_slope"] = rng.normal(size=int(model.has_dispersion_slope))
        draws = {name: values[None] for name, values in parameters.items()}
        dispersion = model.compute_dispersion(draws, model.rows)[0]
        eta = likelihood.compute_predictors(parameters["effect"])
        y = family.simulate(rng, likelihood.total, dispersion, *eta)
        if 0 < abs(y).max() <= _MAX_RESPONSE and family.accepts(y, likelihood.total):
            truth, data = _build_simulation(model, parameters, y)
            return truth, data | {"dispersion_prior_sd": prior_sd}


def simulate_curve(design: dict[str, Any], rng: np.random.Generator) -> Simulation:
    """Draw parameters and responses, in the model's scaled units."""
    model: CurveSpec = design["model"]
    likelihood = model.build_likelihood(model.rows)
    parameters = _draw_effect_parameters(model.effects, rng)
    parameters["sigma"] = abs(rng.normal(0, model.sigma_prior_sd, likelihood.noise_level.max() + 1))
    parameters["growth"] = rng.normal(*model.settings["growth"])
    if model.has_extension("serial"):
        parameters["correlation"] = np.tanh(rng.normal(0, model.correlation_sd, 1))
    eta = likelihood.compute_predictors(parameters["effect"])
    curve, innovations = likelihood.compute_curve(eta), rng.normal(size=len(model.rows))
    # A row's mean depends on the previous row, so each iteration fixes one more row of each series
    for _ in range(model.rows["x"].n_unique()):
        mean, sd = likelihood.compute_moments(curve, eta[-1], parameters)
        likelihood.columns["y"] = mean + sd * innovations
    parameters["effect"] = parameters["effect"][: model.effects.sampled_count]
    return _build_simulation(model, parameters, likelihood.columns["y"])
