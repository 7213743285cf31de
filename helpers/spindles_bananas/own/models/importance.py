"""Fit curves that share no effect one by one, by adaptive importance sampling.

Each group's proposal is a Student t about its Laplace approximation, and is moved to the weighted
draws' moments until their weights are even. The noise parameters that all groups share are fixed at
their estimates, which so many rows determine well.
"""

from typing import NamedTuple, cast

import numpy as np
import scipy.linalg
import scipy.special

from ..thresholds import THRESHOLDS
from .curve_likelihood import CurveLikelihood, constrain_noise
from .curve_spec import CurveSpec
from .effects import Draws

_PROPOSAL_DF = 5
_MAX_ROUNDS = 6
_MIN_ESS = 400
#: The proposals of the first round. Each later one has as many more.
_PROPOSAL_COUNT = 1000


class GroupSample(NamedTuple):
    """Draws of some effects and perhaps then of a log sigma, with the diagnostics of their weights."""

    effect_indices: np.ndarray
    noise_level: int
    draws: np.ndarray
    pareto_k: float
    ess: float

    @property
    def is_reliable(self) -> bool:
        return self.pareto_k <= THRESHOLDS.max_pareto_k and self.ess >= _MIN_ESS / 2


def sample_group(
    model: CurveSpec, group: str, draw_count: int, rng: np.random.Generator
) -> GroupSample:
    """Draw from one group's posterior, by resampling with Pareto-smoothed weights."""
    import arviz_stats

    laplace, groups = model.laplace, model.rows["group"].filter(model.is_included)
    likelihood = cast(CurveLikelihood, model.likelihood).select_rows(
        np.flatnonzero(groups == group)
    )
    indices = np.unique(np.concatenate([m.indices for m in likelihood.matrices.values()]))
    likelihood.matrices = {name: m[:, indices] for name, m in likelihood.matrices.items()}
    level = int(likelihood.noise_level[0])
    mean, covariance = (
        laplace.mode[indices],
        np.linalg.inv(laplace.precision[indices][:, indices].toarray()),
    )
    if len(laplace.noise["log_sigma"]) > 1:
        mean = np.append(mean, laplace.noise["log_sigma"][level])
        covariance = scipy.linalg.block_diag(covariance, laplace.noise_sd["log_sigma"][level] ** 2)
    for round_index in range(1, _MAX_ROUNDS + 1):
        shape = (round_index * _PROPOSAL_COUNT, len(mean))
        standard = rng.normal(size=shape) / np.sqrt(
            rng.chisquare(_PROPOSAL_DF, (shape[0], 1)) / _PROPOSAL_DF
        )
        proposals = mean + standard @ np.linalg.cholesky(covariance).T
        log_proposal = (
            -(_PROPOSAL_DF + len(mean)) / 2 * np.log1p(np.sum(standard**2, 1) / _PROPOSAL_DF)
        )
        log_ratios = _compute_log_posterior(likelihood, indices, proposals) - log_proposal
        log_weights, pareto_k = arviz_stats.base.array_stats.psislw(-log_ratios)
        weights = scipy.special.softmax(np.nan_to_num(log_weights, nan=-1e300))
        ess = 1 / np.sum(weights**2)
        if pareto_k <= THRESHOLDS.max_pareto_k and ess >= _MIN_ESS:
            break
        # The old covariance keeps a little weight, in case few proposals had any
        mean, share = weights @ proposals, ess / (ess + len(mean))
        weighted = (proposals - mean).T * weights @ (proposals - mean)
        covariance = share * weighted + (1 - share) * covariance
    # Systematic resampling adds less noise than independent draws would
    chosen = np.searchsorted(weights.cumsum(), (np.arange(draw_count) + rng.random()) / draw_count)
    draws = proposals[rng.permutation(chosen.clip(max=len(weights) - 1))]
    return GroupSample(indices, level, draws, float(pareto_k), float(ess))


def _compute_log_posterior(
    likelihood: CurveLikelihood, indices: np.ndarray, proposals: np.ndarray
) -> np.ndarray:
    laplace, (effect, log_sigma) = likelihood.model.laplace, np.hsplit(proposals, [len(indices)])
    log_prior, noise = -np.sum((effect / laplace.prior_sd[indices]) ** 2, axis=1) / 2, laplace.noise
    if log_sigma.size:
        log_prior += likelihood.compute_noise_log_prior("log_sigma", log_sigma[:, 0])
        noise = noise | {"log_sigma": log_sigma}
    with np.errstate(all="ignore"):  # a proposal that overflows gets no weight
        curve = likelihood.compute_curve_draws(effect)
        log_lik = likelihood.compute_curve_log_lik(curve, 0, constrain_noise(noise)).sum(axis=1)
    return np.nan_to_num(log_lik + log_prior, nan=-1e100, neginf=-1e100)


def insert_sample(draws: Draws, sample: GroupSample) -> None:
    """Write a group's draws into those of the whole model."""
    effect, log_sigma = np.hsplit(sample.draws, [len(sample.effect_indices)])
    draws["effect"][:, sample.effect_indices] = effect
    if log_sigma.size:
        draws["sigma"][:, sample.noise_level] = np.exp(log_sigma[:, 0])
