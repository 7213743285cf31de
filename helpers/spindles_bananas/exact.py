"""The spindle posterior computed on a grid, with no sampler involved."""

import numpy as np
import scipy.stats as st
import xarray as xr

from .curve import spindle_length


def grid_posterior(
    d: np.ndarray,
    ell: np.ndarray,
    log10_phi: np.ndarray,
    gamma: np.ndarray,
    sigma: np.ndarray,
) -> xr.DataArray:
    """Compute the posterior probability of each point of a grid.

    Parameters
    ----------
    d, ell : numpy.ndarray
        Droplet diameters and spindle lengths (µm).
    log10_phi, gamma, sigma : numpy.ndarray
        The grid's axes, each evenly spaced.

    Returns
    -------
    xarray.DataArray
    """
    # Sums of squared residuals, with a row for each phi and a column for each gamma
    sum_squares = np.empty((len(log10_phi), len(gamma)))
    for row, phi in enumerate(10**log10_phi):
        residuals = ell - spindle_length(d, phi, gamma[:, None])
        sum_squares[row] = (residuals**2).sum(axis=1)
    # From here on there are three axes: phi, gamma and sigma. `None` adds one.
    log_likelihood = -len(d) * np.log(sigma) - sum_squares[:, :, None] / (2 * sigma**2)
    log_prior = (
        st.norm.logpdf(log10_phi, 1.5, 0.75)[:, None, None]
        + st.beta.logpdf(gamma, 1.1, 1.1)[:, None]
        + st.halfnorm.logpdf(sigma, scale=10)
    )
    log_posterior = log_likelihood + log_prior
    weight = np.exp(log_posterior - log_posterior.max())
    axes = {"log10_phi": log10_phi, "gamma_": gamma, "sigma": sigma}
    return xr.DataArray(weight / weight.sum(), coords=axes)


def prior_axes() -> list[np.ndarray]:
    """Build axes for log10 φ, γ and σ that each span nearly all of its prior.

    Returns
    -------
    list of numpy.ndarray
    """
    return [np.linspace(-1.5, 4.5, 241), np.linspace(0.005, 0.995, 100), np.linspace(0.1, 40, 134)]


def closer_axes(grid: xr.DataArray, points: int = 81) -> list[np.ndarray]:
    """Build axes that span, plus one step, all points above 10⁻¹² of the maximum probability.

    Parameters
    ----------
    grid : xarray.DataArray
        From `grid_posterior`.
    points : int
        The length of each new axis.

    Returns
    -------
    list of numpy.ndarray
    """
    axes = []
    support = np.nonzero(grid.values > 1e-12 * grid.values.max())
    for name, indices in zip(grid.dims, support, strict=True):
        bounds = grid[name].values.take([indices.min() - 1, indices.max() + 1], mode="clip")
        axes.append(np.linspace(bounds[0], bounds[1], points))
    return axes
