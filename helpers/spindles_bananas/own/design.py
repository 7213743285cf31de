"""The design of an experiment: its groups, times, samples and covariates."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from .reading import Table

LABEL_PREFIX = "label: "
#: The columns whose combinations of values define the clusters of one level.
Level = tuple[str, ...]


def standard(table: Table) -> pl.DataFrame:
    """Give a table's columns the same names for every outcome.

    Parameters
    ----------
    table
        Of any outcome.

    Returns
    -------
    polars.DataFrame
        The rows, always with the columns ``group``, ``x`` and ``y``. A ``treatment`` is a group, or
        its combination with a level of the second factor ``by``.
    """
    names = {table.outcome.response: "y", table.outcome.predictor: "x"}
    frame = table.frame.rename(names, strict=False)
    defaults = {"group": pl.lit("all"), "x": pl.lit(0.0)}
    frame = frame.with_columns(**{name: defaults[name] for name in defaults if name not in frame})
    return frame.with_columns(treatment=pl.concat_str(list_factors(frame), separator=", "))


def attach_labels(table: Table) -> pl.DataFrame:
    """Give the `standard` rows and the unused labels, of which a missing one is unlike any other."""
    unique_label = pl.format("none {}", pl.int_range(pl.len()))
    labels = table.labels.select(
        pl.nth(index).cast(pl.String).fill_null(unique_label).alias(f"{LABEL_PREFIX}{name}")
        for index, name in enumerate(table.labels.columns)
    )
    return standard(table).hstack(labels.get_columns())


def get_column_name(table: Table, column: str) -> str:
    """Get what the file calls a column of `attach_labels`."""
    role = {"x": table.outcome.predictor, "y": table.outcome.response}.get(column, column)
    return table.names.get(role, column.removeprefix(LABEL_PREFIX))


def list_factors(frame: pl.DataFrame) -> tuple[str, ...]:
    """Name the columns that define a treatment."""
    return ("group", "by") if "by" in frame else ("group",)


def list_sample_columns(frame: pl.DataFrame) -> list[str]:
    """Name the columns that were given as samples."""
    return [name for name in frame.columns if name.startswith("sample")]


def contains_samples(frame: pl.DataFrame, label: str) -> bool:
    """Test whether each sample of each group has only one value of the column ``label``."""
    columns = [*list_sample_columns(frame), "group"]
    return frame.n_unique(columns) == frame.n_unique([*columns, label])


def index_clusters(frame: pl.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Give each row the index of the first row that has the same values in some columns."""
    if not columns:
        return np.zeros(len(frame), int)
    first_index = pl.int_range(pl.len()).alias("index")
    rows = frame.select(*dict.fromkeys(columns), first_index)
    return rows.select(pl.col("index").min().over(columns)).to_series().to_numpy()


def index_previous(frame: pl.DataFrame) -> np.ndarray:
    """Give the index of the row before each in its ``series``, along x; −1 for the first."""
    previous = pl.col("index").shift(fill_value=-1).over("series", order_by="x")
    rows = frame.select("series", "x", index=pl.int_range(pl.len()))
    return rows.select(previous).to_series().to_numpy()


def attach_series(frame: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    """Add the column ``series``: the rows of one treatment and, if followed along x, one sample."""
    followed = [
        column
        for column in labels
        if frame.n_unique([column, "treatment", "x"]) > frame.n_unique([column, "treatment"])
    ]
    return frame.with_columns(series=index_clusters(frame, ["treatment", *followed]))


def measure_series_length(frame: pl.DataFrame) -> float:
    """Give the mean number of rows in a ``series``, or zero if any has two rows at one x."""
    if frame.n_unique(["series", "x"]) < len(frame):
        return 0
    return len(frame) / frame["series"].n_unique()


def list_labels(frame: pl.DataFrame, levels: Sequence[Level]) -> list[str]:
    """Name the sample columns, and any unused labels that some levels draw on."""
    added = [column for level in levels for column in level if column.startswith(LABEL_PREFIX)]
    return [*list_sample_columns(frame), *dict.fromkeys(added)]


def list_covariates(frame: pl.DataFrame) -> list[str]:
    """Name the columns to adjust for."""
    return [name for name in frame.columns if name.startswith("adjust: ")]


def split_groups(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Give each group's rows, in the order of first appearance."""
    return {str(key[0]): rows for key, rows in frame.partition_by("group", as_dict=True).items()}


def list_cluster_levels(
    frame: pl.DataFrame, columns: Sequence[str] | None = None, known: Sequence[Level] = ()
) -> list[Level]:
    """List the sets of columns that may define a cluster, from the coarsest to the finest.

    A label in one of ``columns``, by default the samples', may mean the same block in every group,
    the same animal at every time, or a new dish in each animal. Allowing for all of these is right
    whichever it is. A level is left out if it divides the rows as an earlier or ``known`` one does,
    as the treatments or times do, or into single rows.
    """
    columns = list_sample_columns(frame) if columns is None else columns
    factors = list_factors(frame)
    crossings = [(), *_list_subsets(factors), (*factors, "x")]
    candidates = [(*labels, *other) for other in crossings for labels in _list_subsets(columns)]
    fixed = [*known, *crossings, ("x",)]
    partitions = {index_clusters(frame, level).tobytes() for level in fixed}
    partitions.add(np.arange(len(frame)).tobytes())
    levels = []
    for level in candidates:
        if (partition := index_clusters(frame, level).tobytes()) not in partitions:
            levels.append(level)
            partitions.add(partition)
    return sorted(levels, key=lambda level: ("x" in level, frame.n_unique(level)))


def _list_subsets(columns: Sequence[str]) -> list[Level]:
    sizes = range(1, len(columns) + 1)
    return [subset for size in sizes for subset in itertools.combinations(columns, size)]


@dataclass(frozen=True)
class Scale:
    """A map of x onto −1 to 1. With a ``shift`` it is logarithmic, and still defined at zero."""

    low: float
    span: float
    shift: float | None = None

    @classmethod
    def from_values(cls, x: np.ndarray) -> Self:
        """Choose a scale that is logarithmic if the values crowd the low end, as doses do."""
        span, middle = np.ptp(x) or 1.0, np.median(np.unique(x)) - x.min()
        # This shift maps the middle value to zero
        shift = middle**2 / (span - 2 * middle) if 0 < middle < span / 3 else None
        return cls(x.min(), span, shift)

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Map values of x onto the scale; rounding gives the same draws in any units."""
        fraction = (x - self.low) / self.span
        if self.shift:
            fraction = np.log1p((x - self.low) / self.shift) / np.log1p(self.span / self.shift)
        return (2 * fraction - 1).round(9) + 0.0

    def build_grid(self, first: float, last: float, point_count: int) -> np.ndarray:
        """Give values of x from ``first`` to ``last`` that are evenly spaced on the scale."""
        if not self.shift:
            return np.linspace(first, last, point_count)
        origin = self.low - self.shift
        x = (origin + np.geomspace(first - origin, last - origin, point_count)).clip(first, last)
        x[0], x[-1] = first, last  # exactly, whatever the rounding
        return x


def bin_predictor(x: np.ndarray, bin_count: int) -> np.ndarray:
    """If x has more than ``bin_count`` values, replace each by the mean of its bin.

    Rows in a bin share sufficient statistics, so a long file costs Stan no more than a short one.
    """
    if len(np.unique(x)) <= bin_count:
        return x
    position = (Scale.from_values(x).transform(x) * bin_count / 2).round()
    bin_index = np.unique(position, return_inverse=True)[1]
    binned = (np.bincount(bin_index, x) / np.bincount(bin_index))[bin_index]
    return np.where((x == x.min()) | (x == x.max()), x, binned)
