"""Fitted values and simulations from statsmodels' linear and Poisson regressions."""

from typing import Any

import numpy as np
import polars as pl


def coefficient_table(fit: Any) -> pl.DataFrame:
    """Tabulate a regression's terms, estimates and standard errors.

    Parameters
    ----------
    fit
        The result of statsmodels' ``fit()``.

    Returns
    -------
    polars.DataFrame
    """
    columns = {"estimate": fit.params.to_numpy(), "standard error": fit.bse.to_numpy()}
    return pl.DataFrame({"term": list(fit.params.index), **columns})


def fitted_means(fit: Any, grid: pl.DataFrame) -> pl.DataFrame:
    """Compute a regression's means and their 95% confidence intervals.

    Parameters
    ----------
    fit
        The result of statsmodels' ``fit()``.
    grid : polars.DataFrame
        Values of the predictors.

    Returns
    -------
    polars.DataFrame
        ``grid``, with the columns ``fit``, ``lower`` and ``upper``.
    """
    prediction = fit.get_prediction(grid.to_pandas())
    lower, upper = prediction.conf_int(alpha=0.05).T
    return grid.with_columns(fit=np.asarray(prediction.predicted_mean), lower=lower, upper=upper)


def simulate_linear(fit: Any, n_sets: int, rng: np.random.Generator) -> np.ndarray:
    """Simulate data sets from a linear model, drawing new parameters for each.

    Parameters
    ----------
    fit
        The result of statsmodels' ``fit()``.
    n_sets : int
    rng : numpy.random.Generator

    Returns
    -------
    numpy.ndarray
        A row for each data set.
    """
    sigma_hat = np.sqrt(fit.scale)
    sigma = sigma_hat * np.sqrt(fit.df_resid / rng.chisquare(fit.df_resid, size=(n_sets, 1)))

    # The coefficients are less certain in the data sets that drew a larger sigma
    errors = rng.multivariate_normal(0 * fit.params, fit.cov_params(), n_sets, method="cholesky")
    coefficients = fit.params.to_numpy() + errors * sigma / sigma_hat

    return rng.normal(coefficients @ fit.model.exog.T, sigma)


def simulate_poisson(fit: Any, n_sets: int, rng: np.random.Generator) -> np.ndarray:
    """Simulate data sets from a Poisson regression, drawing new coefficients for each.

    Parameters
    ----------
    fit
        The result of statsmodels' ``fit()``.
    n_sets : int
    rng : numpy.random.Generator

    Returns
    -------
    numpy.ndarray
        A row for each data set.
    """
    coefficients = rng.multivariate_normal(fit.params, fit.cov_params(), n_sets, method="cholesky")
    return rng.poisson(np.exp(coefficients @ fit.model.exog.T))
