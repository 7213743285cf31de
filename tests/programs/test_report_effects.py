"""Test the effects' prior in ``stan/effects``, with a numerical Jacobian of its preconditioning."""

import numpy as np
import polars as pl
import pytest
from programs import report_references as references
from programs.report_references import CURVE_X, EMPTY
from scipy import stats

from benchmarks.trial.count_files import PAIR, build_grid
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.models.glmm import build_glmm
from spindles_bananas.own.sampling import load_program

_STEP = 1e-6


def compute_log_jacobian(model, draw):
    """Differentiate Stan's map from (raw_sd, z) to (random_effect_sd, effect) by finite differences."""
    sd_count, point = len(draw["raw_sd"]), np.append(draw["raw_sd"], draw["z"])
    points = point + _STEP * np.eye(len(point))
    inits = [draw | {"raw_sd": values[:sd_count], "z": values[sd_count:]} for values in points]
    fit = load_program(model.program).sample(
        model.stan_data,
        chains=len(inits),
        inits=inits,
        iter_sampling=1,
        fixed_param=True,
        adapt_engaged=False,
        sig_figs=17,
        show_progress=False,
    )
    outputs = np.hstack([fit.stan_variable(name) for name in ("random_effect_sd", "effect")])
    differences = outputs - np.append(draw["random_effect_sd"], draw["effect"])
    return np.linalg.slogdet(differences / _STEP).logabsdet


def compute_effects_log_prior(model, draw):
    """Compute the log prior of the effects, from the terms and the effects' labels."""
    effects = dict(zip(model.effects.table["label"], draw["effect"], strict=True))
    sds = dict(zip(model.effects.sd_names, draw["random_effect_sd"], strict=True))
    coefficients = draw.get("slope_intercept_coefficient", EMPTY)
    log_prior = 0
    for term in model.effects.terms:
        sd = term.scale * sds.get(f"{term.predictor}: {term.sd_name}", 1)
        for label in (label for label in effects if label.startswith(f"{term.title} (")):
            mean = 0
            if term.intercept_name:
                coefficient = coefficients[model.effects.correlated_slopes.index(term.title)]
                mean = coefficient * effects[label.replace(term.name, term.intercept_name)]
            log_prior += stats.norm.logpdf(effects[label], mean, sd)
    return log_prior


def assert_prior_matches_scipy(model):
    draws = references.sample_dispersed_draws(model)[::2]
    expected = [compute_effects_log_prior(model, d) + compute_log_jacobian(model, d) for d in draws]
    actual = [draw["effect_log_density"] for draw in draws]
    references.assert_equal_up_to_constant(actual, expected, tolerance=1e-4)


@pytest.mark.parametrize(
    ("family_name", "frame", "dense_count", "follows_noise"),
    [
        ("poisson", build_grid(2, time=[0.0, 1.0], sample="abcd"), 10, False),
        ("normal", build_grid(2, time=[0.0, 1.0], sample="abcd"), 10, True),
        ("poisson", build_grid(2, time=[0.0, 1.0], sample="abcdefghi"), 0, False),
        ("gamma", build_grid(2, group=PAIR, sample="abcde"), 7, False),
    ],
    ids=["dense slopes", "dense slopes that follow the noise", "sparse slopes", "dense and sparse"],
)
def test_glmm_prior_matches_scipy(family_name, frame, dense_count, follows_noise):
    model = build_glmm(references.simulate_glmm_table(family_name, frame), family_name)
    assert model.stan_data["n_dense"] == dense_count
    assert model.stan_data["follows_noise"] == follows_noise
    assert_prior_matches_scipy(model)


def test_prior_matches_scipy_if_a_sample_has_only_the_middle_time():
    frame = build_grid(1, time=[0.0, 1.0, 2.0], sample="abcd")
    frame = frame.filter((pl.col("sample") != "a") | (pl.col("time") == 1))
    assert_prior_matches_scipy(
        build_glmm(references.simulate_glmm_table("poisson", frame), "poisson")
    )


def test_curve_prior_matches_scipy():
    frame = build_grid(1, x=CURVE_X, sample="abc")
    table = references.simulate_curve_table(frame, "michaelis_menten")
    assert_prior_matches_scipy(build_curve(table, "michaelis_menten"))
