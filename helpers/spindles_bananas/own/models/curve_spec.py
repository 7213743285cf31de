"""The nonlinear mixed model for a curve of any of `SHAPES`."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr

from .. import design, estimates
from ..design import Level
from ..estimates import Key, Quantities
from ..findings import Extension
from ..thresholds import THRESHOLDS
from . import curve_estimands, curve_likelihood, curve_terms
from .curve_likelihood import CURVE_PREDICTORS, PREDICTORS, CurveLikelihood
from .effects import Draws, Term
from .laplace import Noise
from .shapes import SHAPES, Shape
from .spec import ModelSpec, Predictions


@dataclass(frozen=True)
class CurveSpec(ModelSpec):
    """A shape's model, with x divided by ``x_unit``.

    The groups whose rows have ``rises`` false are flat, and only their heights are estimated.
    """

    program = "curve_fast.stan"
    noise_variables = ("growth", "sigma", "correlation")
    bin_count = 120
    #: The prior sd of the inverse hyperbolic tangent of a serial correlation.
    correlation_sd = 1

    x_unit: float
    y_range: float

    @property
    def shape(self) -> Shape:
        return SHAPES[self.settings["name"]]

    kind = shape

    @property
    def sigma_prior_sd(self) -> float:
        return self.y_range / 2

    @property
    def flat_groups(self) -> list[str]:
        return self.rows.filter(~pl.col("rises"))["group"].unique().sort().to_list()

    @property
    def is_separable(self) -> bool:
        """Whether it is of many curves that share no effect, and can be fitted one by one."""
        has_many_groups = self.rows["group"].n_unique() >= THRESHOLDS.min_separate_groups
        has_known_noise = (
            len(self.rows) - len(self.effects.table) >= THRESHOLDS.min_separate_freedom
        )
        return has_many_groups and has_known_noise and not self.effects.sd_names

    @property
    def unit_columns(self) -> list[str]:
        """The columns that tell one curve from another."""
        terms = [term for term in self.effects.terms if term.predictor != "shift"]
        return sorted({column for term in terms for column in term.by})

    @functools.cached_property
    def cells(self) -> pl.DataFrame:
        """The first of the included rows that share all their predictors, with their sums."""
        keys = {"log_x", *(c for term in self.effects.terms for c in term.by)}
        if self.has_extension("serial", "running_totals"):
            keys.add("series")
        y, rows = pl.col("y"), self.rows.filter(self.is_included)
        return rows.group_by(sorted(keys), maintain_order=True).agg(
            pl.all().first(), size_=pl.len(), mean_y=y.mean(), within_squares=y.var(0) * pl.len()
        )

    @property
    def cost(self) -> float:
        return 2 * len(self.cells) + 3 * self.effects.sampled_count

    def build_design(self, frame: pl.DataFrame) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Give each predictor's design matrix and centre, for some rows."""
        matrices = {name: self.effects.build_matrix(name, frame) for name in PREDICTORS}
        return matrices, {name: frame[name].to_numpy() for name in PREDICTORS}

    def build_likelihood(self, rows: pl.DataFrame) -> CurveLikelihood:
        return CurveLikelihood(self, rows)

    def list_extensions(self) -> Iterator[tuple[Extension, list[Term]]]:
        is_serial = self.has_extension("serial", "running_totals")
        for extension in curve_terms.list_extensions(self.rows):
            # The lack-of-fit check allows for shifts without tying separate curves together
            if extension.code == "shift" and (
                self.is_separable or self.has_extension("running_totals")
            ):
                continue
            if extension.code in ("shift", "sample_spread"):
                yield extension, self.build_cluster_terms(extension.level, extension.group)
            elif extension.code == "running_totals" and not is_serial:
                yield extension._replace(p_value=self._test_reversals()), []
            elif extension.code == "spread" or not is_serial:
                yield extension, []

    def choose_alpha(self, extension: Extension) -> float:
        alpha = super().choose_alpha(extension)
        if extension.code == "shift":
            curve_count = self.rows["group"].n_unique() if "group" in extension.level else 1
            freedom = self.rows.n_unique(extension.level) - curve_count * self.shape.size
            if freedom < THRESHOLDS.min_shift_freedom:
                return min(alpha, THRESHOLDS.lack_of_fit_alpha)
        return alpha

    def _test_reversals(self) -> float:
        """Give the chance that independent noise never makes a series turn back; 1 if one does."""
        previous, y = design.index_previous(self.rows), self.rows["y"].to_numpy()
        steps = (y - y[previous])[previous >= 0]
        if steps.min() < 0 < steps.max():
            return 1
        mean, sd = self.predict_mode()
        z_scores = np.sign(steps.sum()) * (mean - mean[previous]) / np.hypot(sd, sd[previous])
        return float(np.prod(ndtr(z_scores[previous >= 0])))

    def build_cluster_terms(self, level: Level, group: str = "") -> list[Term]:
        predictors = [term.predictor for term in self.effects.terms if not term.sd_name]
        return curve_terms.build_cluster_terms(self.rows, predictors, level, group)

    def constrain_noise(self, noise: Noise) -> Draws:
        return curve_likelihood.constrain_noise(noise)

    def build_stan_data(self) -> dict[str, Any]:
        cells = self.cells.with_columns(unit=pl.struct(self.unit_columns).rank("dense"))
        units = cells.unique("unit", keep="first").sort("unit")
        matrices, centres = (
            [values[name] for name in CURVE_PREDICTORS] for values in self.build_design(units)
        )
        shifts = [term for term in self.effects.terms if term.predictor == "shift"]
        own_shift = next((term for term in shifts if term.is_integrated), None)
        if has_shifts := any(not term.is_integrated for term in shifts):
            matrices.append(self.effects.build_matrix("shift", cells))
            centres.append(cells["shift"].to_numpy())
        names = ["unit", "log_x", "size_", "mean_y", "within_squares", "exact_zero", "y_scale"]
        noise, noise_sd, previous = (
            self.laplace.noise,
            self.laplace.noise_sd,
            design.index_previous(cells),
        )
        return {
            **self.effects.build_stan_data(matrices, centres),
            **self.laplace.stan_data,
            **{
                name: cells[name].to_numpy()
                for name in [*names, "min_sd", "is_small", "large_cell_mean"]
            },
            "shape": self.shape.stan_id,
            "n_units": len(units),
            "log_ends": np.concatenate([units["log first x"], units["log last x"]]),
            "n_cells": len(cells),
            "has_shifts": int(has_shifts),
            "own_shift_scale": own_shift.scale * own_shift.compute_values(cells)[1]
            if own_shift
            else np.zeros(len(cells)),
            "own_shift_sd_id": self.effects.get_sd_index(own_shift) + 1 if own_shift else 0,
            "n_sigmas": len(noise["log_sigma"]),
            "sigma_id": cells["noise_level"].to_numpy() + 1,
            "sigma_prior_sd": self.sigma_prior_sd,
            "growth_prior": list(self.settings["growth"]),
            "log_sigma_offset": noise["log_sigma"],
            "log_sigma_multiplier": noise_sd["log_sigma"].clip(max=1),
            "follows_noise": int(self.laplace.stan_data["n_dense"] == len(self.effects.table)),
            "log_noise_offset": noise["log_sigma"].mean(),
            "growth_multiplier": min(noise_sd["growth"][0], 2),
            "growth_offset": noise["growth"][0],
            "serial": 2
            if self.has_extension("running_totals")
            else int(self.has_extension("serial")),
            "previous": previous.clip(0) + 1,
            "has_previous": 1 * (previous >= 0),
            "correlation_prior_sd": self.correlation_sd,
            "correlation_offset": noise.get("atanh_correlation", [0])[0],
            "correlation_multiplier": noise_sd.get("atanh_correlation", [1])[0],
        }

    def complete_draws(self, draws: Draws, rng: np.random.Generator) -> Draws:
        count = self.effects.sampled_count
        if count == len(self.effects.table):
            return draws
        cells, effect = (
            self.cells,
            np.pad(draws["effect"], [(0, 0), (0, len(self.effects.table) - count)]),
        )
        likelihood = self.build_likelihood(cells)
        curve, shifts = likelihood.compute_curve_draws(effect), likelihood.matrices["shift"]
        mean, sd = likelihood.compute_moments(
            curve, (shifts @ effect.T).T, self._select_noise(draws)
        )
        weights, own = cells["size_"].to_numpy() / sd**2, shifts[:, count:]
        term = self.effects.terms[-1]
        prior_sd = term.scale * draws["random_effect_sd"][:, [self.effects.get_sd_index(term)]]
        variance = 1 / (prior_sd**-2.0 + weights @ own.power(2))
        score = (weights * (cells["mean_y"].to_numpy() - mean)) @ own
        effect[:, count:] = rng.normal(variance * score, np.sqrt(variance))
        return draws | {"effect": effect}

    def _select_noise(self, draws: Draws) -> Draws:
        names = [name for name in self.noise_variables if name in draws]
        return {name: draws[name].reshape(len(draws[name]), -1) for name in names}

    def predict_mode(self) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's curve and noise sd, at the Laplace approximation's mode."""
        likelihood = self.build_likelihood(self.rows)
        curve = likelihood.compute_curve(likelihood.compute_predictors(self.laplace.mode))
        return curve, likelihood.compute_moments(
            curve, 0, self.constrain_noise(self.laplace.noise)
        )[1]

    def predict(self, draws: Draws, y: np.ndarray, rng: np.random.Generator) -> Predictions:
        likelihood, effect = self.build_likelihood(self.rows), draws["effect"]
        likelihood.columns["y"] = y / self.y_unit
        noise = self._select_noise(draws)
        curve, shifts = likelihood.compute_curve_draws(effect), likelihood.matrices["shift"]
        mean, sd = likelihood.compute_moments(
            curve, (shifts @ effect.T).T if shifts.nnz else 0, noise
        )
        log_lik = curve_likelihood.compute_normal_log_density(
            y, self.y_unit * mean, self.y_unit * sd
        )
        y_rep = mean + sd * rng.standard_normal(mean.shape)
        conditional = None
        if shifts.nnz and not self.has_extension("serial", "running_totals"):
            # Replicates get new shifts, so that those cannot hide a wrong shape from the checks
            scale, sd_id = (self.effects.table[name].to_numpy() for name in ("scale", "sd_id"))
            sds = scale * draws["random_effect_sd"][:, sd_id - 1]
            y_rep += curve - mean + (shifts @ rng.normal(0, sds).T).T
            mean, conditional = curve, self.y_unit * mean
        is_set = self.rows["is_set"].to_numpy()
        expected, y_rep = (np.where(is_set, y, self.y_unit * values) for values in (mean, y_rep))
        return Predictions(expected, y_rep, log_lik, conditional)

    def compute_estimands(self, draws: Draws) -> Quantities:
        return curve_estimands.compute_estimands(self, draws)

    def name_parameters(self, estimands: Quantities) -> dict[str, Key]:
        groups, shape = self.rows["group"].unique().sort().to_list(), self.shape
        quantities = ("start", "plateau", "half", "slope", "intercept", *shape.derived_parameters)
        keys = {}
        for key in (key for key in estimands if key.quantity in quantities):
            name = shape.names["rate"] if key.quantity == "rate" else key.quantity
            keys[f"{name}[{groups.index(key.group) + 1}]" if groups[1:] else name] = key
        return keys

    def build_details(
        self, estimands: Quantities, bounds: dict[Key, np.ndarray], line: pl.DataFrame
    ) -> dict[str, Any]:
        parameters = {}
        for name, key in self.name_parameters(estimands).items():
            interval = estimates.to_interval(bounds.get(key, np.full(3, np.nan)))
            mean = None if None in interval.values() else float(estimands[key].draws.mean())
            parameters[name] = {"mean": mean} | interval
        sigma = estimands[Key("sigma", "all")]
        interval = estimates.compute_interval(sigma)
        parameters["sigma"] = {"mean": float(sigma.draws.mean())} | interval
        return {"parameters": parameters}
