"""Compare fitted models by leave-one-out cross-validation."""

import dataclasses
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import scipy.special
import xarray as xr

from .thresholds import THRESHOLDS

if TYPE_CHECKING:
    import arviz_stats

    from .fitting import Fit

_WARNINGS_LOCK = threading.Lock()  # all threads share the warning filters
_MIN_SMOOTHED_SD = 0.3
_MAX_SMOOTHED_ROWS = 50
_BOOTSTRAP_COUNT = 1000


def compute_loo(log_lik: np.ndarray) -> "arviz_stats.ELPDData":
    """Give ``az.loo`` of an array with a row for each draw, quickly however long the file.

    A row whose log likelihood hardly varies has even importance weights, which need no Pareto
    smoothing; its k is given as zero. At most the 50 that vary most are smoothed.
    """
    import arviz_base
    import arviz_stats

    row_count, log_lik = log_lik.shape[1], np.fmax(log_lik, -1e100)
    sd = log_lik.std(axis=0)
    largest = np.sort(sd)[::-1][:_MAX_SMOOTHED_ROWS]
    is_smoothed = sd >= np.clip(_MIN_SMOOTHED_SD, largest[-1], largest[1])
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):  # Pareto k is reported anyway
        groups = {"log_likelihood": {"y": log_lik[None, :, is_smoothed]}}
        smoothed = arviz_stats.loo(arviz_base.from_dict(groups), pointwise=True, reff=1)
    elpd = -compute_log_mean_exp(-log_lik)
    pareto_k = np.zeros(row_count)
    # Smoothing fails where one draw has all the weight, as when a residual is a thousand sds
    has_failed = np.isnan(smoothed.elpd_i.values)
    elpd[is_smoothed] = np.where(has_failed, elpd[is_smoothed], smoothed.elpd_i.values)
    pareto_k[is_smoothed] = np.where(has_failed, np.inf, smoothed.pareto_k.values)
    in_sample = compute_log_mean_exp(log_lik)
    return dataclasses.replace(
        smoothed,
        elpd=elpd.sum(),
        se=np.sqrt(row_count * elpd.var(ddof=1)),
        p=(in_sample - elpd).sum(),
        n_data_points=row_count,
        elpd_i=xr.DataArray(elpd, dims="row"),
        pareto_k=xr.DataArray(pareto_k, dims="row"),
        log_weights=None,
    )


def compute_log_mean_exp(values: np.ndarray) -> np.ndarray:
    """Give the log of the mean of each column's exponentials."""
    largest = values.max(axis=0)
    return largest + np.log(np.exp(values - largest).mean(axis=0))


def compute_reliable_elpds(fits: Sequence["Fit"]) -> np.ndarray:
    """Give each row's elpd under each fit, with an array row for each fit.

    Where Pareto k is high the estimate is too favourable, so the fit gets the lowest that any has.
    """
    elpds = np.array([fit.loo.elpd_i.values for fit in fits])
    is_unreliable = np.array([fit.loo.pareto_k.values for fit in fits]) > THRESHOLDS.max_pareto_k
    # Rows that every fit finds hard are compared as they are
    return np.where(is_unreliable & ~is_unreliable.all(axis=0), elpds.min(axis=0), elpds)


def compare_elpds(fits: Sequence["Fit"]) -> tuple[np.ndarray, np.ndarray]:
    """Give each fit's elpd less the highest, and the standard error of that difference."""
    elpds = compute_reliable_elpds(fits)
    differences = elpds - elpds[elpds.sum(axis=1).argmax()]
    return differences.sum(axis=1), np.sqrt(elpds.shape[1] * differences.var(axis=1, ddof=1))


def filter_by_elpd(fits: dict[str, "Fit"]) -> list[str]:
    """Name the usable fits whose elpd is near the highest, the simplest and then the best first."""
    names = [name for name, fit in fits.items() if fit.usable]
    if not names:
        return []
    gaps = dict(zip(names, -compare_elpds([fits[name] for name in names])[0], strict=True))
    names = [name for name in names if gaps[name] <= THRESHOLDS.max_elpd_gap]
    return sorted(names, key=lambda name: (fits[name].size, gaps[name]))


def compute_model_weights(fits: Sequence["Fit"]) -> list[float]:
    """Give pseudo-BMA+ weights: a prior weight times exp(elpd), averaged over the elpds' uncertainty."""
    if len(fits) == 1:
        return [1.0]
    elpds = compute_reliable_elpds(fits)
    elpds -= elpds.mean(axis=0)
    means = elpds.sum(axis=1) + np.log([fit.weight for fit in fits])
    covariance, rng = elpds.shape[1] * np.cov(elpds), np.random.default_rng(0)
    totals = rng.multivariate_normal(means, covariance, _BOOTSTRAP_COUNT, check_valid="ignore")
    return scipy.special.softmax(totals, axis=1).mean(axis=0).tolist()
