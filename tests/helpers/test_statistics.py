import numpy as np
import pytest
import scipy.stats
import support
from hypothesis import given
from hypothesis import strategies as st

from spindles_bananas import counts, replicates, uniformity
from spindles_bananas.curve import spindle_length

positive_floats = st.floats(0.05, 50)


@given(st.floats(0.01, 1e4), positive_floats, positive_floats)
def test_spindle_length_is_monotonic_and_solves_its_equation(d, phi, gamma):
    length = spindle_length(d, phi, gamma)
    assert length**-3 == pytest.approx((gamma * d) ** -3 + phi**-3)
    assert length <= spindle_length(2 * d, phi, gamma) * (1 + 1e-12)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 9))
def test_upper_and_lower_tail_probabilities_sum_to_one(values, observed):
    upper = replicates.tail_probability(values, observed)
    assert upper + replicates.tail_probability(np.negative(values), -observed) == pytest.approx(1)
    assert (
        np.mean(np.greater(values, observed))
        <= upper
        <= np.mean(np.greater_equal(values, observed))
    )


def test_nan_replicates_raise_value_error():
    with pytest.raises(ValueError, match="NaN"):
        replicates.tail_probabilities([[1, np.nan], [1, 2]], [1, 2])


@given(st.floats(0.01, 0.99), st.floats(0.05, 20), st.floats(0.3, 50))
def test_the_hurdle_matches_scipy_and_has_the_stated_mean(p_empty, mu, phi):
    y = np.arange(3000)
    actual = counts.hurdle_logpmf(y, p_empty, mu, phi)
    assert actual[:100] == pytest.approx(support.hurdle_logpmf(y[:100], p_empty, mu, phi))
    assert y @ np.exp(actual) == pytest.approx((1 - p_empty) * counts.mean_when_nonzero(mu, phi))


@pytest.mark.parametrize(("mu", "phi"), [(18, 40), (3, 0.8), (1e-4, 2), (0.5, 0.05), (4, 1e7)])
def test_simulated_counts_follow_their_distributions(mu, phi):
    rng, mus = np.random.default_rng(1), np.full(20_000, float(mu))
    support.assert_counts_follow(
        counts.simulate_hurdle(0.3, mus, phi, rng), lambda y: support.hurdle_logpmf(y, 0.3, mu, phi)
    )
    support.assert_counts_follow(
        counts.simulate_negative_binomial(mus, phi, rng), support.build_nbinom(mu, phi).logpmf
    )


@pytest.mark.parametrize("n", [74, 1000])
def test_simultaneous_band_has_nominal_coverage(n):
    rng = np.random.default_rng(1)
    coverage = np.mean([uniformity.within_band(rng.random(n)) for _ in range(3000)])
    # The band comes from 10,000 simulations of its own. Four errors: 1 false positive in 15,000.
    assert coverage == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 * (1 / 3000 + 1 / 10_000)))
    assert not uniformity.within_band(scipy.stats.beta.ppf((np.arange(n) + 0.5) / n, 4, 4))


def test_p_value_is_moderately_conservative():
    samples = np.random.default_rng(1).random((1000, 200))
    # About 2.6% of p-values are below 0.1; these limits give under 1 false positive in 100,000
    assert 0.003 < np.mean([uniformity.p_value(values) < 0.1 for values in samples]) < 0.1
