"""Prior predictive simulation of the book's models, independent of their Stan programs."""

from typing import Any

import numpy as np
import polars as pl

from .counts import simulate_hurdle
from .curve import spindle_length
from .stan_data import hurdle_data

Simulation = tuple[dict[str, Any], dict[str, Any]]


def simulate_spindles(design: dict[str, Any], rng: np.random.Generator) -> Simulation:
    """Draw parameters from the prior, and then a length for each droplet.

    Parameters
    ----------
    design : dict
        Stan's data, with the diameters ``d``.
    rng : numpy.random.Generator

    Returns
    -------
    truth, data : dict
        The parameters, and ``design`` with the simulated lengths.
    """
    truth = {
        "log10_phi": rng.normal(1.5, 0.75),
        "gamma_": rng.beta(1.1, 1.1),
        "sigma": abs(rng.normal(0, 10)),
    }
    mu = spindle_length(design["d"], 10 ** truth["log10_phi"], truth["gamma_"])
    return truth, design | {"ell": rng.normal(mu, truth["sigma"])}


def simulate_banana(design: dict[str, Any], rng: np.random.Generator) -> Simulation:
    """Draw parameters from the full hurdle model's prior, and then each cell's count.

    Parameters
    ----------
    design : dict
        Stan's data, as from `banana_design`.
    rng : numpy.random.Generator

    Returns
    -------
    truth, data : dict
        The parameters, and ``design`` with the simulated counts.
    """
    n_slices, n_days = design["n_slices"], design["n_days"]
    truth: dict[str, Any] = {
        "initial": rng.normal(np.log(15), 1),
        "decline": rng.normal(0, 0.25),
        "logit_empty_day": rng.normal(0, 2.5, n_days),
        "phi_rec": abs(rng.normal(0, 1, n_days)),
        "sd_slice": abs(rng.normal(0, 0.5)),
        "sd_sample": abs(rng.normal(0, 0.5)),
        "sd_empty": abs(rng.normal(0, 1)),
    }
    log_mu = (
        truth["initial"]
        + truth["decline"] * design["day"]
        + rng.normal(0, truth["sd_slice"], (n_slices, 1))
        + rng.normal(0, truth["sd_sample"], (n_slices, n_days))
    )
    logit_empty = rng.normal(truth["logit_empty_day"], truth["sd_empty"], (n_slices, n_days))

    # Each cell's row and column in those slices × days arrays; Stan's indices start at 1
    row, column = design["slice"] - 1, design["visit"] - 1
    p_empty = 1 / (1 + np.exp(-logit_empty[row, column]))
    phi = truth["phi_rec"][column] ** -2
    counts = simulate_hurdle(p_empty, np.exp(log_mu[row, column]), phi, rng)
    return truth, design | {"amyloplasts": counts}


def spindle_design() -> dict[str, Any]:
    """Build Stan's data for three droplets at each of twenty diameters from 20 to 200 µm.

    Returns
    -------
    dict
    """
    return {"N": 60, "d": np.repeat(np.geomspace(20, 200, 20).round(), 3)}


def banana_design() -> dict[str, Any]:
    """Build Stan's data for eight cells from each of five slices on each of three days.

    Returns
    -------
    dict
    """
    cells = pl.DataFrame(
        [(slice_name, day, 0) for slice_name in "ABCDE" for day in (1, 5, 9) for _ in range(8)],
        schema=["slice", "day", "amyloplasts"],
        orient="row",
    )
    return hurdle_data(cells)
