"""A curve's likelihood in NumPy, for its approximations and its predictions."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
import scipy.sparse
from scipy.special import expit

from .. import design
from .effects import Draws
from .families import compute_normal_log_density
from .laplace import Likelihood, Linearization, Noise
from .shapes import Shape, compute_log_x

if TYPE_CHECKING:
    from .curve_spec import CurveSpec

#: A curve is set by its heights at its group's first and last x, which the data measure even where
#: they do not reach the start or the plateau.
CURVE_PREDICTORS = ("first", "last", "log half", "log steepness", "log odds of fast phase")
PREDICTORS = (*CURVE_PREDICTORS, "shift")
_ROW_COLUMNS = (
    "y",
    "log_x",
    "log first x",
    "log last x",
    "exact_zero",
    "y_scale",
    "min_sd",
    "is_small",
    "large_cell_mean",
)


def build_curve_function(
    shape: Shape, eta: Any, log_first_x: Any, log_last_x: Any
) -> Callable[[Any], np.ndarray]:
    """Give the curve as a function of log x, for some values of its predictors, as Stan has it."""
    first, last, log_half, log_steepness, log_odds_fast = eta[:5]
    steepness = np.exp(log_steepness)

    def compute_log_remaining(log_x: Any) -> np.ndarray:
        return shape.compute_log_remaining(log_x - log_half, steepness, log_odds_fast)

    at_first = compute_log_remaining(log_first_x)
    rise = (last - first) / np.expm1(compute_log_remaining(log_last_x) - at_first)
    return lambda log_x: (
        first + rise * np.expm1(np.minimum(compute_log_remaining(log_x) - at_first, 100))
    )


def constrain_noise(noise: Noise) -> Draws:
    """Give the Stan program's variables."""
    variables = {"sigma": np.exp(noise["log_sigma"]), "growth": noise["growth"]}
    if "atanh_correlation" in noise:
        variables["correlation"] = np.tanh(noise["atanh_correlation"])
    return variables


class CurveLikelihood(Likelihood):
    """The likelihood of some rows, each given the one before it if the noise is serial."""

    def __init__(self, model: "CurveSpec", rows: pl.DataFrame) -> None:
        self.model = model
        self.matrices, self.centres = model.build_design(rows)
        self.columns = {name: rows[name].to_numpy() for name in _ROW_COLUMNS}
        self.noise_level, self.previous = (
            rows["noise_level"].to_numpy(),
            design.index_previous(rows),
        )
        self.unit = design.index_clusters(rows, model.unit_columns)
        self.group_indicators = model.effects.build_matrix(
            "log half", rows.select("group", "rises")
        )

    def select_rows(self, indices: np.ndarray) -> Self:
        """Give the likelihood of some whole groups, whose ``indices`` are in order."""
        subset = copy.copy(self)
        subset.matrices = {name: matrix[indices] for name, matrix in self.matrices.items()}
        subset.centres = {name: values[indices] for name, values in self.centres.items()}
        subset.columns = {name: values[indices] for name, values in self.columns.items()}
        subset.noise_level = self.noise_level[indices]
        subset.unit = np.searchsorted(indices, self.unit[indices])
        previous = self.previous[indices]
        subset.previous = np.where(previous < 0, -1, np.searchsorted(indices, previous))
        return subset

    def compute_curve(self, eta: Any) -> np.ndarray:
        """Give the curve at each row, without any shift."""
        ends = self.columns["log first x"], self.columns["log last x"]
        if not self.unit.any():  # one curve, whose ends are the same in every row
            ends = ends[0][0], ends[1][0]
        return build_curve_function(self.model.shape, eta, *ends)(self.columns["log_x"])

    def compute_curve_draws(self, effect: np.ndarray) -> np.ndarray:
        """Give `compute_curve` for each row of ``effect``, working out each unit's ends only once."""
        units, index = np.unique(self.unit, return_inverse=True)
        eta = [
            self.centres[name][units] + (self.matrices[name][units] @ effect.T).T
            for name in CURVE_PREDICTORS
        ]
        curves = np.empty((len(effect), len(index)))
        for position, rows in enumerate(
            np.split(np.argsort(index), np.bincount(index).cumsum()[:-1])
        ):
            ends = (self.columns[name][rows[0]] for name in ("log first x", "log last x"))
            values = [predictor[:, [position]] for predictor in eta]
            curve = build_curve_function(self.model.shape, values, *ends)
            curves[:, rows] = curve(self.columns["log_x"][rows])
        return curves

    def compute_moments(
        self, curve: Any, shift: Any, noise: Draws
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's mean and sd, given the row before it, as Stan does."""
        y, y_scale, has_previous = self.columns["y"], self.columns["y_scale"], self.previous >= 0
        sigma, growth, mean = noise["sigma"], noise["growth"], curve + shift
        if sigma.shape[-1] > 1:
            sigma = sigma[..., self.noise_level]
        correlation = noise.get("correlation", 0)
        if self.model.has_extension("running_totals"):
            step = curve - has_previous * curve[..., self.previous]
            height, correlation = np.sqrt(step**2 + 1e-6 * y_scale**2) * y_scale, 1
        else:
            level = self.columns["large_cell_mean"] + self.columns["is_small"] * curve
            height = level**2 + self.columns["exact_zero"] * y_scale**2
        relative_variance = expit(-growth) * y_scale**2 + expit(growth) * height
        variance = sigma**2 * relative_variance + self.columns["min_sd"] ** 2
        if "correlation" in noise:
            variance = variance / (1 - correlation**2 * ~has_previous)
        if np.any(correlation):
            mean = mean + correlation * has_previous * (y - mean)[..., self.previous]
        return mean, np.sqrt(variance)

    def compute_curve_log_lik(self, curve: Any, shift: Any, noise: Draws) -> np.ndarray:
        """Give each row's log likelihood, from the values of the curve."""
        return compute_normal_log_density(
            self.columns["y"], *self.compute_moments(curve, shift, noise)
        )

    def compute_log_lik(self, eta: np.ndarray, noise: Noise) -> np.ndarray:
        return self.compute_curve_log_lik(self.compute_curve(eta), eta[-1], constrain_noise(noise))

    def compute_noise_log_prior(self, name: str, values: np.ndarray) -> np.ndarray:
        if name == "log_sigma":
            return values - (np.exp(values) / self.model.sigma_prior_sd) ** 2 / 2
        is_growth = name == "growth"
        mean, sd = self.model.settings["growth"] if is_growth else (0, self.model.correlation_sd)
        return -(((values - mean) / sd) ** 2) / 2

    def choose_initial_values(self) -> tuple[np.ndarray, Noise]:
        """Start each group from the best of a few values of half."""
        log_x, y, y_scale = (self.columns[name] for name in ("log_x", "y", "y_scale"))
        eta = list(self.centres.values())
        log_halves = np.quantile(log_x[log_x > compute_log_x(0)], np.linspace(0, 1, 15))
        curves = self.compute_curve([*eta[:2], log_halves[:, None], *eta[3:]])
        best = np.argmin(np.nan_to_num((y - curves) ** 2, nan=1e9) @ self.group_indicators, axis=0)
        effect = (log_halves[best] - eta[2][0]) * (self.group_indicators.sum(axis=0) > 0)
        squares = ((y - self.compute_curve(self.compute_predictors(effect))) / y_scale) ** 2
        level_count = self.model.rows["noise_level"].n_unique()
        sums, counts = (np.bincount(self.noise_level, v, level_count) for v in (squares, None))
        noise = {
            "log_sigma": np.log(sums / counts.clip(1) + 1e-10) / 2,
            "growth": np.array([self.model.settings["growth"][0]]),
        }
        if self.model.has_extension("serial"):
            noise["atanh_correlation"] = np.array([0.5])
        return effect, noise

    def _differentiate_curve(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the curve, and its derivatives in the predictors that have effects."""
        curve, step, slopes = self.compute_curve(eta), 1e-6, np.zeros_like(eta)
        for index, name in enumerate(CURVE_PREDICTORS):
            if self.matrices[name].nnz:
                direction = np.eye(len(eta))[index, :, None]
                slopes[index] = (self.compute_curve(eta + step * direction) - curve) / step
        slopes[-1] = 1
        return curve, np.nan_to_num(slopes)

    def compute_linearization(self, eta: np.ndarray, noise: Noise) -> Linearization:
        (curve, slopes), variables = self._differentiate_curve(eta), constrain_noise(noise)
        mean, sd = self.compute_moments(curve, eta[-1], variables)
        rows, has_previous = np.arange(len(sd)), self.previous >= 0
        correlation = variables.get("correlation", self.model.has_extension("running_totals"))
        entries = np.append(1 / sd, -1.0 * correlation * has_previous / sd)
        indices = np.tile(rows, 2), np.append(rows, self.previous.clip(0))
        whitening = scipy.sparse.csr_array((entries, indices), shape=(len(sd), len(sd)))
        whitening.eliminate_zeros()
        derivatives = {}
        for name, slope in zip(PREDICTORS, slopes, strict=True):
            derivatives[name] = whitening.copy()
            derivatives[name].data *= slope[whitening.indices]
        return Linearization(derivatives, (self.columns["y"] - mean) / sd)

    def build_perturbed_log_lik(self, eta: np.ndarray, changes: np.ndarray) -> Any:
        """Perturb the linearized curve, since a large change of half could give any values."""
        curve, slopes = self._differentiate_curve(eta)
        shifts = eta[-1] + np.sum(slopes[:, None] * changes, axis=0)
        return lambda noise: self.compute_curve_log_lik(curve, shifts, constrain_noise(noise))
