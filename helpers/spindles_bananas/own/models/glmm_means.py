"""A GLMM's marginal means: averaged over its clusters, and over the file's mix of covariates."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from .. import design
from ..estimates import Quantity
from .effects import Draws
from .families import Predictor

if TYPE_CHECKING:
    from .glmm import GlmmSpec

_MAX_MIX_ROWS = 400
_MIX_BINS = 6
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_EXPOSURE_COLUMNS = ("per", "scaled_log_per", "centred_log_per")


class _Bin(NamedTuple):
    """Some rows of the mix, with the mean and variance of what they add to each predictor."""

    share: float
    means: list[np.ndarray]
    variances: list[np.ndarray]


class TreatmentMeans:
    """The expected response of one treatment, for each unit of exposure."""

    def __init__(self, model: "GlmmSpec", draws: Draws, rows: pl.DataFrame, mix: pl.DataFrame):
        self.model, self.draws, self.rows = model, draws, rows
        self.predictors = model.family.predictors
        self.range: tuple[float, float] = tuple(rows["x"].sort()[[0, -1]])
        names = [predictor.name for predictor in self.predictors]
        self.row = rows[:1].select(*design.list_factors(rows), "noise_level", *names)
        self.bins = self._summarize_mix(mix)

    def _summarize_mix(self, mix: pl.DataFrame) -> list[_Bin]:
        """Divide the rows of the mix into a few bins, within which their effects are about normal."""
        frame, effects = self.row.join(mix, how="cross"), self.model.effects
        contributions = []
        for predictor in self.predictors:
            matrix = effects.build_matrix(predictor.name, frame)
            baseline = effects.build_matrix(predictor.name, self.row) @ self.draws["effect"].T
            offset = frame[f"{predictor.name} offset"].to_numpy()[:, None]
            contributions.append(matrix @ self.draws["effect"].T - baseline + offset)
        weights = (mix["weight"] / mix["weight"].sum() / mix["per"]).to_numpy()
        bins = []
        order = np.argsort(contributions[0].mean(axis=1))
        for indices in np.array_split(order, min(len(order), _MIX_BINS)):
            shares = weights[indices] / weights[indices].sum()
            means = [shares @ values[indices] for values in contributions]
            variances = [
                shares @ (values[indices] - mean) ** 2
                for values, mean in zip(contributions, means, strict=True)
            ]
            bins.append(_Bin(weights[indices].sum(), means, variances))
        return bins

    def compute_predictors(self, x: np.ndarray) -> tuple[pl.DataFrame, list[np.ndarray]]:
        """Give a row for each x, and each predictor's values for a typical sample without covariates."""
        grid = self.row.join(pl.DataFrame(self.model.transform_x(x)), how="cross")
        etas = []
        for predictor in self.predictors:
            matrix = self.model.effects.build_matrix(predictor.name, grid)
            etas.append(grid[predictor.name].to_numpy() + (matrix @ self.draws["effect"].T).T)
        etas[0] = etas[0] + grid["dose_offset"].to_numpy()
        return grid, etas

    def compute_line(self, x: np.ndarray) -> Quantity:
        """Give the marginal mean at each of some values of x."""
        model, (grid, etas) = self.model, self.compute_predictors(x)
        dispersion = model.compute_dispersion(self.draws, grid)
        cluster_variances = [
            model.effects.compute_cluster_variance(predictor.name, grid, self.draws)
            for predictor in self.predictors
        ]
        mean = np.zeros(1)
        for share, means, variances in self.bins:
            factors = []
            for index, predictor in enumerate(self.predictors):
                eta = etas[index] + means[index][:, None]
                variance = cluster_variances[index] + variances[index][:, None]
                factors.append(_average_factor(predictor, eta, variance, dispersion))
            mean = mean + share * model.combine_factors(factors)
        return self._censor_extremes(mean, x)

    def _censor_extremes(self, mean: np.ndarray, x: np.ndarray) -> Quantity:
        """Leave an end open if every response is zero, or every trial is a success.

        Only a bound is then known, and a prior on the log scale would put it too near.
        """
        model, y, total = self.model, self.rows["y"].to_numpy(), self.rows["total"].to_numpy()
        if self.predictors[0].link == "identity":
            return Quantity(mean, is_positive=False, x=x)
        is_proportion = "odds_ratio" in model.table.outcome.estimands
        limit, y = 1 if is_proportion else np.inf, total - y if model.is_reversed else y
        amount = self.rows["per"].to_numpy() @ total
        if model.family.is_continuous:
            amount /= model.rows.filter(pl.col("y") > 0)["y"].to_numpy().mean()
        bound = np.random.default_rng(0).exponential(1 / amount, (len(mean), 1))
        bound = -np.expm1(-bound) if is_proportion else bound
        if not y.any():
            return Quantity(np.maximum(mean, bound), below=True, x=x, limit=limit)
        if is_proportion and np.all(y == total):
            return Quantity(np.minimum(mean, 1 - bound), above=True, x=x, limit=limit)
        return Quantity(np.clip(mean, 1e-300, min(limit, 1e300)), x=x, limit=limit)


def choose_mix(model: "GlmmSpec") -> pl.DataFrame:
    """Give the covariates and exposures over which every treatment is averaged, with their weights.

    Exposures count only if the rate depends on them. They are then those in the range that all the
    treatments share, if there is one.
    """
    rows, columns = model.rows, design.list_covariates(model.rows)
    offsets = [f"{predictor.name} offset" for predictor in model.family.predictors]
    has_exposure_terms = any("centred_log_per" in term.columns for term in model.effects.terms)
    if has_exposure_terms or model.family.is_hurdle:
        ranges = rows.group_by("treatment").agg(low=pl.min("per"), high=pl.max("per"))
        shared = rows.filter(pl.col("per").is_between(ranges["low"].max(), ranges["high"].min()))
        rows = shared if len(shared) else rows
        columns += _EXPOSURE_COLUMNS
    else:
        rows = rows.with_columns(per=1.0, **dict.fromkeys(offsets, 0.0))
        columns.append("per")
    mix = rows.group_by(*columns, *offsets).agg(weight=pl.len()).sort(pl.all())
    if len(mix) > _MAX_MIX_ROWS:
        mix = rows.select(*columns, *offsets, weight=1).sort(pl.all())
        mix = mix[np.linspace(0, len(mix), 2 * _MAX_MIX_ROWS + 1).astype(int)[1::2]]
    return mix


def _average_factor(predictor: Predictor, eta: Any, variance: Any, dispersion: Any) -> np.ndarray:
    """Average a predictor's factor over a normal distribution, if need be by quadrature."""
    if predictor.link == "identity" or not np.any(variance):
        return predictor.compute_factor(eta, dispersion)
    if predictor.link == "log":
        return predictor.compute_factor(np.minimum(eta + variance / 2, 300), dispersion)
    sd = np.sqrt(variance)
    total = np.zeros(1)
    for node, weight in zip(_NODES, _WEIGHTS, strict=True):
        total = total + weight * predictor.compute_factor(eta + node * sd, dispersion)
    return total / _WEIGHTS.sum()
