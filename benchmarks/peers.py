"""Other samplers: nutpie, on the two published models in PyMC, and stanli, on our own programs.

Each is timed as CmdStan is, from the start of warm-up to the last draw. Converting the draws to
ArviZ's format is not timed.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import stanli
import xarray as xr

from spindles_bananas import speed
from spindles_bananas._core.paths import ROOT

from .measure import Sampler


def build_spindle_model(data: dict[str, Any], grouped: bool) -> pm.Model:
    """Build the conserved-tubulin model."""
    d, ell = data["d"], data["ell"]
    with pm.Model() as model:
        phi = pm.Deterministic("phi", 10 ** pm.Normal("log10_phi", 1.5, 0.75))
        gamma = pm.Beta("gamma_", 1.1, 1.1)
        sigma = pm.HalfNormal("sigma", 10)
        if grouped:
            d, group_index, group_size = np.unique(d, return_inverse=True, return_counts=True)
            mean = np.bincount(group_index, ell) / group_size
            # In PyTensor this form of the curve is quicker than the power that our Stan uses
            mu = phi * pt.exp(-pt.log1p((phi / gamma) ** 3 * d**-3) / 3)
            sum_squares = np.sum((ell - mean[group_index]) ** 2) + pt.sum(
                group_size * (mean - mu) ** 2
            )
            pm.Potential("ell", -len(ell) * pt.log(sigma) - sum_squares / (2 * sigma**2))
        else:
            pm.Normal(
                "ell", gamma * d / (1 + (gamma * d / phi) ** 3) ** (1 / 3), sigma, observed=ell
            )
    return model


def build_banana_model(data: dict[str, Any], grouped: bool) -> pm.Model:
    """Build the negative binomial model."""
    slice_index, day, y = data["slice"].astype(int) - 1, data["day"], data["amyloplasts"]
    with pm.Model() as model:
        initial = pm.Flat("initial_amyloplasts", shape=data["n_slices"])
        decline = pm.Flat("decline", shape=data["n_slices"])
        phi = pm.HalfNormal("phi_rec", data["prior_phi_scale"]) ** -2
        if grouped:
            (slice_index, day), group_index, group_size = np.unique(
                [slice_index, day], axis=1, return_inverse=True, return_counts=True
            )
            total = np.bincount(group_index, y)
            counts, frequency = np.unique(y, return_counts=True)
            # It shared an array with the days, which may be fractions
            slice_index = slice_index.astype(int)
            log_odds = initial[slice_index] + day * decline[slice_index] - pt.log(phi)
            count_term = pt.sum(frequency * pt.gammaln(counts + phi)) - len(y) * pt.gammaln(phi)
            pm.Potential(
                "y",
                count_term
                + pt.sum(total * log_odds - (total + group_size * phi) * pt.softplus(log_odds)),
            )
        else:
            pm.NegativeBinomial(
                "y",
                mu=pt.exp(initial[slice_index] + day * decline[slice_index]),
                alpha=phi,
                observed=y,
            )
    return model


MODEL_BUILDERS = {"spindle": build_spindle_model, "banana": build_banana_model}


def make_nutpie_sampler(model: pm.Model) -> Callable[..., tuple[xr.DataTree, float]]:
    """Compile a model, and return a `Sampler` that also takes nutpie's settings."""
    compiled = nutpie.compile_pymc_model(model)
    sample = partial(nutpie.sample, compiled, chains=4, draws=1000, progress_bar=False)

    def run_sampler(seed: int, **options: Any) -> tuple[xr.DataTree, float]:
        # The same seed gives the same chains, so the second run times the draws of the first
        idata = sample(seed=seed, **options)
        start_time = time.process_time()
        sample(seed=seed, return_raw_trace=True, **options)
        return idata, time.process_time() - start_time

    return run_sampler


def make_stanli_sampler(program: str, data: dict[str, Any]) -> Sampler | None:
    """Load ``program`` with stanli's defaults; on failure, print the error and return None."""
    try:
        model = stanli.Model(
            stan_code=speed.without_generated_quantities(program),
            data=data,
            include_paths=[ROOT / "stan"],
        )
    except RuntimeError as error:
        print(f"{program} does not run: {error}")
        return None

    def run_sampler(seed: int) -> tuple[xr.DataTree, float]:
        start_time = time.process_time()
        fit = model.sample(chains=4, seed=seed, refresh=0)
        seconds = time.process_time() - start_time
        columns = dict(
            zip(stanli.SAMPLER_COLUMNS, fit.sampler_stats.transpose(2, 0, 1), strict=True)
        )
        column_names = {"diverging": "divergent__", "n_steps": "n_leapfrog__", "energy": "energy__"}
        groups = {
            "posterior": {name: fit.draws(name) for name in fit.variables},
            "sample_stats": {name: columns[column] for name, column in column_names.items()},
        }
        return az.from_dict(groups), seconds

    return run_sampler
