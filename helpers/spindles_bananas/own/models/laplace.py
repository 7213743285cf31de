"""A Laplace approximation by Newton's method, which screens models and preconditions the sampler."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from . import preconditioning
from .effects import Effects

_MAX_ITERATIONS = 40
_MAX_EXACT_EFFECTS = 120
_NOISE_STEP = 0.1

#: The parameters of the noise by name, each a vector on an unconstrained scale.
Noise = dict[str, np.ndarray]


class Linearization(NamedTuple):
    """A likelihood near some effects, as weighted least squares with standardized residuals.

    For each predictor, ``derivatives`` has the sparse matrix that takes a change of its values to
    the change that this makes to the standardized predictions.
    """

    derivatives: dict[str, Any]
    residuals: np.ndarray


class Likelihood(ABC):
    """A model's likelihood for some rows, as a function of its predictors.

    Attributes
    ----------
    matrices, centres
        Each predictor's design matrix and centre.
    noise_level
        For each row, which element of a noise parameter it has, if that has more than one.
    """

    matrices: dict[str, Any]
    centres: dict[str, np.ndarray]
    noise_level: np.ndarray

    def compute_predictors(self, effect: np.ndarray) -> np.ndarray:
        """Give the predictors' values, for one vector of effects or for each row of several."""
        return np.array([self.centres[p] + (m @ effect.T).T for p, m in self.matrices.items()])

    @abstractmethod
    def choose_initial_values(self) -> tuple[np.ndarray, Noise]:
        """Give the effects and the noise at which the search starts."""

    @abstractmethod
    def compute_log_lik(self, eta: np.ndarray, noise: Noise) -> np.ndarray:
        """Give each row's log likelihood."""

    @abstractmethod
    def compute_noise_log_prior(self, name: str, values: np.ndarray) -> np.ndarray:
        """Give the log prior density of each element of a noise parameter."""

    @abstractmethod
    def compute_linearization(self, eta: np.ndarray, noise: Noise) -> Linearization:
        """Approximate the likelihood near some values of the predictors."""

    def build_perturbed_log_lik(self, eta: np.ndarray, changes: np.ndarray) -> Any:
        """Give the function from the noise to each row's log likelihood after each of ``changes``."""
        return lambda noise: self.compute_log_lik(eta[:, None] + changes, noise)


@dataclass(frozen=True)
class LaplaceApproximation:
    """The posterior of the effects as a normal one, given point estimates of the other parameters.

    Attributes
    ----------
    noise, noise_sd
        The estimates of the noise's parameters, and their standard errors.
    jacobian
        The derivatives of the standardized predictions in the effects.
    elpd
        The log likelihood less the effective number of parameters, which approximates LOO's elpd.
    """

    mode: np.ndarray
    precision: scipy.sparse.csc_array
    prior_sd: np.ndarray
    random_effect_sd: np.ndarray
    noise: Noise
    noise_sd: Noise
    linearization: Linearization
    jacobian: Any
    elpd: float
    stan_data: dict[str, Any]

    def multiply_by_covariance(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply some columns by the posterior covariance."""
        return _factorize_precision(self.precision).solve(vectors[::-1])[::-1]

    def draw_effects(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw from the approximation, with a row for each draw."""
        normals = rng.normal(size=(len(self.mode), draw_count))
        return self.mode + _color_normals(_factorize_precision(self.precision), normals).T


def approximate_posterior(effects: Effects, likelihood: Likelihood) -> LaplaceApproximation:
    """Find the effects' mode, and between Newton steps update the noise and the sds as REML does."""
    scale, sd_id = (effects.table[name].to_numpy() for name in ("scale", "sd_id"))
    random_sd, (effect, noise) = (
        np.full(len(effects.sd_names), 0.5),
        likelihood.choose_initial_values(),
    )
    rng, effect_count = np.random.default_rng(0), len(scale)
    # Probes that give each effect's posterior variance, and a few draws that give the rows'
    exact_count = min(effect_count, _MAX_EXACT_EFFECTS)
    others = rng.choice([-0.25, 0.25], (effect_count - exact_count, 16))
    probes = scipy.linalg.block_diag(np.eye(exact_count), *[others][: len(others)])
    draw_count = int(np.clip(2000 / len(likelihood.noise_level), 1, 16))
    normals = rng.choice([-1.0, 1.0], (effect_count, draw_count))
    for _ in range(_MAX_ITERATIONS):
        prior_sd, eta = (
            scale * np.append(1, random_sd)[sd_id],
            likelihood.compute_predictors(effect),
        )
        local = likelihood.compute_linearization(eta, noise)
        jacobian: Any = sum(
            local.derivatives[p] @ m for p, m in likelihood.matrices.items() if m.nnz
        )
        precision = jacobian.T @ jacobian + scipy.sparse.diags_array(prior_sd**-2.0)
        precision = scipy.sparse.csc_array(precision)
        precision.setdiag(precision.diagonal() * (1 + 1e-12))  # rounding must not make it singular
        factors = _factorize_precision(precision)
        gradient = jacobian.T @ local.residuals - effect / prior_sd**2
        step = factors.solve(gradient[::-1])[::-1]
        effect, gain = _search_line(likelihood, noise, prior_sd, effect, step)

        # Each sd moves to its mode, given the effective number of its effects
        variance = np.sum(_color_normals(factors, probes) ** 2, axis=1)
        leverage = 1 - variance / prior_sd**2
        effective_count, squares = (
            np.bincount(sd_id, values, len(random_sd) + 1)[1:].clip(0)
            for values in (leverage, (effect / scale) ** 2)
        )
        previous_sd = random_sd
        random_sd = np.sqrt((squares + random_sd**2) / (effective_count + random_sd**2))
        deviations = _color_normals(factors, normals)
        noise, noise_sd, noise_change = _update_noise(likelihood, effect, deviations, noise)
        sd_changes = abs(np.log(random_sd / previous_sd))
        if gain < 0.05 and noise_change < 0.1 and np.all(sd_changes < 0.05):
            break

    factor = scipy.sparse.csr_array(factors.U)[::-1, ::-1]
    stan_data = preconditioning.build_stan_data(effects, factor, effect, prior_sd)
    stan_data |= preconditioning.build_hyperparameter_data(effects, factor, effect, previous_sd)
    log_lik = likelihood.compute_log_lik(likelihood.compute_predictors(effect), noise).sum()
    elpd = log_lik - leverage.sum() - sum(map(len, noise.values()))
    return LaplaceApproximation(
        effect, precision, prior_sd, random_sd, noise, noise_sd, local, jacobian, elpd, stan_data
    )


def _update_noise(
    likelihood: Likelihood, effect: np.ndarray, deviations: np.ndarray, noise: Noise
) -> tuple[Noise, Noise, float]:
    """Take a step of the EM algorithm, over the effects plus and minus some posterior deviations.

    Gives the new noise, its standard errors, and the largest step in units of those.
    """
    changes = np.array([(matrix @ deviations).T for matrix in likelihood.matrices.values()])
    eta = likelihood.compute_predictors(effect)
    compute_log_lik = likelihood.build_perturbed_log_lik(
        eta, np.concatenate([changes, -changes], axis=1)
    )
    noise, noise_sd, largest_change = dict(noise), {}, 0.0
    for name, values in noise.items():
        levels = likelihood.noise_level * (len(values) > 1)
        lower, middle, upper = (
            np.bincount(levels, compute_log_lik(noise | {name: point}).mean(axis=0), len(values))
            + likelihood.compute_noise_log_prior(name, point)
            for point in (values - _NOISE_STEP, values, values + _NOISE_STEP)
        )
        curvature = np.fmax((2 * middle - lower - upper) / _NOISE_STEP**2, 0.1)
        step = np.nan_to_num((upper - lower) / (2 * _NOISE_STEP) / curvature).clip(-1, 1)
        noise[name], noise_sd[name] = values + step, curvature**-0.5
        largest_change = max(largest_change, np.max(abs(step) / noise_sd[name]))
    return noise, noise_sd, largest_change


def _factorize_precision(precision: scipy.sparse.csc_array) -> Any:
    """Factorize in reverse order, which gives each effect's distribution given those before it."""
    options = {"SymmetricMode": True}
    return scipy.sparse.linalg.splu(precision[::-1, ::-1], "NATURAL", 0, options=options)


def _color_normals(factors: Any, normals: np.ndarray) -> np.ndarray:
    """Turn columns of independent normals into deviations that have the posterior's covariance."""
    root = np.sqrt(abs(factors.U.diagonal()))[:, None]
    return factors.solve(factors.L @ (root * normals))[::-1]


def _search_line(
    likelihood: Likelihood, noise: Noise, prior_sd: np.ndarray, effect: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, float]:
    """Halve a step until it raises the log posterior; give the new effects and the gain."""

    def compute_log_posterior(point: np.ndarray) -> float:
        log_lik = likelihood.compute_log_lik(likelihood.compute_predictors(point), noise)
        return log_lik.sum() - np.sum((point / prior_sd) ** 2) / 2

    current = compute_log_posterior(effect)
    for length in 0.5 ** np.arange(12):
        if 0 < (gain := compute_log_posterior(effect + length * step) - current) < np.inf:
            return effect + length * step, gain
    return effect, 0
