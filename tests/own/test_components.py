"""The components of the analysis, each on many generated inputs."""

import dataclasses
import shlex
from types import SimpleNamespace

import arviz as az
import numpy as np
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from simulated import simulate_aphids, simulate_uptake

from benchmarks.trial.count_files import PAIR, build_grid
from spindles_bananas._core.paths import ROOT
from spindles_bananas.own import checks, design, estimates, phrases
from spindles_bananas.own.estimates import Quantity
from spindles_bananas.own.findings import Extension
from spindles_bananas.own.formatting import format_command, format_estimate
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.models.glmm import build_glmm
from spindles_bananas.own.outcomes import OUTCOMES
from spindles_bananas.own.reading import Table
from spindles_bananas.own.selection import compare_elpds, compute_loo
from spindles_bananas.own.thresholds import Thresholds

APHIDS = simulate_aphids().select(group="variety", time=pl.col("week").cast(float), count="aphids")
UPTAKE = simulate_uptake().select(x=pl.nth(0), y=pl.nth(1))
BEND = (Extension("bend", ("x",)),)
DRAWS = np.random.default_rng(1).lognormal(size=2000)


@given(st.floats(1e-6, 1e6), st.floats(1e-6, 1e6), st.floats(-3000, 3000))
def test_model_inputs_are_invariant_to_units(x_factor, y_factor, origin):
    shifted = APHIDS.with_columns((pl.col("time") + origin) * x_factor)
    expected, actual = (
        build_glmm(Table(frame, {}, ""), "poisson", added=BEND).rows for frame in (APHIDS, shifted)
    )
    np.testing.assert_allclose(actual["t"], expected["t"], atol=1e-8)
    scaled = UPTAKE.with_columns(pl.col("x") * x_factor, pl.col("y") * y_factor)
    expected, actual = (
        build_curve(Table(frame, {}, ""), "hill").rows.select(pl.selectors.float())
        for frame in (UPTAKE, scaled)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-8)


@given(st.lists(st.floats(0, 1e6).map(lambda v: round(v, 3)), min_size=3, max_size=60, unique=True))
def test_a_scale_keeps_order_and_binned_values_stay_close(values):
    x = np.sort(values)
    scale = design.Scale.from_values(x)
    assert np.all(np.diff(scale.transform(x)) >= 0) and scale.transform(
        x[[0, -1]]
    ) == pytest.approx([-1, 1])
    assert scale.transform(scale.build_grid(x[0], x[-1], 5)) == pytest.approx(
        np.linspace(-1, 1, 5), abs=1e-4
    )
    assert np.all(
        abs(scale.transform(design.bin_predictor(x, 10)) - scale.transform(x)) <= 0.2 + 1e-9
    )


@pytest.mark.parametrize(
    ("labels", "levels"),
    [
        ("aabbccdd", 0),
        ("aaaabbbb", 0),
        ("aabbaabb", 0),
        ("aaaaaaab", 3),
        ("abcdefgh", 0),
        ("ababcdcd", 1),
        ("abababab", 2),
    ],
)
def test_each_way_of_sharing_a_label_is_a_level(labels, levels):
    """A label that only copies the groups or the times is none."""
    frame = pl.DataFrame({"group": list("ccccTTTT"), "x": [0, 0, 1, 1] * 2, "sample": list(labels)})
    assert len(design.list_cluster_levels(frame)) == levels


def test_a_reused_label_of_dishes_in_mice_is_a_level():
    frame = build_grid(2, group=PAIR, mouse=range(3), dish="ab").with_columns(x=0)
    frame = frame.rename({"dish": "sample 2"}).with_columns(sample=pl.concat_str("group", "mouse"))
    levels = design.list_cluster_levels(frame)
    assert [frame.n_unique(level) for level in levels] == [2, 4, 6, 12]


@given(st.floats(1, 5), st.floats(0.1, 10), st.booleans())
def test_widening_and_covering_never_narrow_an_interval(widening, factor, is_positive):
    quantity, other = Quantity(DRAWS, is_positive=is_positive), Quantity(factor * DRAWS)
    lower, _, upper = estimates.compute_bounds([quantity], widening=widening, cover=[other])
    for inner in (estimates.compute_interval(quantity), estimates.compute_interval(other)):
        assert lower <= inner["lower"] * (1 + 1e-12) and upper >= inner["upper"] * (1 - 1e-12)


@given(st.floats(1, 5), st.booleans())
def test_rescaled_draws_have_the_widened_interval_and_keep_their_ranks(widening, is_positive):
    bounds = estimates.compute_bounds([Quantity(DRAWS, is_positive=is_positive)], widening=widening)
    rescaled = estimates.rescale_draws(DRAWS, list(bounds), is_positive)
    assert estimates.compute_bounds([Quantity(rescaled)]) == pytest.approx(bounds)
    assert np.array_equal(rescaled.argsort(), DRAWS.argsort())


def test_censoring_propagates_into_a_ratio():
    closed, censored = Quantity(DRAWS), Quantity(DRAWS[::-1], above=DRAWS[::-1] > 2)
    first, second = map(estimates.compute_interval, (censored / closed, closed / censored))
    assert first["lower"] is not None and first["upper"] is None
    assert second["lower"] is None and second["upper"] is not None


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6), st.floats(1, 20))
def test_rounding_keeps_an_interval_and_uses_no_e_notation(median, arm, skew):
    ends = {"lower": median - arm, "median": median, "upper": median + skew * arm}
    value, interval = format_estimate(ends)
    assert "e" not in value + interval
    plain = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
    texts = (value, *interval.split(" to "))
    parsed = [float(text.replace(" × 10", "e").translate(plain)) for text in texts]
    assert parsed == pytest.approx(
        [median, ends["lower"], ends["upper"]], abs=0.16 * (1 + skew) * arm
    )


@given(st.text(min_size=1).filter(lambda text: "\0" not in text))
def test_a_suggested_command_keeps_a_name_as_one_argument(name):
    table = Table(pl.DataFrame({"count": [1]}), {}, "my file.csv", options={"count": "n"})
    arguments = shlex.split(format_command(table, sample=name))
    assert arguments[3] == "my file.csv" and arguments[6:-2] in (
        ["--sample", name],
        [f"--sample={name}"],
    )


def test_loo_equals_arviz_and_survives_a_degenerate_log_likelihood():
    rng = np.random.default_rng(1)
    log_lik = -((rng.normal(0, 3, 50) - rng.normal(0, 0.2, (2000, 1))) ** 2) / 2
    expected = az.loo(
        az.from_dict({"log_likelihood": {"y": log_lik[None]}}), pointwise=True, reff=1
    )
    actual = compute_loo(log_lik)
    assert (actual.elpd, actual.se, actual.p) == pytest.approx(
        (expected.elpd, expected.se, expected.p), abs=0.02
    )
    assert np.isfinite(compute_loo(1e6 * log_lik).elpd)


def test_a_lead_that_rests_on_a_high_pareto_k_does_not_count():
    def build_fit(elpds, pareto_k):
        arrays = {"elpd_i": xr.DataArray(elpds), "pareto_k": xr.DataArray(pareto_k)}
        return SimpleNamespace(loo=SimpleNamespace(**arrays))

    steady = build_fit([-1.0, -1.0, -9.0], [0.1, 0.1, 0.1])
    for pareto_k, expected in [(0.2, [-6, 0]), (0.9, [0, -2])]:
        flexible = build_fit([-2.0, -2.0, -1.0], [0.1, 0.1, pareto_k])
        assert compare_elpds([steady, flexible])[0] == pytest.approx(expected)


def test_the_manual_lists_every_threshold():
    lines = (ROOT / "docs" / "thresholds.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("| `")] == [
        f"| `{field.name}` | {field.default:.3g} | {field.metadata['reason']} |"
        for field in dataclasses.fields(Thresholds)
    ]


def test_every_check_and_estimand_has_its_phrases():
    assert phrases.CHECKS.keys() == checks.CHECKS.keys()
    assert phrases.OUTCOMES.keys() == OUTCOMES.keys()
    assert set(phrases.QUANTITIES) == {name for o in OUTCOMES.values() for name in o.estimands}
