"""The negative binomial and hurdle distributions, in NumPy and SciPy.

As in Stan, a negative binomial has a mean ``mu`` and a shape ``phi``, and its variance is
``mu + mu**2 / phi``.
"""

import numpy as np
import scipy.special
from numpy.typing import ArrayLike

# NumPy refuses a Poisson rate near 2⁶³, which an extreme prior draw can reach
LARGEST_RATE = 1e15


def negative_binomial_logpmf(y: ArrayLike, mu: ArrayLike, phi: ArrayLike) -> np.ndarray:
    """Compute the negative binomial log probability of the count ``y``.

    Parameters
    ----------
    y, mu, phi : array_like

    Returns
    -------
    numpy.ndarray
    """
    y, mu, phi = np.asarray(y), np.asarray(mu), np.asarray(phi)
    # The coefficient Γ(y + phi) / (Γ(phi) y!) is 1 / (y B(y, phi)), or 1 if y is 0. SciPy's form
    # suffers cancellation between log gammas when phi is large, as for near-Poisson counts.
    positive_y = np.maximum(y, 1)
    log_coefficient = np.where(
        y > 0, -np.log(positive_y) - scipy.special.betaln(positive_y, phi), 0
    )
    return log_coefficient - y * np.log1p(phi / mu) - phi * np.log1p(mu / phi)


def chance_of_nonzero(mu: ArrayLike, phi: ArrayLike) -> np.ndarray:
    """Compute the probability that a negative binomial count is positive.

    Parameters
    ----------
    mu, phi : array_like

    Returns
    -------
    numpy.ndarray
    """
    # 1 - (1 + mu / phi) ** -phi, numerically stable for small mu and large phi
    return -np.expm1(-np.multiply(phi, np.log1p(np.divide(mu, phi))))


def mean_when_nonzero(mu: ArrayLike, phi: ArrayLike) -> np.ndarray:
    """Compute the mean of the zero-truncated negative binomial, which exceeds ``mu``.

    Parameters
    ----------
    mu, phi : array_like

    Returns
    -------
    numpy.ndarray
    """
    return mu / chance_of_nonzero(mu, phi)


def hurdle_logpmf(y: ArrayLike, p_empty: ArrayLike, mu: ArrayLike, phi: ArrayLike) -> np.ndarray:
    """Compute the hurdle log probability of the count ``y``.

    Parameters
    ----------
    y, p_empty, mu, phi : array_like
        Zero has probability ``p_empty``; other counts are zero-truncated negative binomial.

    Returns
    -------
    numpy.ndarray
    """
    with np.errstate(divide="ignore"):
        log_weight = np.log1p(np.negative(p_empty)) - np.log(chance_of_nonzero(mu, phi))
        return np.where(
            np.equal(y, 0), np.log(p_empty), log_weight + negative_binomial_logpmf(y, mu, phi)
        )


def simulate_negative_binomial(
    mu: ArrayLike, phi: ArrayLike, rng: np.random.Generator
) -> np.ndarray:
    """Draw negative binomial counts, as a gamma mixture of Poissons.

    Parameters
    ----------
    mu, phi : array_like
    rng : numpy.random.Generator

    Returns
    -------
    numpy.ndarray
    """
    return rng.poisson(np.minimum(rng.gamma(np.asarray(phi), np.divide(mu, phi)), LARGEST_RATE))


def simulate_hurdle(
    p_empty: ArrayLike, mu: ArrayLike, phi: ArrayLike, rng: np.random.Generator
) -> np.ndarray:
    """Draw hurdle counts without rejection sampling, so in a time independent of ``mu``.

    Parameters
    ----------
    p_empty, mu, phi : array_like
        As for `hurdle_logpmf`.
    rng : numpy.random.Generator

    Returns
    -------
    numpy.ndarray
    """
    p_empty, mu, phi = np.broadcast_arrays(p_empty, mu, phi)
    # A count is the number of events of a gamma-mixed Poisson process between times 0 and 1. The
    # first event's time t has the CDF chance_of_nonzero(mu * t, phi); invert it, given t <= 1.
    cdf = rng.random(mu.shape) * chance_of_nonzero(mu, phi)
    first_time = np.minimum(phi / mu * np.expm1(-np.log1p(-cdf) / phi), 1)
    # The conjugate update of the rate's gamma distribution, given that first event
    rate = rng.gamma(phi + 1, 1 / (phi / mu + first_time))
    counts = 1 + rng.poisson(np.minimum(rate * (1 - first_time), LARGEST_RATE))
    return np.where(rng.random(mu.shape) < p_empty, 0, counts)
