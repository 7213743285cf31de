"""Count the biological replicates and the rows behind each treatment and answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from . import design
from .findings import Extension
from .formatting import get_label_sort_key
from .reading import Table

#: More groups than this are taken for the wells of a plate, which keep their order.
MAX_COMPARED_GROUPS = 24


class Replication(NamedTuple):
    """A table's rows, with the columns ``replicate`` (null without samples) and ``position``.

    Attributes
    ----------
    name
        What the file calls the replicates: the coarsest of the columns that label samples.
    treatments
        The ``group``, any ``by``, and the numbers of ``samples`` and ``rows`` at each ``position``.
        The reference comes first, except on a plate.
    """

    name: str
    rows: pl.DataFrame
    treatments: pl.DataFrame

    def count_answer(self, answer: dict[str, Any]) -> tuple[int | None, int]:
        """Count the distinct replicates and the rows in the treatments that an answer involves."""
        is_involved = pl.col("group").is_in([answer["group"], answer["versus"]])
        if answer["by"]:
            is_involved &= pl.col("by").is_in([answer["by"], answer["by_versus"]])
        replicates = self.rows["replicate"].filter(self.rows.select(is_involved).to_series())
        return replicates.n_unique() if self.name else None, len(replicates)


def find_replication(table: Table, extensions: Sequence[Extension] = ()) -> Replication:
    """Find the replicates among the named samples, and the labels that ``extensions`` added."""
    rows = design.attach_labels(table)
    labels = design.list_labels(rows, [extension.level for extension in extensions])
    units = [label for label in labels if _may_be_unit(rows, label)] or labels
    column = min(units, key=lambda label: rows[label].n_unique(), default=None)
    rows = rows.with_columns(
        replicate=pl.col(column).cast(str) if column else pl.lit(None, pl.String)
    )
    is_plate = rows["group"].n_unique() > MAX_COMPARED_GROUPS

    def get_sort_key(treatment: dict[str, Any]) -> tuple[Any, ...]:
        level_key = get_label_sort_key(treatment.get("by", ""), table.by_reference)
        first_group = None if is_plate else table.reference
        return level_key, get_label_sort_key(treatment["group"], first_group)

    factors = list(design.list_factors(rows))
    counts = rows.group_by(factors, maintain_order=True).agg(
        samples=pl.col("replicate").drop_nulls().n_unique(), rows=pl.len()
    )
    treatments = pl.DataFrame(sorted(counts.to_dicts(), key=get_sort_key))
    treatments = treatments.with_columns(position=pl.int_range(pl.len()))
    rows = rows.join(treatments.select(*factors, "position"), factors, maintain_order="left")
    return Replication(design.get_column_name(table, column) if column else "", rows, treatments)


def _may_be_unit(rows: pl.DataFrame, label: str) -> bool:
    """Test whether a column was named as samples, or else contains whole samples or lies in groups.

    Any other label, such as the visit at which every patient was seen, is a condition.
    """
    samples = design.list_sample_columns(rows)
    if label in samples:
        return True
    if samples:
        return design.contains_samples(rows, label)
    return rows.n_unique([label, "group"]) == rows.n_unique(label)
