"""Refuse a design that cannot answer its question, before anything compiles."""

import numpy as np
import polars as pl

from . import design
from .models.shapes import SHAPES
from .outcomes import LINES
from .reading import InputError, Table
from .reading.commands import spell_error_flags
from .thresholds import THRESHOLDS


def validate_design(table: Table) -> None:
    """Raise `InputError` if an option is unknown, or if two effects are confounded."""
    with spell_error_flags(table.invocation):
        _validate_shape(table)
        _validate_rows(table)


def _validate_shape(table: Table) -> None:
    if table.shape and table.shape not in SHAPES:
        raise InputError(f"There is no shape {table.shape!r}. Choose from: {', '.join(SHAPES)}.")
    if table.shape in LINES and not table.options.keys().isdisjoint({"start", "plateau"}):
        raise InputError(f"The shape {table.shape} has no --start or --plateau to fix.")


def _validate_rows(table: Table) -> None:
    frame, names = design.standard(table), table.names
    if "by" in frame:
        _validate_factors(frame, names)
    distinct = frame.group_by("treatment").agg(pl.all().n_unique()).sort("treatment")
    for column in design.list_sample_columns(frame):
        if distinct[column].max() == 1:
            raise InputError(
                f"Each group has only one sample in column {names[column]!r}, so a difference "
                "between groups cannot be told from a difference between samples."
                if len(distinct) > 1
                else f"Column {names[column]!r} names only one sample, so how samples vary is unknown."
            )
    if len(distinct) == len(frame):
        raise InputError("Each group has only one row, so how its values vary is unknown.")
    if "dose" in table.options:
        dose_counts = frame.group_by("treatment").agg((pl.col("x").unique() > 0).sum())
        if len(sparse := dose_counts.filter(pl.col("x") < 2).sort("treatment")):
            raise InputError(f"Group {sparse['treatment'][0]!r} has fewer than 2 doses above zero.")
    x_name, minimum = names.get(table.outcome.predictor), table.outcome.min_predictor_values
    if len(sparse_groups := distinct.filter(pl.col("x") < minimum)):
        raise InputError(
            f"Group {sparse_groups['treatment'][0]!r} has fewer than {minimum} different values of "
            f"{x_name!r}, which is too few for a curve."
        )
    if x_name and len(distinct) > 1 and distinct["x"].max() == 1:
        raise InputError(
            f"Each group was observed at only one {x_name!r}, so a difference between groups "
            "cannot be told from a change in time."
        )
    for column in design.list_covariates(frame):
        _validate_covariate(frame, column, names | {"x": x_name or ""})


def _validate_factors(frame: pl.DataFrame, names: dict[str, str]) -> None:
    if frame["group"].n_unique() == 1:
        raise InputError(f"--by needs groups to compare. Give {names['by']!r} to --group.")
    if frame["treatment"].n_unique() == frame["by"].n_unique():
        raise InputError(
            f"No level of {names['by']!r} has two groups, so their effects cannot be told apart."
        )


def _validate_covariate(frame: pl.DataFrame, column: str, names: dict[str, str]) -> None:
    name, value_count = names[column], frame[column].n_unique()
    is_factor = frame[column].dtype == pl.String
    if value_count == 1:
        raise InputError(f"Column {name!r} has only one value, so there is nothing to adjust for.")
    if is_factor and value_count > THRESHOLDS.max_factor_levels:
        raise InputError(
            f"Column {name!r} has {value_count} labels, and the limit for adjusting is "
            f"{THRESHOLDS.max_factor_levels}. If they name samples, give it as the sample column."
        )
    rows = frame.select("treatment", "x", column).unique()
    covariate = (rows[column].to_dummies() if is_factor else rows.select(column)).to_numpy()
    groups = rows["treatment"].to_dummies().to_numpy()
    for role, others in [("group", groups), ("x", np.column_stack([groups, rows["x"]]))]:
        joint_rank = _compute_rank(np.column_stack([others, covariate]))
        if joint_rank < _compute_rank(others) + _compute_rank(covariate):
            message = (
                f"Column {name!r} copies all or part of {names.get(role, role)!r}, so their effects cannot "
                "be told apart."
            )
            if is_factor:
                message += " If it names dishes, animals or plots, give it as the sample column."
                if not rows[column].cast(pl.Float64, strict=False).has_nulls():
                    message += " If it is a measurement, give it to --linear."
            raise InputError(message)


def _compute_rank(columns: np.ndarray) -> int:
    """Give the rank of some columns, once they are centred and scaled."""
    centred = columns - columns.mean(axis=0)
    norm = np.linalg.norm(centred, axis=0)
    return int(np.linalg.matrix_rank(centred / np.where(norm > 0, norm, 1), tol=1e-6))
