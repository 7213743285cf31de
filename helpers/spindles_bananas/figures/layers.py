"""What a figure of a reader's data shows, for both the drawing and its caption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..own import design, messages, phrases
from ..own.findings import Extension
from ..own.formatting import format_group, get_x_name, get_y_name
from ..own.reading import Table
from ..own.replication import MAX_COMPARED_GROUPS, find_replication
from ..own.verdict import Verdict

MAX_POINTS = 10_000
#: More curves than this get a panel each.
MAX_SHARED_CURVES = 6


class Effects(NamedTuple):
    """The answers that compare each group with the reference on one scale, and their labels."""

    title: str
    null: int
    labels: list[str]
    answers: list[dict[str, Any]]


@dataclass(frozen=True)
class Layers:
    """The contents of a figure, in which each treatment has a ``position``.

    Attributes
    ----------
    treatments
        Each one's ``label``, and numbers of ``samples`` and ``rows``.
    points, means
        The ``position``, ``replicate``, ``x`` and ``y`` of the rows, and of each replicate's mean.
    bands
        Frames of ``position``, ``x``, ``mean``, ``lower`` and ``upper``.
    x_label
        Without an x, it is the ``factor_name``.
    has_replicate_labels
        False for a column that was not named, of which a table keeps only codes.
    """

    treatments: pl.DataFrame
    points: pl.DataFrame
    means: pl.DataFrame
    bands: list[pl.DataFrame]
    factor_name: str
    replicate_name: str
    x_label: str
    y_label: str
    has_x: bool
    log_x: bool
    log_y: bool = False
    has_zero_line: bool = False
    has_replicate_labels: bool = True
    effects: Sequence[Effects] = ()

    @property
    def is_grid(self) -> bool:
        """Whether each curve has its own panel."""
        return self.has_x and len(self.treatments) > MAX_SHARED_CURVES

    @property
    def is_plate(self) -> bool:
        """Whether there are too many curves for the figure to compare them."""
        return self.has_x and len(self.treatments) > MAX_COMPARED_GROUPS

    @property
    def has_repeats(self) -> bool:
        """Whether any replicate's mean is of several rows."""
        return bool((self.means["rows"] > 1).any())

    @property
    def has_pairs(self) -> bool:
        """Whether any replicate is in several groups, at one level of the second factor."""
        return bool(self.means.select("replicate", "by").is_duplicated().any())


def compute_responses(table: Table, values: np.ndarray) -> np.ndarray:
    """Divide the ``values`` of each row by its exposure or its number of trials."""
    for column in ("per", "total"):
        if column in table.frame:
            return values / table.frame[column].to_numpy()
    return values


def build_layers(
    table: Table,
    lines: Sequence[pl.DataFrame] = (),
    *,
    y: np.ndarray | None = None,
    extensions: Sequence[Extension] = (),
) -> Layers:
    """Arrange the rows, with their responses or else ``y``, and ``lines`` like that of a `Fit`."""
    replicate_name, rows, treatments = find_replication(table, extensions)
    factors = list(design.list_factors(rows))
    rows = rows.with_columns(
        y=compute_responses(table, rows["y"].to_numpy()) if y is None else y,
        by=pl.col("by") if "by" in rows else pl.lit(""),
    )
    cells = rows.drop_nulls("replicate").group_by("position", "by", "replicate", "x")
    means = cells.agg(pl.mean("y"), rows=pl.len()).sort("position", "replicate", "x")
    x = rows["x"].to_numpy()
    if len(rows) > MAX_POINTS:
        is_extreme = pl.col("y").abs().rank("ordinal", descending=True) <= 5
        rows = rows.filter(is_extreme | (pl.int_range(pl.len()).shuffle(0) < MAX_POINTS))
    spans_decades = x.min() >= 0 and x.max() > 0 and x.max() >= 50 * x[x > 0].min()
    is_log_model = "dose" in table.options or table.shape == "log_line"
    named = [factor for factor in factors if factor in table.names]
    factor_name = ", ".join(table.names[factor] for factor in named)
    return Layers(
        treatments=treatments.with_columns(label=pl.concat_str(named or factors, separator=", ")),
        points=rows.select("position", "replicate", "x", "y"),
        means=means,
        bands=[line.join(treatments, factors).sort("position", "x") for line in lines],
        factor_name=factor_name,
        replicate_name=replicate_name,
        has_replicate_labels=replicate_name in table.names.values(),
        x_label=get_x_name(table) if np.ptp(x) else factor_name,
        y_label=get_y_name(table),
        has_x=bool(np.ptp(x)),
        log_x=is_log_model or bool(spans_decades and design.Scale.from_values(x).shift),
    )


def build_verdict_layers(verdict: Verdict) -> Layers:
    """Arrange the data, the fit with the most weight, and the leading comparisons."""
    fit = verdict.shown
    lines = [fit.line] if verdict.answers else []
    layers = build_layers(verdict.table, lines, extensions=fit.model.extensions)
    if layers.is_plate:
        return layers
    comparisons = [a for a in messages.rank_answers(verdict) if a["versus"] and not a["by_versus"]]
    ranked = dict.fromkeys(answer["quantity"] for answer in comparisons)
    quantities = sorted(ranked, key=lambda quantity: quantity == "end_ratio")[:1]
    if quantities == ["plateau_ratio"]:
        quantities.append("half_ratio")
    effects = [
        _build_effects(verdict.table, layers.treatments, answers)
        for quantity in quantities
        if (answers := [answer for answer in comparisons if answer["quantity"] == quantity])
    ]
    return replace(layers, effects=effects)


def _build_effects(
    table: Table, treatments: pl.DataFrame, answers: list[dict[str, Any]]
) -> Effects:
    """Put the ``answers`` in the order of the treatments, with any averages last."""
    positions = {(row["group"], row.get("by")): row["position"] for row in treatments.to_dicts()}
    answers = sorted(answers, key=lambda a: positions.get((a["group"], a["by"]), np.inf))
    labels = [answer["group"] for answer in answers]
    if "by" in table.names:
        labels = [f"{answer['group']}, {answer['by'] or 'average'}" for answer in answers]
    is_ratio = answers[0]["quantity"].endswith("ratio")
    relation = "to" if is_ratio else "from"
    title = (
        f"{phrases.name_comparison(answers[0])} {relation} {format_group(table, table.reference)}"
    )
    return Effects(title, int(is_ratio), labels, answers)
