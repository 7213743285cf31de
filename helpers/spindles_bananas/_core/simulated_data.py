"""Seeded simulations with the schemas of the real data sets, for when those are unavailable."""

import numpy as np
import polars as pl


def simulate_spindles() -> pl.DataFrame:
    """Simulate 670 spindles around the conserved-tubulin curve, with γ = 0.87 and φ = 38 µm."""
    rng = np.random.default_rng(1)
    diameter = np.sort(25 + rng.lognormal(np.log(31), 0.55, 670)).round(1)
    mean_length = 0.87 * diameter / np.cbrt(1 + (0.87 * diameter / 38) ** 3)
    length = mean_length * rng.normal(1, 0.11, diameter.size)
    width = length * rng.lognormal(np.log(0.4), 0.2, diameter.size)
    return pl.DataFrame(
        {
            "Droplet Diameter (um)": diameter,
            "Droplet Volume (uL)": np.pi * diameter**3 / 6 * 1e-9,
            "Spindle Length (um)": length.round(1),
            "Spindle Width (um)": width.round(1),
            "Spindle Area (um2)": (length * width / 2).round(1),
        }
    )


def simulate_banana() -> pl.DataFrame:
    """Simulate 337 cells on three days: a hurdle negative binomial with five slice effects."""
    rng = np.random.default_rng(2)
    slices = np.array(list("ABCDE"))
    slice_effects = rng.lognormal(0, 0.25, slices.size)
    frames = []
    for day, cell_count, p_empty, mean, phi in [
        (1, 74, 0, 17, 30),
        (5, 95, 0.33, 7, 1.5),
        (9, 168, 0.7, 4, 1),
    ]:
        slice_index = np.sort(np.arange(cell_count) % slices.size)
        counts = _simulate_positive_counts(mean * slice_effects[slice_index], phi, rng)
        counts[rng.random(cell_count) < p_empty] = 0
        columns = {"slice": slices[slice_index], "day": [day] * cell_count, "amyloplasts": counts}
        frames.append(pl.DataFrame(columns))
    return pl.concat(frames)


def _simulate_positive_counts(mu: np.ndarray, phi: float, rng: np.random.Generator) -> np.ndarray:
    """Draw zero-truncated negative binomial counts, as derived in `counts.simulate_hurdle`."""
    quantile = rng.random(mu.size) * (1 - (1 + mu / phi) ** -phi)
    first_event_time = phi / mu * ((1 - quantile) ** (-1 / phi) - 1)
    rate = rng.gamma(phi + 1, 1 / (phi / mu + first_event_time))
    return 1 + rng.poisson(rate * (1 - first_event_time))
