"""Turn the two data frames into the dictionaries that the Stan programs read."""

from typing import Any

import numpy as np
import polars as pl


def spindle_data(df: pl.DataFrame) -> dict[str, Any]:
    """Build the data for ``spindle.stan`` and its variants.

    Parameters
    ----------
    df : polars.DataFrame
        From `load_spindles`.

    Returns
    -------
    dict
    """
    return {
        "N": len(df),
        "d": df["Droplet Diameter (um)"].to_numpy(),
        "ell": df["Spindle Length (um)"].to_numpy(),
    }


def banana_data(df: pl.DataFrame, prior_phi_scale: float) -> dict[str, Any]:
    """Build the data for ``banana.stan``.

    Parameters
    ----------
    df : polars.DataFrame
    prior_phi_scale : float
        The scale of the half-normal prior on ``phi_rec``.

    Returns
    -------
    dict
    """
    return {
        "n": len(df),
        "n_slices": df["slice"].n_unique(),
        "amyloplasts": df["amyloplasts"].to_numpy(),
        "day": df["day"].to_numpy() - 1,  # days since day 1
        "slice": df["slice"].rank("dense").to_numpy(),  # A is 1, B is 2, ...
        "prior_phi_scale": prior_phi_scale,
    }


def hurdle_data(
    df: pl.DataFrame, *, dispersion_by_day: bool = True, sample_effects: bool = True
) -> dict[str, Any]:
    """Build the data for ``banana_hurdle.stan``.

    Parameters
    ----------
    df : polars.DataFrame
    dispersion_by_day, sample_effects : bool
        Whether each day has its own dispersion, and each sample its own random effects.

    Returns
    -------
    dict
    """
    return {
        "n": len(df),
        "n_slices": df["slice"].n_unique(),
        "n_days": df["day"].n_unique(),
        "amyloplasts": df["amyloplasts"].to_numpy(),
        "slice": df["slice"].rank("dense").to_numpy(),
        "visit": df["day"].rank("dense").to_numpy(),
        "day": df["day"].unique().sort().to_numpy() - 1,
        "dispersion_by_day": int(dispersion_by_day),
        "sample_effects": int(sample_effects),
    }


def daily_hurdle_data(df: pl.DataFrame, *, dispersion_by_day: bool = True) -> dict[str, Any]:
    """Build the data for ``banana_hurdle_days.stan``, which has no slice effects.

    Parameters
    ----------
    df : polars.DataFrame
    dispersion_by_day : bool
        Whether each day has its own dispersion.

    Returns
    -------
    dict
    """
    visit = df["day"].rank("dense").to_numpy()
    phi_index = visit if dispersion_by_day else np.ones_like(visit)
    return {
        "n": len(df),
        "n_days": df["day"].n_unique(),
        "n_dispersions": phi_index.max(),
        "amyloplasts": df["amyloplasts"].to_numpy(),
        "day": df["day"].to_numpy() - 1,
        "visit": visit,
        "which_phi": phi_index,
    }
