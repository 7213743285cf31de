"""Test whether scaled ranks, or other values between 0 and 1, are uniform."""

import functools

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike

#: Where the ECDF is compared with the uniform CDF. Ranks from 0 to 99 fall evenly between these.
POINTS = np.linspace(0, 1, 51)


def ecdf_difference(values: ArrayLike) -> np.ndarray:
    """Compute the ECDF of ``values`` minus the uniform CDF, at `POINTS`.

    Parameters
    ----------
    values : array_like

    Returns
    -------
    numpy.ndarray
    """
    sorted_values = np.sort(values)
    return np.searchsorted(sorted_values, POINTS, side="right") / len(sorted_values) - POINTS


def _compute_min_tail_probability(cumulative_counts: np.ndarray, n: int) -> np.ndarray:
    """Minimize the binomial tail probability over both tails and the interior `POINTS`."""
    binomial = scipy.stats.binom(n, POINTS[1:-1])
    return np.minimum(binomial.cdf(cumulative_counts), binomial.sf(cumulative_counts - 1)).min(
        axis=-1
    )


@functools.cache
def simultaneous_band(n: int, probability: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Compute a simultaneous confidence band for the `ecdf_difference` of uniform values.

    Following Säilynoja, Bürkner and Vehtari (2022), pointwise binomial limits are widened until
    they contain the required fraction of simulated ECDFs.

    Parameters
    ----------
    n : int
        The sample size.
    probability : float
        The coverage.

    Returns
    -------
    lower, upper : numpy.ndarray
    """
    rng = np.random.default_rng(0)
    # For each of 10,000 simulated samples, how many of its n values lie below each interior point
    cumulative_counts = rng.multinomial(n, np.diff(POINTS), size=10_000).cumsum(axis=1)[:, :-1]
    min_tails = _compute_min_tail_probability(cumulative_counts, n)
    # Many samples tie; the factor 1 - 1e-9 keeps those on the limit inside the band
    tail = np.quantile(min_tails, 1 - probability) * (1 - 1e-9)
    binomial = scipy.stats.binom(n, POINTS[1:-1])
    # At 0 and at 1 every ECDF equals the uniform CDF, so the band is padded with zeros
    lower, upper = (
        np.pad(limit / n - POINTS[1:-1], 1) for limit in (binomial.ppf(tail), binomial.isf(tail))
    )
    return lower, upper


def within_band(values: ArrayLike, probability: float = 0.95) -> bool:
    """Test whether the ECDF of ``values`` stays inside its `simultaneous_band`.

    Parameters
    ----------
    values : array_like
    probability : float
        The band's coverage.

    Returns
    -------
    bool
    """
    lower, upper = simultaneous_band(np.size(values), probability)
    difference = ecdf_difference(values)
    return bool(np.all((lower - 1e-12 <= difference) & (difference <= upper + 1e-12)))


def p_value(values: ArrayLike) -> float:
    """Compute a conservative p-value for the hypothesis that ``values`` are uniform.

    It is a Bonferroni bound over both tails at each of `POINTS`. Unlike the simulated band, it is
    valid at very small false positive rates.

    Parameters
    ----------
    values : array_like

    Returns
    -------
    float
    """
    cumulative_counts = np.searchsorted(np.sort(values), POINTS[1:-1], side="right")
    min_tail = _compute_min_tail_probability(cumulative_counts, np.size(values))
    return min(float(2 * len(cumulative_counts) * min_tail), 1)
