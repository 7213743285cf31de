"""The `Table` that a reader returns, and its JSON serialization."""

import datetime as dt
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from ..outcomes import OUTCOMES, Outcome

#: The ``file_name`` of a table that was read from a data frame.
FRAME_NAME = "a data frame"
_CONTROL_LABELS = ["control", "controls", "ctrl", "ctl", "untreated", "placebo", "vehicle", "dmso"]
_CONTROL_LABELS += ["mock", "sham", "wildtype", "wt", "none"]
_MAX_LISTED_RANGES = 100
_DTYPES = {str(dtype): dtype for dtype in (pl.String, pl.Float64, pl.Int64)}


class Invocation(NamedTuple):
    """What a suggested command needs besides the reader's keywords."""

    path: str = ""
    output_directory: str = "report"
    figure_options: tuple[tuple[str, Any], ...] = ()
    is_command: bool = False

    def redact_paths(self) -> Self:
        """Reduce each absolute path to its last component."""
        paths = self.path, self.output_directory
        path, directory = (Path(p).name if Path(p).is_absolute() else p for p in paths)
        return self._replace(path=path, output_directory=directory)


@dataclass(frozen=True, eq=False)
class Table:
    """The usable rows of a file or data frame.

    Attributes
    ----------
    frame
        The rows, sorted, so that their order in the file has no effect on any result.
    names
        For each column of the frame that came from the file, what the file calls it.
    file_name
        The file's name, without its directory.
    incomplete
        The numbers of the rows in which a value is missing.
    origin
        Where times were dates, the earliest; the frame then counts days from it.
    rows
        For each row of the frame, its row number in the source.
    labels
        For each row of the frame, the unused columns that could label samples, as codes:
        integers for text, and ranks as floats for numbers.
    reference, by_reference
        The group that the others are compared with, and likewise the level of a second factor.
    independent, shape
        As they were given to the reader.
    options
        The keywords that were given, which would read the file in the same way again.
    sheet
        The name of the sheet, if the file is a workbook.
    notes
        Sentences on how the file was understood.
    left_out
        For each reason to leave a row out, the numbers of those rows.
    outcome
        The kind of response; by default, the one whose response column the frame has.
    invocation
        How the file was named, for suggested commands. It is neither saved nor compared.
    """

    frame: pl.DataFrame
    names: dict[str, str]
    file_name: str
    incomplete: list[int] = field(default_factory=list)
    origin: dt.datetime | None = None
    rows: list[int] = field(default_factory=list)
    labels: pl.DataFrame = field(default_factory=pl.DataFrame)
    reference: str | None = None
    independent: bool = False
    shape: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[int]] = field(default_factory=dict)
    outcome: Outcome = None  # type: ignore[assignment]
    by_reference: str | None = None
    invocation: Invocation = field(default=Invocation())

    def __post_init__(self) -> None:
        if self.outcome is None:
            outcome = next(o for o in OUTCOMES.values() if o.response in self.frame.columns)
            object.__setattr__(self, "outcome", outcome)
        if not self.rows:  # as if the frame were saved under a header
            object.__setattr__(self, "rows", list(range(2, len(self.frame) + 2)))
        if self.reference is None and "group" in self.frame.columns:
            object.__setattr__(self, "reference", _choose_default_reference(self.frame["group"]))
        if self.by_reference is None and "by" in self.frame.columns:
            object.__setattr__(self, "by_reference", _choose_default_reference(self.frame["by"]))

    def __repr__(self) -> str:
        source = f"sheet {self.sheet!r} of {self.file_name}" if self.sheet else self.file_name
        sentences = [f"Read {len(self.frame):,} rows from {source}.", *self.notes]
        if not self.incomplete:
            sentences.append("No values are missing.")
        for reason, rows in self.left_out.items():
            sentences.append(f"Left out {_format_row_ranges(rows)}: {reason}.")
        return " ".join(sentences)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.to_json() == other.to_json()

    def save(self, path: str | Path) -> None:
        """Write the whole table as JSON, without the source's directory.

        Parameters
        ----------
        path
            The file to create or overwrite.
        """
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a table that `save` wrote.

        Parameters
        ----------
        path
            The JSON file, such as a report's ``data.json``.

        Returns
        -------
        Table
            A table equal to the one that was saved.
        """
        fields = json.loads(Path(path).read_text(encoding="utf-8"))
        for key in ("frame", "labels"):
            columns = fields[key].items()
            fields[key] = pl.DataFrame(
                {
                    name: pl.Series(column["values"], dtype=_DTYPES[column["type"]])
                    for name, column in columns
                }
            )
        fields["origin"] = fields["origin"] and dt.datetime.fromisoformat(fields["origin"])
        fields["outcome"] = OUTCOMES.get(fields.get("outcome"))
        return cls(**fields)

    def to_json(self) -> str:
        """Give the text that `save` writes."""

        def encode_value(value: pl.DataFrame | dt.datetime) -> Any:
            if isinstance(value, dt.datetime):
                return value.isoformat()
            return {
                column.name: {"type": str(column.dtype), "values": column.to_list()}
                for column in value
            }

        fields = vars(self) | {"outcome": self.outcome.name}
        del fields["invocation"]
        return json.dumps(fields, default=encode_value)


def _choose_default_reference(groups: pl.Series) -> str:
    """Choose a label that means a control, or else the first."""
    labels = groups.unique().sort().cast(pl.String)
    words = {"".join(filter(str.isalnum, label.casefold())): label for label in labels.reverse()}
    numbers = labels.str.replace(",", ".").cast(pl.Float64, strict=False)
    first = labels[0] if numbers.has_nulls() else labels[numbers.arg_min() or 0]
    return next((words[word] for word in _CONTROL_LABELS if word in words), first)


def _format_row_ranges(rows: Iterable[int]) -> str:
    """Format 3, 4, 5, 9 as "rows 3–5, 9"."""
    groups = itertools.groupby(enumerate(sorted(rows)), lambda pair: pair[1] - pair[0])
    runs = [[row for _, row in group] for _, group in groups]
    ranges = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    text = ", ".join(ranges[:_MAX_LISTED_RANGES])
    if unlisted_count := sum(map(len, runs[_MAX_LISTED_RANGES:])):
        text += f" and {unlisted_count:,} more"
    return f"row {text}" if text.isdigit() else f"rows {text}"
