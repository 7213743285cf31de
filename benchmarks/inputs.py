"""The programs that are compared, and simulated data of other shapes and sizes than the book's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from spindles_bananas.counts import simulate_hurdle
from spindles_bananas.curve import spindle_length
from spindles_bananas.priors import Simulation

#: The plain program, the fast one, and the parameters whose ESS is measured.
PROGRAMS = {
    "spindle": ("spindle_vectorized.stan", "spindle_fast.stan", ["phi", "gamma_", "sigma"]),
    "banana": ("banana.stan", "banana_fast.stan", ["initial_amyloplasts", "decline", "phi_rec"]),
    "hurdle": (
        "banana_hurdle.stan",
        "banana_hurdle_fast.stan",
        ["initial", "decline", "logit_empty_day", "phi_rec", "sd_slice", "sd_sample", "sd_empty"],
    ),
}


def simulate_spindle_table(
    row_count: int = 670, min_diameter: float = 15, max_diameter: float = 300, decimals: int = 1
) -> pl.DataFrame:
    """Simulate spindles with γ = 0.6, φ = 55 µm and σ = 5 µm."""
    rng = np.random.default_rng(1)
    d = np.exp(rng.uniform(np.log(min_diameter), np.log(max_diameter), row_count)).round(decimals)
    ell = rng.normal(spindle_length(d, 55, 0.6), 5)
    return pl.DataFrame({"Droplet Diameter (um)": d, "Spindle Length (um)": ell})


def simulate_banana_table(
    row_count: int = 337,
    slice_count: int = 4,
    mean: float = 12,
    day_count: int = 4,
    phi: float = 3,
    p_empty: float = 0.2,
) -> pl.DataFrame:
    """Simulate hurdle counts that decline by 15% a day, on ``day_count`` days from 1 to 10."""
    rng = np.random.default_rng(1)
    slice_index = np.arange(row_count) % slice_count
    day = np.linspace(1, 10, day_count)[np.arange(row_count) * day_count // row_count]
    mu = mean * rng.lognormal(0, 0.3, slice_count)[slice_index] * 0.85 ** (day - 1)
    return pl.DataFrame(
        {"slice": slice_index, "day": day, "amyloplasts": simulate_hurdle(p_empty, mu, phi, rng)}
    )


SPINDLES: dict[str, Callable[[], pl.DataFrame]] = {
    "other parameters": simulate_spindle_table,
    "no ties": partial(simulate_spindle_table, decimals=12),
    "large droplets only": partial(simulate_spindle_table, 100, min_diameter=200),
    "small droplets only": partial(simulate_spindle_table, 100, max_diameter=40),
    "10× rows": partial(simulate_spindle_table, 6_700),
    "100× rows": partial(simulate_spindle_table, 67_000),
}
BANANAS: dict[str, Callable[[], pl.DataFrame]] = {
    "other parameters": simulate_banana_table,
    "one slice": partial(simulate_banana_table, 80, slice_count=1),
    "no ties": partial(simulate_banana_table, 120, day_count=120),
    "counts in the thousands": partial(simulate_banana_table, mean=8000, p_empty=0.01),
    "nearly Poisson": partial(simulate_banana_table, mean=40, phi=1e6, p_empty=0),
    "10× rows": partial(simulate_banana_table, 3_370),
    "100× rows": partial(simulate_banana_table, 33_700),
}

#: The published banana model's flat priors are improper, so its calibration adds these.
BANANA_PRIORS = "initial_amyloplasts ~ normal(3, 1); decline ~ normal(-0.1, 0.1);"


def simulate_negative_binomial(design: dict[str, Any], rng: np.random.Generator) -> Simulation:
    """Draw the published banana's parameters, given `BANANA_PRIORS`, and then its counts."""
    initial = rng.normal(3, 1, design["n_slices"])
    decline = rng.normal(-0.1, 0.1, design["n_slices"])
    phi_rec = abs(rng.normal(0, design["prior_phi_scale"]))
    slice_index, phi = design["slice"] - 1, phi_rec**-2
    mu = np.exp(initial[slice_index] + design["day"] * decline[slice_index])
    truth = {"initial_amyloplasts": initial, "decline": decline, "phi_rec": phi_rec}
    return truth, design | {"amyloplasts": rng.negative_binomial(phi, phi / (phi + mu))}
