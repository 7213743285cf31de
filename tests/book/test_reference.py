"""The chapters' results, against reference values computed without the book's code.

A test here makes up to 120 comparisons of random summaries. Each has a false positive rate below
1 in 150,000, so a test's is below 1 in 1,000.
"""

import arviz as az
import numpy as np
import pytest
import scipy.stats
from support import load_reference

from spindles_bananas import replicates

QUANTILES = {"q025": 0.025, "q50": 0.5, "q975": 0.975}
REFERENCE_DRAW_COUNT = 50_000
# 4.5 would give that rate if the errors were known, not estimated. 5 is about 0.13 posterior sd.
MAX_Z_SCORE = 5
MIN_P_VALUE = 1e-6


def assert_summaries_match(draws, expected, reference_draw_count=np.inf):
    """Each summary in `expected` is within Monte Carlo error, the reference's included."""
    error_inflation = np.sqrt(1 + draws.size / reference_draw_count)
    for key, value in expected.items():
        if p := QUANTILES.get(key):
            # The error of a proportion is estimated more precisely than that of the quantile itself
            difference = np.mean(draws < value) - p
            error = np.sqrt(p * (1 - p) / az.ess(draws, method="quantile", prob=p))
        elif key in ("mean", "sd"):
            difference = (draws.mean() if key == "mean" else draws.std()) - value
            error = az.mcse(draws, method=key)
        else:
            continue
        assert abs(difference) < MAX_Z_SCORE * error_inflation * error, key


def assert_proportion_matches(events, expected, reference_draw_count, alternative="two-sided"):
    """The proportion of independent `events` matches `expected`, by Fisher's exact test."""
    reference_count = round(expected * reference_draw_count)
    table = [
        [events.sum(), (~events).sum()],
        [reference_count, reference_draw_count - reference_count],
    ]
    assert scipy.stats.fisher_exact(table, alternative).pvalue > MIN_P_VALUE


def assert_replicates_match(y_rep, y, expected, reference_draw_count):
    for name, values in replicates.discrepancies(y_rep).items():
        for key, p in QUANTILES.items():
            # Counts tie, so a quantile lies anywhere between the proportions below it and up to it
            assert_proportion_matches(
                values < expected[name][key], p, reference_draw_count, alternative="greater"
            )
            assert_proportion_matches(
                values <= expected[name][key], p, reference_draw_count, alternative="less"
            )
        if "p_at_least_observed" in expected[name]:
            assert_proportion_matches(
                values >= replicates.discrepancies(y)[name],
                expected[name]["p_at_least_observed"],
                reference_draw_count,
            )


@pytest.mark.parametrize(
    ("name", "get_fit", "noise"),
    [
        ("spindles/stan_model", lambda results: results.idata, "constant_noise"),
        ("spindles/vectorizing", lambda results: results.vectorized, "constant_noise"),
        ("spindles/model_checks", lambda results: results.fits["constant"], "constant_noise"),
        (
            "spindles/model_checks",
            lambda results: results.fits["proportional"],
            "proportional_noise",
        ),
        ("own/fast", lambda results: results.fits["grouped"], "constant_noise"),
        ("own/fast", lambda results: results.fits["fast"], "constant_noise"),
    ],
)
def test_spindle_posteriors(chapter, name, get_fit, noise):
    posterior = get_fit(chapter(name)).posterior
    expected = load_reference("spindle_posterior")[noise]
    for parameter, reference_name in zip(["phi", "gamma_", "sigma"], expected, strict=False):
        assert_summaries_match(posterior[parameter].values, expected[reference_name])


def test_grid_posterior_means(chapter):
    grid = chapter("spindles/sampler").grid
    for values, reference_name in [
        (10 ** grid["log10_phi"], "phi"),
        (grid["gamma_"], "gamma"),
        (grid["sigma"], "sigma"),
    ]:
        expected = load_reference("spindle_posterior")["constant_noise"][reference_name]["mean"]
        assert (grid * values).sum().item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("name", "model"), [("straight_line", "linear"), ("poisson", "poisson")])
def test_classical_fits(chapter, name, model):
    results, expected = chapter(f"bananas/{name}"), load_reference("banana_classical")[model]
    terms = {
        term.replace("[T.", "").replace("]", ""): values
        for term, *values in results.coefficients.iter_rows()
    }
    for row in expected["coefficients"]:
        assert terms[row["term"].strip("()")] == pytest.approx(
            [row["estimate"], row["se"]], rel=1e-5, abs=1e-8
        )
    means = getattr(results, f"{model}_means")
    for row in expected["fitted"]:
        actual = (
            means.filter(slice=row["slice"], day=row["day"]).select("fit", "lower", "upper").row(0)
        )
        assert actual == pytest.approx((row["fit"], row["lwr"], row["upr"]), rel=1e-5)


def test_linear_replicates(chapter):
    negative_fractions = np.mean(chapter("bananas/straight_line").y_rep < 0, axis=1)
    expected = load_reference("banana_classical")["linear"]["share_of_simulated_counts_below_zero"]
    assert abs(
        negative_fractions.mean() - expected
    ) < MAX_Z_SCORE * negative_fractions.std() * np.sqrt(1 / 1000 + 1 / 40_000)


def test_poisson_replicates(chapter):
    results, expected = chapter("bananas/replicates"), load_reference("banana_classical")
    assert results.observed == pytest.approx(
        {name: expected["data"][name] for name in results.observed}
    )
    assert_replicates_match(
        results.y_reps["poisson"], results.y, expected["poisson"]["replicates"], 40_000
    )


def assert_posterior_matches(posterior, scale):
    summaries = load_reference("banana_negative_binomial")[f"prior_phi_scale={scale}"]["posterior"]
    for label, expected in summaries.items():
        name, _, letter = label.rstrip("]").partition("[")
        draws = posterior[name].values
        assert_summaries_match(
            draws[..., "ABCDE".index(letter)] if letter else draws, expected, REFERENCE_DRAW_COUNT
        )


@pytest.mark.parametrize(
    ("scale", "fit", "model"), [(1, "wide", "negative_binomial"), (0.1, "tight", "tight_prior")]
)
def test_negative_binomial_fits(chapter, scale, fit, model):
    assert_posterior_matches(getattr(chapter("bananas/negative_binomial"), fit).posterior, scale)

    results = chapter("bananas/replicates")
    expected = load_reference("banana_negative_binomial")[f"prior_phi_scale={scale}"]
    assert_replicates_match(
        results.y_reps[model], results.y, expected["replicates"], REFERENCE_DRAW_COUNT
    )
    posterior = getattr(results, fit).posterior
    for row in expected["fitted"]:
        slice_index = "ABCDE".index(row["slice"])
        log_mean = (
            posterior["initial_amyloplasts"].values[..., slice_index]
            + (row["day"] - 1) * posterior["decline"].values[..., slice_index]
        )
        expected_logs = np.log([row["fit"], row["lwr"], row["upr"]])
        assert_summaries_match(
            log_mean,
            dict(zip(["mean", "q025", "q975"], expected_logs, strict=True)),
            REFERENCE_DRAW_COUNT,
        )
        displayed = (
            results.means[model]
            .filter(slice=row["slice"], day=row["day"])
            .select("fit", "lower", "upper")
            .row(0)
        )
        assert np.log(displayed) == pytest.approx(
            [log_mean.mean(), *np.quantile(log_mean, [0.025, 0.975])]
        )


def test_fast_banana_posterior(chapter):
    assert_posterior_matches(chapter("own/fast").fits["banana, fast"].posterior, 1)
