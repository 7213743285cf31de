"""The generalized linear mixed model, for any of `FAMILIES`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from .. import design
from ..design import Level, Scale
from ..estimates import Key, Quantities
from ..findings import Extension
from ..reading import Table
from ..thresholds import THRESHOLDS
from . import glmm_estimands, glmm_likelihood, glmm_terms
from .effects import Draws, Effects, Term
from .families import FAMILIES, STUDENT_DF, Family, add_background
from .laplace import Noise
from .spec import ModelSpec, Predictions

#: What dose zero adds to the log odds, so that only the background responds there.
_ZERO_DOSE_OFFSET = -30.0


@dataclass(frozen=True)
class GlmmSpec(ModelSpec):
    """A family's model, in which time or dose is mapped to ``t`` by ``scale``.

    If it ``is_reversed``, its failures are modelled, so that
    the response always rises with the dose.
    """

    program = "glmm_fast.stan"
    noise_variables = ("dispersion", "dispersion_slope")
    bin_count = 200

    scale: Scale
    is_reversed: bool

    @property
    def family(self) -> Family:
        return choose_family(self.table, self.settings["name"])

    kind = family

    @property
    def significant_digits(self) -> int:
        # Large counts make the energy so large that fewer digits would hide all its changes
        if self.family.is_continuous:
            return 10
        return min(17, 6 + len(str(self.rows["y"].sum())))

    @property
    def noise_level_count(self) -> int:
        """The number of dispersions: none, one, or one for each treatment."""
        return self.rows["noise_level"].n_unique() if self.family.dispersion_prior_sd else 0

    @property
    def has_dispersion_slope(self) -> bool:
        return self.family.is_hurdle and self.rows["t"].n_unique() > 1

    @property
    def cost(self) -> float:
        data = self.stan_data
        return data["n_predictors"] + data["n_values"] / 2 + 3 * data["n_effects"]

    def build_design(self, frame: pl.DataFrame) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Give each predictor's design matrix, and its centre plus its offset, for some rows."""
        names = [predictor.name for predictor in self.family.predictors]
        matrices = {name: self.effects.build_matrix(name, frame) for name in names}
        return matrices, {
            name: (frame[name] + frame[f"{name} offset"]).to_numpy() for name in names
        }

    def build_likelihood(self, rows: pl.DataFrame) -> glmm_likelihood.GlmmLikelihood:
        return glmm_likelihood.GlmmLikelihood(self, rows)

    def list_extensions(self) -> Iterator[tuple[Extension, list[Term]]]:
        rows, predictors = self.rows, [p for p in self.family.predictors if not p.is_constant]
        for extension in glmm_terms.list_extensions(rows, has_trend=not has_doses(self.table)):
            terms = [glmm_terms.build_extension_terms(p, rows, extension) for p in predictors]
            yield extension, [term for some in terms for term in some]
        sizes = rows["treatment"].unique_counts().to_numpy()
        min_size = 2 if self.family.is_continuous else THRESHOLDS.min_dispersion_rows
        if self.noise_level_count and len(sizes) > 1 and np.median(sizes) >= min_size:
            yield Extension("spread", design.list_factors(rows)), []

    def build_cluster_terms(self, level: Level) -> list[Term]:
        return glmm_terms.build_cluster_terms(self.family.predictors[0], self.rows, level)

    def constrain_noise(self, noise: Noise) -> Draws:
        slope = {"dispersion_slope": np.zeros(1)} if self.has_dispersion_slope else {}
        return glmm_likelihood.constrain_noise(self, noise) | slope

    def compute_dispersion(self, draws: Draws, frame: pl.DataFrame) -> np.ndarray:
        """Give the dispersion of some rows, with an array row for each draw."""
        if not self.noise_level_count:
            return np.zeros((1, 1))
        dispersion = draws["dispersion"]
        if self.noise_level_count > 1:
            dispersion = dispersion[:, frame["noise_level"].to_numpy()]
        if self.has_dispersion_slope:
            steps = frame.select(_DISPERSION_STEP).to_series().to_numpy()
            dispersion = dispersion * np.exp(draws["dispersion_slope"] * steps)
        return dispersion

    def build_stan_data(self) -> dict[str, Any]:
        family, y = self.family, pl.col("y")
        step = _DISPERSION_STEP if self.has_dispersion_slope else pl.lit(0.0)
        rows = self.rows.filter(self.is_included).with_columns(step=step)
        keys = {column for term in self.effects.terms for column in term.columns}
        keys |= {"noise_level", "step", *(f"{p.name} offset" for p in family.predictors)}
        rows = rows.with_columns(
            cell=pl.struct(sorted(keys)).rank("dense"),
            stratum=pl.struct("noise_level", "step").rank("dense"),
            positive_log=pl.when(y > 0).then(y.log()).otherwise(0),
        )
        response = pl.col("positive_log") if family.sums_logs else y
        cells = rows.unique("cell", keep="first").sort("cell")
        sums = rows.group_by("cell").agg(
            size_=pl.col("total").sum(),
            total=response.sum(),
            nonzero=(y > 0).sum(),
            total_log=pl.col("positive_log").sum(),
            within_squares=((response - response.mean()) ** 2).sum(),
        )
        strata = rows.unique("stratum").sort("stratum")
        matrices, centres = self.build_design(cells)
        return {
            **self.effects.build_stan_data(list(matrices.values()), list(centres.values())),
            **self.laplace.stan_data,
            **{column.name: column.to_numpy() for column in sums.sort("cell").drop("cell")},
            **self._build_value_data(rows),
            **self._build_dispersion_data(),
            "family": family.stan_id,
            "student_df": STUDENT_DF,
            "has_background": int(family.predictors[-1].is_constant),
            "n_cells": len(cells),
            "stratum": cells["stratum"].to_numpy(),
            "n_strata": len(strata),
            "stratum_level": strata["noise_level"].to_numpy() + 1,
            "stratum_step": strata["step"].to_numpy(),
        }

    def _build_value_data(self, rows: pl.DataFrame) -> dict[str, Any]:
        """Give the distinct responses, which a family needs if its sums do not suffice."""
        family, stratum_count = self.family, rows["stratum"].n_unique()
        if not family.has_sufficient_statistics:
            values = rows.group_by("stratum", "cell", "y", "total").len()
        else:
            is_needed = self.noise_level_count > 0 and not family.is_continuous
            positive = rows.filter((pl.col("y") > 0) & is_needed)
            values = positive.group_by("stratum", "y").len().with_columns(cell=1, total=1)
        values = values.sort("stratum", "cell", "y", "total")
        starts = np.searchsorted(values["stratum"], np.arange(stratum_count + 1) + 1)
        return {
            "n_values": len(values),
            "value": values["y"].to_numpy(),
            "value_trials": values["total"].to_numpy(),
            "value_cell": values["cell"].to_numpy(),
            "frequency": values["len"].to_numpy(),
            "stratum_start": starts + 1,
        }

    def _build_dispersion_data(self) -> dict[str, Any]:
        """Give the dispersions' prior, and the offsets and multipliers that precondition them."""
        offset = self.laplace.noise.get("log_dispersion", np.zeros(0))
        multiplier = self.laplace.noise_sd.get("log_dispersion", np.zeros(0))
        is_dense = self.laplace.stan_data["n_dense"] == len(self.effects.table)
        follows_noise = is_dense and self.family.is_continuous and not self.family.predictors[1:]
        if not self.family.is_continuous:
            offset, multiplier = np.exp(offset), np.exp(offset) * multiplier
        return {
            "follows_noise": int(follows_noise),
            "log_noise_offset": offset.mean() if follows_noise else 0,
            "n_dispersions": self.noise_level_count,
            "is_continuous": int(self.family.is_continuous),
            "min_dispersion": glmm_likelihood.MIN_DISPERSION,
            "dispersion_prior_sd": self.family.dispersion_prior_sd,
            "dispersion_offset": offset,
            "dispersion_multiplier": multiplier,
            "has_dispersion_slope": int(self.has_dispersion_slope),
        }

    def predict(self, draws: Draws, y: np.ndarray, rng: np.random.Generator) -> Predictions:
        family, likelihood = self.family, self.build_likelihood(self.rows)
        eta, total = likelihood.compute_predictors(draws["effect"]), likelihood.total
        dispersion = self.compute_dispersion(draws, self.rows)
        expected = total * self.compute_mean(eta, dispersion)
        y_rep = family.simulate(rng, total, dispersion, *eta)
        if self.is_reversed:
            y, y_rep = total - y, total - y_rep
        if self.y_unit != 1:
            y, y_rep = y / self.y_unit, y_rep * self.y_unit
        log_lik = family.compute_log_lik(y, total, dispersion, *eta) - np.log(self.y_unit)
        return Predictions(expected, y_rep, log_lik)

    def compute_mean(self, eta: Any, dispersion: np.ndarray) -> np.ndarray:
        """Give the expected response for each trial, in the file's units."""
        predictors = zip(self.family.predictors, eta, strict=True)
        return self.combine_factors([p.compute_factor(e, dispersion) for p, e in predictors])

    def combine_factors(self, factors: list[np.ndarray]) -> np.ndarray:
        """Give the expected response from each predictor's factor."""
        mean, *others = factors
        if others and self.family.predictors[1].is_constant:
            mean = mean + (1 - mean) * others[0]
        elif others:
            mean = mean * others[0]
        return 1 - mean if self.is_reversed else self.y_unit * mean

    def compute_estimands(self, draws: Draws) -> Quantities:
        return glmm_estimands.compute_estimands(self, draws)

    def build_details(
        self, estimands: Quantities, bounds: dict[Key, np.ndarray], line: pl.DataFrame
    ) -> dict[str, Any]:
        return {"fitted": glmm_estimands.list_fitted_values(self.table, line)}

    def transform_x(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """Give the columns of the rows that follow from x."""
        return _transform_x(x, self.scale, has_doses(self.table), self.rows["t"].n_unique() > 1)


_DISPERSION_STEP = (5 * pl.col("t")).round() / 5  # eleven steps, however many times


def has_doses(table: Table) -> bool:
    """Test whether the response is log-logistic in a dose."""
    return "dose" in table.options


def choose_family(table: Table, name: str) -> Family:
    """Give a family, with a background if some rows have a dose of zero."""
    has_controls = has_doses(table) and table.frame["time"].min() == 0
    return add_background(FAMILIES[name]) if has_controls else FAMILIES[name]


def _transform_x(x: np.ndarray, scale: Scale, is_dose: bool, varies: bool) -> dict[str, np.ndarray]:
    is_control = (x == 0) & is_dose
    t = scale.transform(np.where(is_control, scale.low, x)) * varies
    return {"t": t, "dose_offset": _ZERO_DOSE_OFFSET * is_control}


def build_glmm(
    table: Table,
    name: str,
    added: tuple[Extension, ...] = (),
    *,
    without: np.ndarray | None = None,
) -> GlmmSpec:
    """Specify a family's model with some extensions, and with some rows left out."""
    rows, family, is_dose = (
        design.attach_labels(table),
        choose_family(table, name),
        has_doses(table),
    )
    is_included = np.ones(len(rows), bool) if without is None else ~without
    defaults = {"per": pl.lit(1.0), "total": pl.lit(1)}
    rows = rows.with_columns(**{key: value for key, value in defaults.items() if key not in rows})
    x, y, total = (rows[column].to_numpy() for column in ("x", "y", "total"))
    # A row that is left out must move no prior
    y = np.where(is_included, y, (np.median(y / total) * total).astype(y.dtype))
    codes = {extension.code for extension in added}
    scale = Scale.from_values(x) if "bend" in codes else Scale(x.min(), np.ptp(x) or 1.0)
    is_reversed = is_dose and _is_falling(rows)
    if is_dose:
        lowest = x[x > 0].min()
        scale = Scale(lowest, x.max() - lowest, lowest)
    rows = rows.with_columns(y=total - y if is_reversed else y)
    y_unit = _measure_scatter(rows) if family.predictors[0].link == "identity" else 1

    numeric = pl.col(c for c in design.list_covariates(rows) if rows[c].dtype != pl.String)
    log_per, binned_x = pl.col("per").log(), design.bin_predictor(x, GlmmSpec.bin_count)
    rows = rows.with_columns(
        ((numeric - numeric.mean()) / numeric.std()).round(9),
        **_transform_x(binned_x, scale, is_dose, bool(np.ptp(x))),
        y=pl.col("y") / y_unit if family.is_continuous else pl.col("y"),
        centred_log_per=(log_per - log_per.mean()).round(9),
        scaled_log_per=(2 * (log_per - log_per.min()) / (log_per.max() - log_per.min()) - 1).round(
            9
        ),
        noise_level=pl.col("treatment").rank("dense").cast(int) - 1 if "spread" in codes else 0,
        log_dose_half_range=np.log(x.max() / scale.low) / 2 if is_dose else 0.0,
    ).with_columns(
        **{predictor.name: predictor.centre for predictor in family.predictors},
        **{f"{predictor.name} offset": predictor.offset for predictor in family.predictors},
    )
    rows = design.attach_series(rows, design.list_labels(rows, [e.level for e in added]))
    extensions = list(added)
    if family.is_hurdle:
        # Exposure may act through either part of a hurdle, so both estimate how they vary with it
        known = [extension[:2] for extension in added]
        extensions += [e for e in glmm_terms.list_exposure_extensions(rows) if e[:2] not in known]
    terms = [
        term for p in family.predictors for term in glmm_terms.build_terms(p, rows, extensions)
    ]
    settings = {"name": name, "added": added}
    effects = Effects(terms, rows)
    return GlmmSpec(table, settings, rows, is_included, effects, y_unit, scale, is_reversed)


def _is_falling(rows: pl.DataFrame) -> bool:
    """Test whether the proportion falls along x, within treatments."""
    rank = pl.col("x").rank("dense")
    centred_rank = rank - rank.mean().over("treatment")
    return rows.select((centred_rank * pl.col("y") / pl.col("total")).sum()).item() < 0


def _measure_scatter(rows: pl.DataFrame) -> float:
    """Give the root mean square of y about each treatment's mean, or failing that of y itself."""
    y = pl.col("y")
    deviations = rows.select(y - y.mean().over("treatment")).to_numpy()
    return float(np.sqrt(np.mean(deviations**2)) or rows["y"].to_numpy().std())
