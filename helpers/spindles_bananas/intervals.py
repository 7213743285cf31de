"""Summarize posterior draws of a mean as a fitted value and an interval."""

import numpy as np
import polars as pl
import xarray as xr

from .replicates import stacked


def sample_grid(df: pl.DataFrame) -> pl.DataFrame:
    """List the combinations of ``slice`` and ``day``, sorted by slice.

    Parameters
    ----------
    df : polars.DataFrame
        The banana data.

    Returns
    -------
    polars.DataFrame
    """
    return df.select("slice", "day").unique().sort("slice", "day")


def from_log_means(log_mean: np.ndarray, grid: pl.DataFrame) -> pl.DataFrame:
    """Add the columns ``fit``, ``lower`` and ``upper`` to a grid.

    Parameters
    ----------
    log_mean : numpy.ndarray
        Draws, with a column for each row of ``grid``.
    grid : polars.DataFrame

    Returns
    -------
    polars.DataFrame
    """
    lower, upper = np.exp(np.quantile(log_mean, [0.025, 0.975], axis=0))
    return grid.with_columns(fit=np.exp(log_mean.mean(axis=0)), lower=lower, upper=upper)


def negative_binomial_means(idata: xr.DataTree, grid: pl.DataFrame) -> pl.DataFrame:
    """Add fitted means and 95% credible intervals to a grid of slices and days.

    Parameters
    ----------
    idata : xarray.DataTree
        A fit of ``banana.stan``.
    grid : polars.DataFrame

    Returns
    -------
    polars.DataFrame
    """
    slice_index = grid["slice"].rank("dense").to_numpy() - 1  # A is 0, B is 1, ...
    initial = stacked(idata.posterior["initial_amyloplasts"])[:, slice_index]
    decline = stacked(idata.posterior["decline"])[:, slice_index]
    return from_log_means(initial + (grid["day"].to_numpy() - 1) * decline, grid)
