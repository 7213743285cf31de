"""The means, changes and comparisons that follow from a GLMM's marginal means."""

import datetime as dt
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.special import logit

from .. import design
from ..estimates import TAIL, Key, Quantities, Quantity
from ..reading import Table
from ..thresholds import THRESHOLDS
from .effects import Draws
from .glmm_means import TreatmentMeans, choose_mix

if TYPE_CHECKING:
    from .glmm import GlmmSpec

_TIME_BINS = 60
_GRID_SIZE = 49

Window = tuple[float, float]
#: How two means are compared on each scale, and how two such comparisons are.
_SCALES: dict[str, tuple[Callable[..., Quantity], Callable[..., Quantity]]] = {
    "difference": (Quantity.__sub__, Quantity.__sub__),
    "ratio": (lambda a, b: a.to_positive() / b.to_positive(), Quantity.__truediv__),
    "odds_ratio": (lambda a, b: a.to_odds() / b.to_odds(), Quantity.__truediv__),
}


class _Means:
    """The marginal means of a group at one level of ``by``, or for None over all its levels."""

    def __init__(self, model: "GlmmSpec", draws: Draws) -> None:
        self.model, mix = model, choose_mix(model)
        self.times = model.rows["x"].unique().sort().to_numpy()
        self.levels = model.rows["by"].unique().sort().to_list() if "by" in model.rows else []
        self.treatments = {}
        for rows in model.rows.partition_by("treatment"):
            level = rows["by"][0] if self.levels else None
            self.treatments[rows["group"][0], level] = TreatmentMeans(model, draws, rows, mix)
        self.compute_mean = functools.cache(self._compute_mean)

    def list_parts(self, group: str, level: str | None) -> list[TreatmentMeans]:
        """List the treatments to average; none if one of them has no rows."""
        keys = [(group, other) for other in self.levels if level is None] or [(group, level)]
        return [self.treatments[key] for key in keys] if {*keys} <= {*self.treatments} else []

    def find_window(self, *keys: tuple[str, str | None]) -> Window | None:
        """Give the times that some groups and levels all have."""
        parts = [self.list_parts(*key) for key in keys]
        return _intersect_ranges([p.range for some in parts for p in some]) if all(parts) else None

    def compute_line(self, group: str, level: str | None, x: np.ndarray) -> Quantity:
        lines = [part.compute_line(x) for part in self.list_parts(group, level)]
        return replace(
            lines[0],
            draws=np.mean([line.draws for line in lines], axis=0),
            below=all(line.below for line in lines),
            above=all(line.above for line in lines),
        )

    def _compute_mean(self, group: str, level: str | None, window: Window) -> Quantity:
        times = self.times[(self.times >= window[0]) & (self.times <= window[1])]
        bins = np.array_split(times, min(len(times), _TIME_BINS))
        line = self.compute_line(group, level, np.array([values.mean() for values in bins]))
        draws = np.average(line.draws, axis=1, weights=list(map(len, bins)))
        return replace(line, draws=draws, times=window if self.times[1:].size else None, x=None)

    def compute_change(self, group: str, level: str | None, window: Window, scale: str) -> Quantity:
        first, last = (self.compute_mean(group, level, (time, time)) for time in window)
        return replace(_SCALES[scale][0](last, first), times=window)


def compute_estimands(model: "GlmmSpec", draws: Draws) -> Quantities:
    """Give each group's line, mean and comparisons, with none extrapolated in time."""
    means, x = _Means(model, draws), model.rows["x"].to_numpy()
    estimands, scale = {}, design.Scale.from_values(x)
    for (group, level), treatment in means.treatments.items():
        first, last = treatment.range
        grid = scale.build_grid(first, last, _GRID_SIZE if last > first else 1)
        estimands[Key("line", group, by=level)] = treatment.compute_line(grid)
    if "dose" in model.table.options:
        return dict(_summarize_doses(means)) | estimands

    ranges = [treatment.range for treatment in means.treatments.values()]
    common = _intersect_ranges([(first, last) for first, last in ranges if last > first])
    change_scale = "ratio" if "change_ratio" in model.table.outcome.estimands else "difference"
    for group in model.rows["group"].unique(maintain_order=True):
        for level in [None, *means.levels]:
            if not (window := means.find_window((group, level))):
                continue
            estimands |= _compare_with_reference(means, group, level, change_scale)
            has_times = window[1] > window[0]
            mean = means.compute_mean(group, level, common if common and has_times else window)
            estimands[Key("mean", group, by=level)] = mean
            if has_times and not (mean.below or mean.above):
                change = means.compute_change(group, level, window, change_scale)
                estimands[Key("change", group, by=level)] = change
            line = estimands.get(Key("line", group, by=level))
            if has_times and change_scale == "ratio" and line and not line.below:
                for name, quantity in _summarize_time_course(line.x, line.draws).items():
                    estimands[Key(name, group, by=level)] = quantity
    return estimands


def _compare_with_reference(
    means: _Means, group: str, level: str | None, change_scale: str
) -> Iterator[tuple[Key, Quantity]]:
    """Compare a group with the reference at one level, and that comparison with the reference level's."""
    table = means.model.table
    reference, by_reference = table.reference or "", table.by_reference
    pair = [(group, level), (reference, level)]
    if group == reference or not (window := means.find_window(*pair)):
        return
    scales = [name for name in _SCALES if name in table.outcome.estimands]
    if table.frame[table.outcome.response].to_numpy().min() < 0:
        scales.remove("ratio")

    def compare_means(scale: str, by: str | None, times: Window) -> Quantity:
        return _SCALES[scale][0](*(means.compute_mean(g, by, times) for g in (group, reference)))

    for scale in scales:
        yield Key(scale, group, reference, level), compare_means(scale, level, window)
    if window[1] > window[0]:
        changes = [means.compute_change(*key, window, change_scale) for key in pair]
        key = Key(f"change_{change_scale}", group, reference, level)
        yield key, _SCALES[change_scale][1](*changes)
        start = compare_means(change_scale, level, (window[0], window[0]))
        yield Key(f"first_{change_scale}", group, reference, level), start
    shared = means.find_window(*pair, (group, by_reference), (reference, by_reference))
    if shared and level not in (None, by_reference):
        for scale in scales:
            comparisons = [compare_means(scale, by, shared) for by in (level, by_reference)]
            key = Key(f"interaction_{scale}", group, reference, level, by_reference)
            yield key, _SCALES[scale][1](*comparisons)


def _summarize_doses(means: _Means) -> Iterator[tuple[Key, Quantity]]:
    """Give the dose at which half of the trials respond, beyond the background, and its ratios."""
    halves, reference = {}, means.model.table.reference or ""
    margin = logit(THRESHOLDS.max_extrapolation)
    for key, treatment in means.treatments.items():
        doses = treatment.rows.filter(pl.col("x") > 0)["x"].to_numpy()
        log_x = np.linspace(np.log(doses.min()), np.log(doses.max()), _GRID_SIZE)
        log_odds = treatment.compute_predictors(np.exp(log_x))[1][0]
        log_odds += np.sum([part.share * part.means[0] for part in treatment.bins], axis=0)[:, None]
        # Beyond the doses, the line through the two ends is extended
        slope = (log_odds[:, -1] - log_odds[:, 0]) / (np.ptp(log_x) or 1)
        index = (log_odds > 0).argmax(axis=1)
        is_low, is_high = log_odds[:, 0] > 0, np.all(log_odds <= 0, axis=1)
        steps = log_odds[:, [0, -1]].T / np.maximum(slope, 1e-9)
        beyond = log_x[[0, -1], None] - steps.clip(-20, 20)
        log_half = np.select([is_low, is_high], beyond, _interpolate_root(log_x, log_odds, index))
        below, above = log_odds[:, 0] > margin, log_odds[:, -1] < -margin
        is_flat = slope <= 0
        halves[key] = Quantity(np.exp(log_half), below | is_flat & ~above, above | is_flat & ~below)
    for (group, level), half in halves.items():
        yield Key("half", group, by=level), half
        if group != reference and (reference, level) in halves:
            yield Key("half_ratio", group, reference, level), half / halves[reference, level]


def _intersect_ranges(ranges: list[Window]) -> Window | None:
    """Give the range that lies within all of some ranges, if there is one."""
    if not ranges:
        return None
    first, last = max(first for first, _ in ranges), min(last for _, last in ranges)
    return (first, last) if first <= last else None


def _summarize_time_course(x: Any, line: np.ndarray) -> dict[str, Quantity]:
    """Give the peak and the halving time, where there is one."""
    log_change = np.log(line / line[:, :1])
    quantities = {}
    highest = log_change[:, np.median(log_change, axis=0).argmax()]
    if np.mean((highest > 0) & (highest > log_change[:, -1])) > THRESHOLDS.min_peak_probability:
        # The peak is where the slope, taken between grid points, passes zero
        index = log_change.argmax(axis=1).clip(1, len(x) - 2)
        peak = _interpolate_root((x[1:] + x[:-1]) / 2, np.diff(log_change), index)
        quantities["peak"] = Quantity(peak, is_positive=False)
    if np.mean(log_change[:, -1] < 0) > 1 - TAIL:
        has_halved = log_change < -np.log(2)
        is_censored = ~has_halved.any(axis=1)
        half = _interpolate_root(x, log_change + np.log(2), has_halved.argmax(axis=1))
        half = np.where(is_censored, x[-1], half)
        quantities["half"] = Quantity(half, above=is_censored, is_positive=False)
    return quantities


def _interpolate_root(x: np.ndarray, values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Find where each row of ``values`` passes zero, between columns ``index - 1`` and ``index``."""
    before, after = (values[np.arange(len(index)), column] for column in (index - 1, index))
    return x[index - 1] + (x[index] - x[index - 1]) * (before / (before - after)).clip(0, 1)


def list_fitted_values(table: Table, line: pl.DataFrame) -> list[dict[str, Any]]:
    """Interpolate the line at each group's own times, as ``summary.json`` lists it."""
    records = []
    for rows in design.standard(table).partition_by("treatment"):
        labels = rows.select(design.list_factors(rows)).row(0, named=True)
        x, grid = rows["x"].unique().sort().to_numpy(), line.filter(**labels)
        if grid.is_empty():  # its answers are withheld
            continue
        columns = labels | {"time": x if "time" in table.frame else [None]}
        for name in ("mean", "lower", "upper"):
            values = grid[name].to_numpy()
            if values.min() > 0:
                columns[name] = np.exp(np.interp(x, grid["x"], np.log(values)))
            else:
                columns[name] = np.interp(x, grid["x"], values)
        records += pl.DataFrame(columns).to_dicts()
    if table.origin:
        for record in records:
            moment = table.origin + dt.timedelta(seconds=round(record["time"] * 86_400))
            record["date"] = moment.isoformat().removesuffix("T00:00:00")
    return records
