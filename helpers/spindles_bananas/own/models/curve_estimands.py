"""The start, plateau, half and other parameters of each group's curve, and their comparisons."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.special import expit

from .. import design
from ..estimates import Key, Quantities, Quantity
from ..thresholds import THRESHOLDS
from .curve_likelihood import CURVE_PREDICTORS, build_curve_function
from .effects import Draws
from .shapes import Parameters, compute_log_x

if TYPE_CHECKING:
    from .curve_spec import CurveSpec

_GRID_SIZE = 61
_BISECTION_COUNT = 24
#: How far beyond the data a root is sought, in the log of x.
_SEARCH_MARGIN = 9


class _TypicalCurve:
    """The curve of a group's typical sample, whose random effects are zero, in the file's units."""

    def __init__(self, model: "CurveSpec", draws: Draws, rows: pl.DataFrame, eta: Any) -> None:
        self.model, self.draws, self.row = model, draws, rows.row(0, named=True)
        self.range = model.x_unit * rows["x"].sort()[[0, -1]].to_numpy()
        self.lowest_dose = model.x_unit * rows.filter(pl.col("x") > 0)["x"].to_numpy().min()
        self.scale, self.steepness = model.x_unit * np.exp(eta[2]), np.exp(eta[3])
        ends = self.row["log first x"], self.row["log last x"]
        self._evaluate: Callable[..., np.ndarray] = build_curve_function(model.shape, eta, *ends)
        self.is_rising = eta[1] > eta[0]

    def compute_height(self, x: Any) -> np.ndarray:
        """Give the curve at one x, at one for each draw, or at each of a column of them."""
        return self.model.y_unit * self._evaluate(compute_log_x(x / self.model.x_unit))

    def find_x(self, y: np.ndarray) -> Quantity:
        """Find by bisection the x at which each draw has some height; censored if there is none."""
        limits = np.log([self.lowest_dose, self.range[1]]) + _SEARCH_MARGIN * np.array([-1, 1])
        log_x, step = np.full(len(y), limits.mean()), np.ptp(limits) / 4
        for _ in range(_BISECTION_COUNT):
            is_short = (self.compute_height(np.exp(log_x)) < y) == self.is_rising
            log_x, step = log_x + np.where(is_short, step, -step), step / 2
        return Quantity(np.exp(log_x), log_x < limits[0] + 0.01, log_x > limits[1] - 0.01)

    def draw_noise(self, height: float, rng: np.random.Generator) -> np.ndarray:
        """Draw the error of one new reading near some height."""
        model, draws, row = self.model, self.draws, self.row
        share = expit(draws["growth"].ravel())
        relative = (1 - share) * row["y_scale"] ** 2 + share * (height / model.y_unit) ** 2
        variance = draws["sigma"][:, row["noise_level"]] ** 2 * relative
        variance = variance / (1 - np.ravel(draws.get("correlation", 0)) ** 2)
        frame = pl.DataFrame({name: row[name] for name in ("group", "group_range")})
        variance = variance + np.ravel(
            model.effects.compute_cluster_variance("shift", frame, draws)
        )
        return model.y_unit * rng.normal(0, np.sqrt(variance))


def compute_estimands(model: "CurveSpec", draws: Draws) -> Quantities:
    """Give each group's parameters and line, their comparisons with the reference's, and the noise."""
    groups, reference = design.split_groups(model.rows), model.table.reference or ""
    typical = pl.concat([rows[:1] for rows in groups.values()])
    typical = typical.select("group", "rises", "has_first", "has_last", *CURVE_PREDICTORS)
    etas = np.array(
        [
            typical[name].to_numpy()[:, None]
            + model.effects.build_matrix(name, typical) @ draws["effect"].T
            for name in CURVE_PREDICTORS
        ]
    )
    curves = {
        group: _TypicalCurve(model, draws, rows, etas[:, index])
        for index, (group, rows) in enumerate(groups.items())
    }
    scale = design.Scale.from_values(model.x_unit * model.rows["x"].to_numpy())
    end_x = min(curve.range[1] for curve in curves.values())
    sigma = np.exp(np.log(draws["sigma"]).mean(axis=1))
    estimands = {Key("sigma", "all"): Quantity(model.y_unit * sigma)}
    for group, curve in curves.items():
        x = scale.build_grid(curve.range[0], curve.range[1], _GRID_SIZE)
        line = curve.compute_height(x[:, None]).T
        estimands[Key("line", group)] = Quantity(line, is_positive=False, x=x)
        if end_x >= curve.range[0]:
            estimands[Key("end", group)] = Quantity(curve.compute_height(end_x), is_positive=False)
        summarize = _summarize_line if model.shape.line_axis else _summarize_saturation
        estimands |= {Key(name, group): quantity for name, quantity in summarize(curve)}
        rng = np.random.default_rng(1)
        for y in (
            np.ravel(model.table.options.get("invert", [])).tolist() if curve.row["rises"] else ()
        ):
            key = Key("inverse_prediction", group, y=y)
            estimands[key] = curve.find_x(y - curve.draw_noise(y, rng))
    return estimands | dict(_compare_with_reference(model, estimands, reference))


def _compare_with_reference(
    model: "CurveSpec", estimands: Quantities, reference: str
) -> Iterator[tuple[Key, Quantity]]:
    reported = model.table.outcome.estimands
    for key, quantity in estimands.items():
        other = estimands.get(Key(key.quantity, reference))
        if key.group == reference or other is None or not np.ptp(other.draws):
            continue
        if (name := f"{key.quantity}_difference") in reported:
            yield Key(name, key.group, reference), quantity - other
        elif (name := f"{key.quantity}_ratio") in reported and not _is_sign_uncertain(
            other.draws > 0
        ):
            yield Key(name, key.group, reference), quantity / other


def _is_sign_uncertain(is_positive: np.ndarray) -> bool:
    return THRESHOLDS.max_sign_error < is_positive.mean() < 1 - THRESHOLDS.max_sign_error


def _summarize_line(curve: _TypicalCurve) -> Iterator[tuple[str, Quantity]]:
    """Give the slope and intercept against x, or against its logarithm."""
    first, last = (curve.compute_height(x) for x in curve.range)
    positions = curve.model.shape.line_axis(curve.range)  # type: ignore[misc]
    slope = (last - first) / np.ptp(positions)
    yield "slope", Quantity(slope, is_positive=False)
    yield "intercept", Quantity(first - slope * positions[0], is_positive=False)


def _summarize_saturation(curve: _TypicalCurve) -> Iterator[tuple[str, Quantity]]:
    """Give the start, plateau and half, with an end open where the data may be far short of it."""
    model, is_rising = curve.model, curve.is_rising
    start, first, last, plateau = (curve.compute_height(x) for x in (0, *curve.range, np.inf))
    if not curve.row["rises"] or _is_sign_uncertain(is_rising):
        if curve.range[0] == 0:
            yield "start", Quantity(start, is_positive=False)
        return
    parameters = Parameters(plateau, curve.scale, curve.steepness)
    if not model.table.shape and curve.row["has_last"]:
        # The true shape may not be on offer. Every group's is taken to depart in the same way.
        factor = np.random.default_rng(0).lognormal(0, THRESHOLDS.extrapolation_sd, len(last))
        plateau = last + factor * (plateau - last)
    start_is_open, end_is_open = (
        (limit - height) / (limit - other) > THRESHOLDS.max_extrapolation
        for limit, height, other in [(start, first, plateau), (plateau, last, start)]
    )
    start_is_open &= curve.row["has_first"]
    if curve.row["has_first"]:
        yield "start", Quantity(start, start_is_open & is_rising, start_is_open & ~is_rising, False)
    else:
        yield "start", Quantity(_fix_value(model, "start", start), is_positive=False)
    if curve.row["has_last"]:
        below, above = end_is_open & ~is_rising, end_is_open & is_rising
        yield "plateau", Quantity(plateau, below, above, is_positive=False)
    else:
        yield "plateau", Quantity(_fix_value(model, "plateau", plateau), is_positive=False)
    half = curve.find_x((start + plateau) / 2)
    above = half.above | end_is_open & curve.row["has_last"]
    yield "half", Quantity(half.draws, start_is_open, above)
    for name, compute in model.shape.derived_parameters.items():
        values = compute(parameters)
        yield name, Quantity(values, is_positive=bool(values.min() > 0))


def _fix_value(model: "CurveSpec", option: str, draws: np.ndarray) -> np.ndarray:
    """Give a fixed end's value exactly, without the draws' rounding error."""
    return np.full_like(draws, model.table.options.get(option, 0))
