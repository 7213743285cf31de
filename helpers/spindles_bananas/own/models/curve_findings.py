"""What a curve's model says of its own shape: which groups are flat, and which it does not follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from .. import design
from ..estimates import Key, Quantities
from ..findings import Finding
from ..outcomes import LINES
from ..residuals import measure_misfit
from ..thresholds import THRESHOLDS
from .curve_building import build_curve
from .curve_spec import CurveSpec
from .curves import rank_shapes

#: The extensions that take up a departure from the shape.
MISFIT_CODES = ("shift", "serial")


class _Misfit(NamedTuple):
    """A group's smooth departure from its curve, as a share of the curve's height."""

    share: float
    p_value: float


def list_findings(model: CurveSpec, estimands: Quantities) -> Iterator[Finding]:
    """Give the groups that a fit does not follow, those that are flat, and any line that would do."""
    table, columns = model.table, (model.table.names["x"],)
    misfits, limit = _find_significant_misfits(model), THRESHOLDS.max_lack_of_fit
    largest = max((misfit.share for misfit in misfits.values()), default=0)
    alternatives: tuple[str, ...] = ()
    if table.shape and largest > THRESHOLDS.max_named_lack_of_fit:
        alternatives = _list_alternatives(model, largest)
        limit = THRESHOLDS.max_named_lack_of_fit if alternatives else limit
    if withheld := tuple(group for group, misfit in misfits.items() if misfit.share > limit):
        p_value = min(misfits[group].p_value for group in withheld)
        groups = withheld if "group" in table.names else ()
        yield Finding("bend", "withheld", p_value, columns, groups, models=alternatives)
    others = [group for group in model.rows["group"].unique().sort() if group not in withheld]
    flat_groups = tuple(group for group in others if Key("half", group) not in estimands)
    if flat_groups and not model.shape.line_axis:
        yield Finding("flat", "noted", columns=columns, groups=flat_groups)
    if not table.shape and (lines := _list_straight_shapes(model)):
        yield Finding("straight", "noted", columns=columns, models=lines)


def _find_significant_misfits(model: CurveSpec) -> dict[str, _Misfit]:
    misfits = _measure_misfits(model)
    alpha = THRESHOLDS.lack_of_fit_alpha / max(len(misfits), 1)
    return {group: misfit for group, misfit in misfits.items() if misfit.p_value < alpha}


def _measure_misfits(model: CurveSpec) -> dict[str, _Misfit]:
    """Give the misfit of each group that is not flat.

    A weak group's is a share of half the highest curve's, since groups may share their shifts.
    """
    rows = model.rows.with_columns(curve=model.predict_mode()[0])
    rows = rows.with_columns(error=pl.col("y") - pl.col("curve"))
    if labels := design.list_labels(rows, [extension.level for extension in model.extensions]):
        rows = rows.group_by("group", *labels, "x", maintain_order=True).agg(
            pl.mean("curve", "error")
        )
    groups = design.split_groups(rows.select("group", "x", "curve", "error"))
    heights = {group: np.ptp(rows["curve"].to_numpy()) for group, rows in groups.items()}
    floor, flat_groups, misfits = max(heights.values()) / 2 + 1e-9, model.flat_groups, {}
    for group, rows in groups.items():
        rms, p_value = measure_misfit(rows["x"], rows["error"].to_numpy())
        if group not in flat_groups:
            misfits[group] = _Misfit(rms / max(heights[group], floor), p_value)
    return misfits


def _list_alternatives(model: CurveSpec, largest: float) -> tuple[str, ...]:
    """Name the shapes that leave less than a third of the named shape's ``largest`` misfit."""
    added = tuple(e for e in model.extensions if e.code not in MISFIT_CODES)
    alternatives = []
    for name, other in rank_shapes(model.table, added).items():
        # A shape with about as many parameters as x has values would follow anything
        is_rival = name != model.table.shape and other.shape.size <= model.rows["x"].n_unique() - 3
        if is_rival and all(m.share < largest / 3 for m in _measure_misfits(other).values()):
            alternatives.append(name)
    return tuple(alternatives)


def _list_straight_shapes(model: CurveSpec) -> tuple[str, ...]:
    """Name the lines that follow the data, and predict at least as well as a curve."""
    if model.flat_groups:
        return ()
    names = LINES if model.rows["x"].to_numpy().min() > 0 else LINES[:1]
    straight = []
    for name in names:
        line = build_curve(model.table, name, model.extensions)
        if line.approximate_elpd > model.approximate_elpd - 1:
            shares = [misfit.share for misfit in _find_significant_misfits(line).values()]
            if max(shares, default=0) <= THRESHOLDS.max_lack_of_fit:
                straight.append(name)
    return tuple(straight)
