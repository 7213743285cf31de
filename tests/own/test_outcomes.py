"""Measurements, proportions and a second factor, on designs with a known truth."""

import json

import numpy as np
import polars as pl
import pytest
import scipy.stats
from scipy.special import expit
from support import assert_near, get_answer

import spindles_bananas as sb
from benchmarks.trial.count_files import PAIR, build_grid, draw_effects
from spindles_bananas.own.reading import InputError


def measure_width(answer):
    return answer["upper"] - answer["lower"]


@pytest.mark.parametrize("cell_count", [1, 40])
def test_three_replicates_get_about_the_interval_of_a_t_test(rng, cell_count):
    frame = build_grid(cell_count, g=PAIR, dish=range(3))
    frame = frame.with_columns(dish=pl.concat_str("g", "dish"))
    frame = frame.with_columns(y=rng.normal(draw_effects(rng, 1, frame, "dish"), 1))
    verdict = sb.analyze(sb.read_measurements(frame, "y", group="g", sample="dish"))
    means = frame.group_by("g", "dish").agg(pl.mean("y"))
    test = scipy.stats.ttest_ind(*(means.filter(g=group)["y"] for group in PAIR))
    ratio = measure_width(get_answer(verdict, "difference", "treated")) / np.ptp(
        test.confidence_interval()
    )
    assert 0.85 < ratio < 1.4
    assert "ratio" not in {answer["quantity"] for answer in verdict.answers}, "values are negative"


@pytest.mark.parametrize(
    ("families", "simulate"),
    [
        ({"lognormal", "gamma"}, lambda rng, size: rng.lognormal(-0.5, 1, size)),
        ({"hurdle_gamma"}, lambda rng, size: rng.gamma(2, 1, size) * (rng.random(size) < 0.5)),
        ({"student_t"}, lambda rng, size: 1 + rng.standard_t(2.5, size)),
    ],
)
def test_arithmetic_means_of_other_distributions(analyze_quickly, rng, families, simulate):
    frame = build_grid(200, g=PAIR).with_columns(y=np.repeat([1, 3], 200) * simulate(rng, 400))
    verdict = analyze_quickly(sb.read_measurements(frame, "y", group="g"))
    assert verdict.answering[0] in families
    assert_near(get_answer(verdict, "mean", "treated"), 3)
    assert_near(get_answer(verdict, "difference", "treated"), 2)


def test_a_control_that_was_set_to_one(analyze_quickly):
    treated = [1.9, 2.6, 2.2, 3.0]
    frame = build_grid(4, g=PAIR).with_columns(y=pl.Series([1.0] * 4 + treated))
    verdict = analyze_quickly(sb.read_measurements(frame, "y", group="g"))
    expected = np.ptp(scipy.stats.ttest_1samp(treated, 1).confidence_interval())
    assert 0.75 < measure_width(get_answer(verdict, "difference", "treated")) / expected < 1.4


def test_a_second_factor_with_an_empty_combination(analyze_quickly, rng):
    frame = build_grid(8, g=["control", "drug", "other"], strain=["wt", "mutant"])
    frame = frame.filter((pl.col("g") != "other") | (pl.col("strain") == "wt"))
    is_drug, is_mutant = (frame["g"] == "drug").to_numpy(), (frame["strain"] == "mutant").to_numpy()
    frame = frame.with_columns(y=rng.normal(10 + is_drug * np.where(is_mutant, 8, 2), 1))
    verdict = analyze_quickly(sb.read_measurements(frame, "y", group="g", by="strain"))
    for level, expected in {"wt": 2, "mutant": 8, None: 5}.items():
        assert_near(get_answer(verdict, "difference", "drug", level), expected)
    interaction = get_answer(verdict, "interaction_difference", "drug", "mutant")
    assert interaction["by_versus"] == "wt"
    assert_near(interaction, 6)
    assert_near(get_answer(verdict, "interaction_ratio", "drug", "mutant"), 1.8 / 1.2)
    assert {answer["by"] for answer in verdict.answers if answer["group"] == "other"} == {"wt"}
    mutant, wild = (verdict.get_draws("difference", "drug", by) for by in ("mutant", "wt"))
    expected = verdict.get_draws("interaction_difference", "drug", "mutant")
    assert np.corrcoef(mutant - wild, expected)[0, 1] > 0.999


def test_groups_without_successes_or_failures_get_an_open_end(analyze_quickly, rng):
    frame = build_grid(4, g=["control", "none", "all"]).with_columns(n=20)
    frame = frame.with_columns(k=np.concatenate([rng.binomial(20, 0.4, 4), [0] * 4, [20] * 4]))
    verdict = analyze_quickly(sb.read_proportions(frame, "k", "n", group="g"))
    json.dumps(verdict.summary(), allow_nan=False)
    none, everything = (get_answer(verdict, "mean", group) for group in ("none", "all"))
    exact_bound = 1 - 0.025 ** (1 / 80)
    assert none["lower"] is None and 0.8 * exact_bound < none["upper"] < 0.3
    assert everything["upper"] is None and 0.7 < everything["lower"] < 1 - 0.8 * exact_bound
    assert get_answer(verdict, "odds_ratio", "all")["upper"] is None
    assert_near(get_answer(verdict, "ratio", "all"), 2.5)
    assert_near(get_answer(verdict, "difference", "none"), -0.4)


@pytest.mark.parametrize("counts_survivors", [False, True])
def test_an_ld50_allows_for_deaths_among_controls(analyze_quickly, rng, counts_survivors):
    frame = build_grid(2, g=PAIR, dose=[0, 1, 2, 4, 8, 16, 32]).with_columns(n=60)
    half = np.where(frame["g"] == "treated", 12, 4)
    response = expit(2 * np.log((frame["dose"].to_numpy() + 1e-9) / half))
    dead = rng.binomial(60, 0.3 + 0.7 * response)
    frame = frame.with_columns(k=60 - dead if counts_survivors else dead)
    verdict = analyze_quickly(sb.read_proportions(frame, "k", "n", dose="dose", group="g"))
    assert_near(get_answer(verdict, "half", "control"), 4)
    assert_near(get_answer(verdict, "half_ratio", "treated"), 3)


ROWS = build_grid(3, g=PAIR, h="xy").with_columns(
    k=pl.int_range(12) + 8, n=20, small=15, size=pl.int_range(12) + 0.5, copy="g"
)


@pytest.mark.parametrize(
    ("reader", "options", "message"),
    [
        (sb.read_counts, {"count": "size"}, r"read_measurements\(frame, y='size', group='g'\)"),
        (
            sb.read_counts,
            {"count": "k", "per": "n"},
            r"read_proportions\(frame, count='k', total='n'",
        ),
        (sb.read_proportions, {"count": "k", "total": "small"}, "more than its total of 15"),
        (sb.read_proportions, {"count": "k"}, "total="),
        (sb.read_proportions, {"count": "k", "dose": "size", "time": "n"}, "not both"),
        (sb.read_measurements, {"y": "size", "by": "copy"}, "No level of 'copy' has two groups"),
        (sb.read_measurements, {"y": "size", "by": "h", "by_reference": "z"}, "No level 'z'"),
        (sb.read_measurements, {"y": "size", "sample": ["h", "k", "n", "copy"]}, "at most 3"),
    ],
)
def test_the_wrong_report_or_an_impossible_design_is_refused(reader, options, message):
    with pytest.raises(InputError, match=message):
        sb.analyze(reader(ROWS, group="g", **options))
