"""Posterior predictive checks: compare observed counts with replicated data sets."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

# Each takes one data set, or an array with one in each row
STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "n_zeros": lambda y: np.sum(y == 0, axis=-1),
    "max": lambda y: np.max(y, axis=-1),
    "variance": lambda y: np.var(y, axis=-1, ddof=1),
}


def stacked(draws: xr.DataArray) -> np.ndarray:
    """Concatenate a variable's chains.

    Parameters
    ----------
    draws : xarray.DataArray
        With ``chain`` and ``draw`` as its first dimensions.

    Returns
    -------
    numpy.ndarray
        A row for each draw.
    """
    return draws.values.reshape(-1, *draws.shape[2:])


def discrepancies(y: ArrayLike) -> dict[str, np.ndarray]:
    """Compute the test statistics ``n_zeros``, ``max`` and ``variance``.

    Parameters
    ----------
    y : array_like
        One data set, or one in each row.

    Returns
    -------
    dict of numpy.ndarray
    """
    return {name: statistic(np.asarray(y)) for name, statistic in STATISTICS.items()}


def tail_probability(replicated: ArrayLike, observed: ArrayLike) -> float:
    """Compute a posterior predictive p-value, counting each tie as a half.

    Parameters
    ----------
    replicated, observed : array_like
        A statistic's value in each replicate, and in the data.

    Returns
    -------
    float
        The fraction of ``replicated`` that exceeds ``observed``.
    """
    excess = np.subtract(replicated, observed)
    if np.isnan(excess).any():
        raise ValueError("replicated or observed contains NaN, so they cannot be compared.")
    # Equal variances can differ in their last digits, if summed in another order
    tied = np.isclose(replicated, observed, rtol=1e-12, atol=0)
    return float(np.mean(np.where(tied, 0.5, excess > 0)))


def tail_probabilities(y_rep: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Compute the `tail_probability` of each of the three `discrepancies`.

    Parameters
    ----------
    y_rep, y : array_like
        The replicates, one in each row, and the data.

    Returns
    -------
    dict of float
    """
    observed = discrepancies(y)
    return {
        name: tail_probability(values, observed[name])
        for name, values in discrepancies(y_rep).items()
    }
