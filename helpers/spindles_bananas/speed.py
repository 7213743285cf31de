"""Measure a sampler's effective sample size and CPU time."""

import resource
from collections.abc import Sequence
from typing import Any

import arviz as az
import cmdstanpy
import numpy as np
import xarray as xr

from ._core.paths import stan_file
from ._core.stan import model_from_text

#: Sampler settings for a posterior that offsets and multipliers have made nearly standard normal:
#: a unit metric, a short warm-up and a large step size. On any other, transitions may diverge.
QUICK: dict[str, Any] = {"metric": "unit_e", "iter_warmup": 100, "adapt_delta": 0.6}


def cpu_seconds() -> float:
    """Get the CPU time used so far by finished subprocesses (not on Windows).

    Returns
    -------
    float
    """
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def smallest_ess(idata: xr.DataTree, var_names: Sequence[str]) -> float:
    """Compute the minimum bulk or tail effective sample size over ``var_names``.

    Parameters
    ----------
    idata : xarray.DataTree
    var_names : sequence of str

    Returns
    -------
    float
    """
    bulk = az.ess(idata, var_names=list(var_names))
    tail = az.ess(idata, var_names=list(var_names), method="tail", prob=(0.05, 0.95))
    return min(float(ess[name].min()) for ess in (bulk, tail) for name in var_names)


def timed_fit(
    model: cmdstanpy.CmdStanModel, data: dict[str, Any], seed: int, **options: Any
) -> tuple[xr.DataTree, float]:
    """Sample four chains, and measure their CPU time, warm-up included.

    Parameters
    ----------
    model : cmdstanpy.CmdStanModel
    data, seed, **options
        Passed to ``model.sample``.

    Returns
    -------
    idata : xarray.DataTree
    seconds : float
    """
    before = cpu_seconds()
    fit = model.sample(data=data, chains=4, seed=seed, show_progress=False, **options)
    seconds = cpu_seconds() - before
    return az.from_cmdstanpy(fit), seconds


def without_generated_quantities(program: str) -> str:
    """Read a program's source code, up to its generated quantities.

    Parameters
    ----------
    program : str
        As for `stan_model`.

    Returns
    -------
    str
    """
    return stan_file(program).read_text("utf-8").partition("generated quantities {")[0]


def sampling_only(program: str) -> cmdstanpy.CmdStanModel:
    """Compile a program without its generated quantities, to time the sampler alone.

    Parameters
    ----------
    program : str
        As for `stan_model`.

    Returns
    -------
    cmdstanpy.CmdStanModel
    """
    return model_from_text(without_generated_quantities(program), stan_file(program).stem)


def largest_shift(first: xr.DataTree, second: xr.DataTree, var_names: Sequence[str]) -> float:
    """Compute the largest difference between two fits' posterior means or sds.

    Parameters
    ----------
    first, second : xarray.DataTree
    var_names : sequence of str

    Returns
    -------
    float
        In Monte Carlo standard errors.
    """
    z_scores = []
    for name in var_names:
        for method, summarize in [("mean", xr.DataArray.mean), ("sd", xr.DataArray.std)]:
            a, b = (summarize(fit.posterior[name], ["chain", "draw"]) for fit in (first, second))
            errors = [
                az.mcse(fit, var_names=[name], method=method)[name] for fit in (first, second)
            ]
            # The errors of two independent runs add in quadrature
            z_scores.append(float((abs(a - b) / np.hypot(*errors)).max()))
    return max(z_scores)
