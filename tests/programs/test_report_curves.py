"""Test the curves' likelihoods, in Stan and in NumPy, against multivariate normal densities.

The priors are literals here, so that the densities are independent of the model specifications.
"""

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from programs import report_references as references
from programs.report_references import CURVE_X, EMPTY
from scipy import stats
from scipy.special import expit
from support import assert_uniform

from benchmarks.trial.count_files import PAIR, build_grid
from spindles_bananas.own.findings import Extension
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.models.curve_likelihood import build_curve_function
from spindles_bananas.own.models.curve_spec import CurveSpec
from spindles_bananas.own.models.shapes import SHAPES
from spindles_bananas.own.outcomes import LINES

SHIFT = Extension("shift", ("x",))
GROUP_SHIFT = Extension("shift", ("group", "x"))
SPREAD = Extension("spread", ("group",))
SERIAL = Extension("serial", ("x",))
RUNNING_TOTALS = Extension("running_totals", ("x",))
REPLICATES = build_grid(3, group=PAIR, x=CURVE_X)
# Descending x checks that a series is ordered by x, and not by row index
SERIES = build_grid(1, x=CURVE_X[::-1], group=PAIR, sample="ab")


def build_model(frame, shape_name, added=(), **options):
    table = references.simulate_curve_table(frame, shape_name, **options)
    return build_curve(table, shape_name, added=added)


def compute_moments(model, draw):
    """Compute the scaled response's mean and noise covariance, and the integrated shifts' loadings."""
    rows, sampled_count = model.rows, len(draw["effect"])
    effect = np.pad(draw["effect"], (0, len(model.effects.table) - sampled_count))
    eta = references.compute_linear_predictors(model, effect)
    x = model.table.frame["x"].to_numpy()
    curve = references.compute_reference_curve(model, eta, x) / model.y_unit
    group_index = rows["group"].rank("dense").to_numpy().astype(int) - 1
    sigma = draw["sigma"][group_index if SPREAD in model.extensions else 0]
    y_scale, min_sd = rows["y_scale"].to_numpy(), rows["min_sd"].to_numpy()

    # The noise is a linear map of independent innovations; lag counts steps along a series
    series = rows.select(pl.struct("group", pl.col("^sample$")).rank("dense")).to_numpy()
    position = np.searchsorted(CURVE_X, x)
    lag = np.where(series == series.T, np.subtract.outer(position, position), -1)
    height, propagation = curve**2, np.eye(len(x))
    if RUNNING_TOTALS in model.extensions:
        increment = curve - (lag == 1) @ curve
        height, propagation = np.hypot(increment, 1e-3 * y_scale) * y_scale, 1.0 * (lag >= 0)
    elif SERIAL in model.extensions:
        (correlation,) = draw["correlation"]
        stationary_factor = np.where(position == 0, (1 - correlation**2) ** -0.5, 1)
        propagation = (lag >= 0) * correlation ** abs(lag) * stationary_factor
    fraction = expit(draw["growth"])
    variance = sigma**2 * ((1 - fraction) * y_scale**2 + fraction * height) + min_sd**2

    loadings = np.zeros((len(x), 0))
    for term in (term for term in model.effects.terms if term.is_integrated):
        indicators = rows.select(pl.concat_str(term.by)).to_dummies().to_numpy()
        scale = 0.1 if "sample" in term.by else 0.05
        sd = scale * draw["random_effect_sd"][model.effects.get_sd_index(term)]
        loadings = sd * rows["group_range"].to_numpy()[:, None] * indicators
    return curve + eta[-1], propagation * variance @ propagation.T, loadings


def compute_noise_log_prior(model, draw):
    y_range = np.ptp(model.table.frame["y"].to_numpy()) / model.y_unit
    return (
        stats.halfnorm.logpdf(draw["sigma"], scale=y_range / 2).sum()
        + np.log(draw["sigma"]).sum()  # the log Jacobian from log_sigma
        + stats.norm.logpdf(draw["growth"], -2, 4)
        + stats.norm.logpdf(np.arctanh(draw.get("correlation", EMPTY))).sum()
    )


def assert_log_density_matches_scipy(model):
    y, actual, expected = model.table.frame["y"].to_numpy(), [], []
    for draw in references.sample_dispersed_draws(model):
        mean, covariance, loadings = compute_moments(model, draw)
        distribution = stats.multivariate_normal(mean, covariance + loadings @ loadings.T)
        log_lik = distribution.logpdf(y / model.y_unit)
        actual.append(draw["lp"] - draw["effect_log_density"])
        expected.append(
            log_lik
            + references.compute_hyperparameter_log_prior(draw)
            + compute_noise_log_prior(model, draw)
        )
        if not loadings.size:
            draws = {name: values[None] for name, values in draw.items()}
            predictions = model.predict(draws, y, np.random.default_rng(1))
            unscaled_log_lik = log_lik - len(y) * np.log(model.y_unit)
            assert predictions.log_lik.sum() == pytest.approx(unscaled_log_lik, abs=1e-4)
    references.assert_equal_up_to_constant(actual, expected, tolerance=1e-5)


@pytest.mark.parametrize("shape_name", SHAPES)
def test_log_density_matches_scipy_with_free_ends(shape_name):
    assert_log_density_matches_scipy(build_model(REPLICATES, shape_name))


@pytest.mark.parametrize("shape_name", [name for name in SHAPES if name not in LINES])
def test_log_density_matches_scipy_with_fixed_ends(shape_name):
    options = {"plateau": 45}
    if not SHAPES[shape_name].starts_at_origin:
        options["start"] = 5
    assert_log_density_matches_scipy(build_model(REPLICATES, shape_name, **options))


@pytest.mark.parametrize(
    ("frame", "added", "integrated_count"),
    [
        (REPLICATES, (SPREAD,), 0),
        (REPLICATES, (SHIFT,), 0),
        (REPLICATES, (GROUP_SHIFT,), 12),
        (REPLICATES, (SHIFT, GROUP_SHIFT, SPREAD), 12),
        (SERIES, (), 0),
        (SERIES, (SERIAL,), 0),
        (SERIES, (SERIAL, SHIFT, SPREAD), 0),
        (SERIES, (RUNNING_TOTALS,), 0),
        (SERIES, (RUNNING_TOTALS, SPREAD), 0),
    ],
)
def test_log_density_matches_scipy_with_extensions(frame, added, integrated_count):
    model = build_model(frame, "exponential", added)
    assert len(model.effects.table) - model.effects.sampled_count == integrated_count
    assert_log_density_matches_scipy(model)


@pytest.mark.parametrize("shape_name", SHAPES)
@given(log_half=st.floats(-6, 6), log_steepness=st.floats(-3, 3))
@example(log_half=3.0, log_steepness=2.5)  # a Gompertz curve that has risen by under 1e-16
def test_a_curve_runs_between_its_ends_wherever_its_half_is(shape_name, log_half, log_steepness):
    log_x = np.log(np.linspace(0.05, 1, 8))
    eta = [2.0, 5.0, log_half, log_steepness, 0.0]
    curve = build_curve_function(SHAPES[shape_name], eta, log_x[0], log_x[-1])(log_x)
    assert curve[[0, -1]] == pytest.approx([2, 5])
    assert np.all(np.diff(curve) > -1e-9)


def repeat_draw(draw, count):
    return {name: np.repeat(values[None], count, axis=0) for name, values in draw.items()}


def assert_multivariate_normal(values, mean, covariance):
    standardized = np.linalg.solve(np.linalg.cholesky(covariance), (values - mean).T)
    assert_uniform(stats.norm.cdf(standardized.ravel()))


def test_completed_shifts_follow_their_conditional_distribution():
    model = build_model(REPLICATES, "hill", (SHIFT, GROUP_SHIFT, SPREAD))
    draw = references.sample_dispersed_draws(model)[0]
    draw["random_effect_sd"] = np.full(2, 0.3)  # so that the prior and the data both matter
    mean, covariance, loadings = compute_moments(model, draw)
    # One row of each cell gives that cell's shift
    prior_covariance, row_indices = loadings @ loadings.T, np.arange(0, len(REPLICATES), 3)
    gain = np.linalg.solve(covariance + prior_covariance, prior_covariance[:, row_indices]).T
    expected_mean = gain @ (model.rows["y"].to_numpy() - mean)
    expected_covariance = (prior_covariance[row_indices] - gain @ prior_covariance)[:, row_indices]

    effect = model.complete_draws(repeat_draw(draw, 1000), np.random.default_rng(1))["effect"]
    effect[:, : model.effects.sampled_count] = 0
    shifts = model.effects.build_matrix("shift", model.rows[row_indices]) @ effect.T
    assert_multivariate_normal(shifts.T, expected_mean, expected_covariance)


@pytest.mark.parametrize("added", [(SPREAD,), (GROUP_SHIFT,)])
def test_replicates_have_new_noise_and_new_shifts(added):
    model, rng = build_model(REPLICATES, "hill", added), np.random.default_rng(1)
    draw = references.sample_dispersed_draws(model)[0] | {"random_effect_sd": np.ones(1)}
    mean, covariance, loadings = compute_moments(model, draw)
    draws = model.complete_draws(repeat_draw(draw, 300), rng)
    y_rep = model.predict(draws, model.table.frame["y"].to_numpy(), rng).y_rep
    assert_multivariate_normal(y_rep / model.y_unit, mean, covariance + loadings @ loadings.T)


def test_shift_of_binned_x_adds_only_shifts():
    frame = build_grid(1, x=np.linspace(1, 16, 3 * CurveSpec.bin_count))
    shifts = [
        terms
        for extension, terms in build_model(frame, "hill").list_extensions()
        if extension.code == "shift"
    ]
    assert [[term.predictor for term in terms] for terms in shifts] == [["shift"]]
