"""The program with a free exponent, against SciPy and against a grid, on simulated data."""

import functools

import arviz as az
import numpy as np
import pytest
import scipy.stats as st
from support import assert_same_density, assert_uniform

import spindles_bananas as sb
from spindles_bananas._core import simulated_data
from spindles_bananas.answers.shapes import compute_grid_posterior
from spindles_bananas.curve import spindle_length
from spindles_bananas.stan_data import spindle_data

DATA = spindle_data(simulated_data.simulate_spindles())
PARAMETERS = ["ell_50", "s", "n", "sigma"]


def build_length_distribution(phi, gamma, n, sigma):
    """Use the chapter's first parameterization, which shares no formula with the program."""
    mu = ((gamma * DATA["d"]) ** -n + phi**-n) ** (-1 / n)
    return st.norm(mu, sigma * mu)


@functools.cache
def fit_model(fixed_n):
    model = sb.stan_model("spindle_shapes.stan")
    options = {"chains": 2, "iter_warmup": 500, "sig_figs": 12, "show_progress": False}
    return model.sample(DATA | {"fixed_n": fixed_n}, seed=1, **options)


@pytest.mark.parametrize("fixed_n", [0, 1, 3])
def test_density(fixed_n):
    rng = np.random.default_rng(1)
    points = []
    for phi, gamma, free_n, sigma in rng.uniform([25, 0.5, 0.3, 0.05], [50, 2, 6, 0.4], (6, 4)):
        n = fixed_n or free_n
        ell_50 = ((50 * gamma) ** -n + phi**-n) ** (-1 / n)
        point = {"ell_50": ell_50, "s": (ell_50 / (50 * gamma)) ** n, "free_n": free_n}
        points.append(point | {"sigma": sigma, "phi": phi, "gamma_": gamma, "n": n})

    def compute_log_density(point):
        prior = st.gamma.logpdf([point["free_n"], point["sigma"]], 2, scale=[2, 0.1]).sum()
        return (
            prior
            + build_length_distribution(point["phi"], point["gamma_"], point["n"], point["sigma"])
            .logpdf(DATA["ell"])
            .sum()
        )

    model = sb.stan_model("spindle_shapes.stan")
    assert_same_density(model, DATA | {"fixed_n": fixed_n}, points, compute_log_density)


@pytest.mark.parametrize("fixed_n", [0, 3])
def test_generated_quantities(fixed_n):
    draws = {name: values[::20] for name, values in fit_model(fixed_n).stan_variables().items()}
    phi, gamma, n, sigma = (draws[name][:, None] for name in ("phi", "gamma_", "n", "sigma"))
    expected = build_length_distribution(phi, gamma, n, sigma)
    np.testing.assert_allclose(draws["log_lik"], expected.logpdf(DATA["ell"]), rtol=1e-7)
    assert_uniform(expected.cdf(draws["y_rep"]))
    if fixed_n:
        np.testing.assert_allclose(expected.mean(), spindle_length(DATA["d"], phi, gamma))


@pytest.mark.parametrize("fixed_n", [0, 3])
def test_the_draws_agree_with_a_grid(fixed_n):
    grid = compute_grid_posterior(DATA["d"], DATA["ell"], fixed_n)
    posterior = az.from_cmdstanpy(fit_model(fixed_n)).posterior
    for name in [name for name in PARAMETERS if grid[name].size > 1]:
        marginal = grid.sum([other for other in PARAMETERS if other != name])
        assert marginal[[0, -1]].max() < 1e-3, "the grid truncates the posterior"
        exact, draws = grid[name].weighted(marginal), posterior[name].values
        assert abs(draws.mean() - exact.mean()) < 4.5 * az.mcse(draws, method="mean")
        assert abs(draws.std() - exact.std()) < 4.5 * az.mcse(draws, method="sd")
