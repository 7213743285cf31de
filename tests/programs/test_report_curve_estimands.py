"""Test the quantities that are derived from a curve against numerical evaluation of its formula."""

import numpy as np
import pytest
from programs import report_references as references
from programs.report_references import CURVE_X
from scipy import optimize, stats
from scipy.special import expit, logit
from support import assert_uniform

from benchmarks.trial.count_files import build_grid
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.models.shapes import SHAPES
from spindles_bananas.own.outcomes import LINES

_SIGMA = 0.04
_GROWTH = 0.5
_READING = 28.0


def evaluate_model(shape_name, draw_count=1, **options):
    """Return the estimands at repeats of one draw, that draw's textbook curve, and the model."""
    table = references.simulate_curve_table(build_grid(2, x=CURVE_X), shape_name, **options)
    model = build_curve(table, shape_name)
    effect = np.random.default_rng(1).normal(0, 0.05, len(model.effects.table))
    draws = {
        "effect": np.tile(effect, (draw_count, 1)),
        "sigma": np.full((draw_count, 1), _SIGMA),
        "growth": np.full(draw_count, _GROWTH),
    }
    eta = [values[0] for values in references.compute_linear_predictors(model, effect)]
    estimands = {key.quantity: value for key, value in model.compute_estimands(draws).items()}
    return estimands, lambda x: references.compute_reference_curve(model, eta, x), model


def differentiate_curve(compute_curve, x):
    return (compute_curve(x + 1e-5) - compute_curve(x - 1e-5)) / 2e-5


@pytest.mark.parametrize("options", [{}, {"start": 0}, {"plateau": 50}])
@pytest.mark.parametrize("shape_name", [name for name in SHAPES if name not in LINES])
def test_ends_half_and_line_match_formula(shape_name, options):
    estimands, compute_curve, _ = evaluate_model(shape_name, **options)
    start, plateau = compute_curve(0), compute_curve(1e12)
    half = optimize.brentq(lambda x: compute_curve(x) - (start + plateau) / 2, 0, 1e3)
    expected = {"start": start, "plateau": plateau, "half": half, "end": compute_curve(16)}
    expected["line"] = compute_curve(estimands["line"].x)
    for name, value in expected.items():
        assert estimands[name].draws[0] == pytest.approx(value, rel=1e-5, abs=1e-9), name


@pytest.mark.parametrize(
    ("shape_name", "linearize"),
    [("logistic", logit), ("gompertz", lambda fraction: -np.log(-np.log(fraction)))],
)
def test_growth_rate_and_lag_match_formula(shape_name, linearize):
    estimands, compute_curve, _ = evaluate_model(shape_name)
    baseline, plateau = compute_curve(-1e3), compute_curve(1e3)
    rate = differentiate_curve(
        lambda x: linearize((compute_curve(x) - baseline) / (plateau - baseline)), 3
    )
    assert estimands["rate"].draws[0] == pytest.approx(rate)

    x = np.linspace(0, 16, 100_001)
    slopes = differentiate_curve(compute_curve, x)
    inflection = x[slopes.argmax()]
    lag = inflection - (compute_curve(inflection) - compute_curve(0)) / slopes.max()
    assert estimands["lag"].draws[0] == pytest.approx(lag, rel=1e-5)


def test_doubling_time_doubles_early_logistic_growth():
    estimands, compute_curve, _ = evaluate_model("logistic")
    x = -12 + np.array([0, estimands["doubling_time"].draws[0]])
    before, after = compute_curve(x) - compute_curve(-500)
    assert after / before == pytest.approx(2, rel=1e-4)


def test_exponential_rate_is_relative_slope():
    estimands, compute_curve, _ = evaluate_model("exponential")
    rate = differentiate_curve(compute_curve, 3) / (compute_curve(1e6) - compute_curve(3))
    assert estimands["rate"].draws[0] == pytest.approx(rate)


def test_spindle_slope_is_derivative_at_zero():
    estimands, compute_curve, _ = evaluate_model("spindle")
    assert estimands["slope"].draws[0] == pytest.approx(differentiate_curve(compute_curve, 0))


def test_hill_slope_is_that_of_hill_plot():
    estimands, compute_curve, _ = evaluate_model("hill")
    start, plateau = compute_curve(0), compute_curve(1e12)
    slope = differentiate_curve(
        lambda log_x: logit((compute_curve(np.exp(log_x)) - start) / (plateau - start)), 1
    )
    assert estimands["Hill slope"].draws[0] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("shape_name", "transform"), [("line", np.asarray), ("log_line", np.log10)]
)
def test_slope_and_intercept_match_least_squares(shape_name, transform):
    estimands, compute_curve, _ = evaluate_model(shape_name)
    expected = np.polyfit(transform(CURVE_X), compute_curve(np.array(CURVE_X)), 1)
    assert [estimands[name].draws[0] for name in ("slope", "intercept")] == pytest.approx(expected)


@pytest.mark.parametrize("shape_name", SHAPES)
def test_inverse_prediction_inverts_reading_with_its_noise(shape_name):
    estimands, compute_curve, model = evaluate_model(shape_name, 2000, invert=[_READING])
    fraction = expit(_GROWTH)
    sd = _SIGMA * np.sqrt((1 - fraction) * model.y_unit**2 + fraction * _READING**2)
    heights = compute_curve(estimands["inverse_prediction"].draws)
    assert_uniform(stats.norm.cdf(heights, _READING, sd))
