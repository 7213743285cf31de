"""Each fault that a term can mend is found, named and mended; none is found where there is none.

The faults are large, so that right code misses one less than 1 time in 1,000. `assert_near` allows
twice an interval's arms, which a right answer exceeds about as seldom.
"""

import functools

import numpy as np
import polars as pl
import pytest
import scipy.signal
import scipy.stats
from support import assert_near, get_answer

import spindles_bananas as sb
from benchmarks.trial.count_files import PAIR, build_grid, draw_effects
from spindles_bananas.own.models import extensions
from spindles_bananas.own.models.glmm import build_glmm


def list_findings(verdict):
    return [(finding.code, finding.columns) for finding in verdict.findings]


@pytest.fixture
def analyze_counts(analyze_quickly, rng):
    def analyze_counts(frame, mean, **options):
        frame = frame.with_columns(n=rng.poisson(mean))
        return analyze_quickly(sb.read_counts(frame, "n", **options))

    return analyze_counts


def test_score_tests_keep_their_level(rng):
    frame = build_grid(2, g=PAIR, dish=range(4), t=range(6))
    frame = frame.with_columns(dish=pl.concat_str("g", "dish"), size=rng.normal(size=len(frame)))
    p_values = []
    for _ in range(12):
        y = rng.normal(10 + draw_effects(rng, 1, frame, "dish"), 1)
        options = {"group": "g", "time": "t", "sample": "dish", "adjust": "size"}
        model = build_glmm(sb.read_measurements(frame.with_columns(y=y), "y", **options), "normal")
        p_values += [result.extension.p_value for result in extensions.run_score_tests(model)]
    low, high = scipy.stats.binom.ppf([1e-4, 1 - 1e-4], len(p_values), 0.2)
    assert len(p_values) > 80 and low <= np.sum(np.array(p_values) < 0.2) <= high


def test_counts_that_grow_as_the_root_of_the_exposure(analyze_counts, rng):
    frame = build_grid(40, g=PAIR)
    area = rng.lognormal(np.where(frame["g"] == "treated", 1, 0), 0.6).round(3)
    verdict = analyze_counts(frame.with_columns(area=area), 40 * area**0.5, group="g", per="area")
    assert ("exposure", ("area",)) in list_findings(verdict)
    assert_near(get_answer(verdict, "ratio", "treated"), 1)
    assert verdict.answering == ["negative_binomial"], "a hurdle needs zeros"


def test_a_covariate_that_acts_nonlinearly(analyze_counts, rng):
    frame = build_grid(40, g=PAIR)
    size = rng.normal(0, np.where(frame["g"] == "treated", 1.2, 0.5)).round(3)
    mean = 80 * np.exp(-0.4 * size**2)
    verdict = analyze_counts(frame.with_columns(size=size), mean, group="g", adjust="size")
    assert ("nonlinear_covariate", ("size",)) in list_findings(verdict)
    assert_near(get_answer(verdict, "ratio", "treated"), 1)


def test_the_mouse_above_the_named_dish(analyze_counts, rng):
    frame = build_grid(2, g=PAIR, mouse=range(5), dish=range(3))
    frame = frame.with_columns(mouse=pl.concat_str("g", "mouse"), dish=pl.concat_str(pl.all()))
    mean = 200 * np.exp(draw_effects(rng, 0.5, frame, "mouse"))
    verdict = analyze_counts(frame, mean, group="g", sample="dish")
    assert verdict.suggested_options == {"sample": ["dish", "mouse"]}
    ratio = get_answer(verdict, "ratio", "treated")
    assert ratio["verdict"] == "approximate"
    assert_near(ratio, 1)


def test_a_second_measurement_is_not_a_label(analyze_quickly, rng):
    early, late = rng.poisson(12, (2, 120))
    frame = build_grid(60, g=PAIR).with_columns(late=late, n=early + late)
    verdict = analyze_quickly(sb.read_counts(frame, "n", group="g"))
    assert verdict.suggested_options is None


def test_a_column_of_percentages_is_not_a_label(analyze_quickly, rng):
    frame = build_grid(40, g=PAIR).with_columns(n=rng.integers(18, 23, 80))
    frame = frame.with_columns(k=rng.binomial(frame["n"], np.repeat([0.3, 0.6], 40)))
    frame = frame.with_columns(percent=(100 * pl.col("k") / pl.col("n")).round())
    verdict = analyze_quickly(sb.read_proportions(frame, "k", "n", group="g"))
    assert verdict.suggested_options is None
    assert_near(get_answer(verdict, "difference", "treated"), 0.3)


def test_a_weight_that_is_repeated_for_each_animal_is_a_label(analyze_counts, rng):
    frame = build_grid(4, g=PAIR, mouse=range(6))
    mean = 200 * np.exp(draw_effects(rng, 0.5, frame, "g", "mouse"))
    weight = (25 + draw_effects(rng, 2, frame, "g", "mouse")).round(3)
    verdict = analyze_counts(frame.select("g", weight=weight), mean, group="g")
    assert verdict.suggested_options == {"sample": "weight"}


def test_good_and_bad_years_are_not_a_trend(analyze_counts, rng):
    frame = build_grid(1, year=range(14), site="abcde")
    mean = 100 * np.exp(draw_effects(rng, 0.5, frame, "year"))
    verdict = analyze_counts(frame, mean, time="year", sample="site")
    assert ("shift", ("year",)) in list_findings(verdict)
    assert_near(get_answer(verdict, "change"), 1)


def test_samples_that_vary_more_in_one_group(analyze_counts, rng):
    frame = build_grid(2, g=PAIR, dish=range(20)).with_columns(dish=pl.concat_str("g", "dish"))
    sd = np.where(frame["g"] == "treated", 0.7, 0.05)
    mean = 300 * np.exp(sd * draw_effects(rng, 1, frame, "dish") - sd**2 / 2)
    verdict = analyze_counts(frame, mean, group="g", sample="dish")
    assert ("sample_spread", ("treated",)) in [(f.code, f.groups) for f in verdict.findings]
    control, treated = (get_answer(verdict, "mean", group) for group in PAIR)
    assert treated["upper"] - treated["lower"] > 3 * (control["upper"] - control["lower"])


def test_running_totals_of_identical_lots(analyze_quickly, rng):
    frame = build_grid(1, lot="ABC", day=range(1, 21))
    days = np.where(rng.random((3, 100)) < 0.8, rng.logistic(7, 1, (3, 100)), np.inf)
    totals = (days[:, None] <= np.arange(1, 21)[:, None]).sum(axis=2).ravel()
    read = functools.partial(sb.read_curve, x="day", y="n", group="lot", shape="logistic")
    verdict = analyze_quickly(read(frame.with_columns(n=totals)))
    assert ("running_totals", ("day",)) in list_findings(verdict)
    ratio = get_answer(verdict, "plateau_ratio", "B")
    assert_near(ratio, 1)
    assert ratio["upper"] / ratio["lower"] > 1.25, "two binomial totals of 80 in 100 allow no less"


def test_autocorrelated_noise_on_a_curve(analyze_quickly, rng):
    x = np.arange(100.0)
    noise = scipy.signal.lfilter([1], [1, -0.8], rng.normal(0, 1, 100))
    frame = pl.DataFrame({"hours": x, "y": 100 * 0.5 ** (x / 12) + 20 + noise})
    verdict = analyze_quickly(sb.read_curve(frame, "hours", "y", shape="exponential"))
    assert ("serial", ("hours",)) in list_findings(verdict)
    half = get_answer(verdict, "half")
    assert_near(half, 12)
    assert half["name"] == "half-life"


def test_of_many_crossed_labels_only_the_real_interaction_is_fitted():
    """Each other interaction is tested at 1%, and the largest would add 1,200 effects."""
    rng = np.random.default_rng(1)
    frame = build_grid(2, group=PAIR, day=range(20), scope=range(5), observer=range(6))
    interaction = draw_effects(rng, 0.5, frame, "day", "scope")
    frame = frame.with_columns(area=rng.normal(10 + interaction, 1))
    table = sb.read_measurements(frame, "area", group="group", sample=["day", "scope", "observer"])
    model = extensions.extend_model(functools.partial(build_glmm, table, "normal"))
    added = [[table.names[column] for column in e.level] for e in model.extensions]
    assert added[0] == ["day", "scope"]
    assert len(model.effects.table) < 1000
