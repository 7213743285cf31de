"""Fixed and random effects, for the Stan programs that include ``stan/effects``."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse

#: Posterior draws by variable, with the chains stacked along the first axis.
Draws = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Term:
    """One effect for each combination of the columns ``by``, which adds ``effect * value`` to a row.

    Attributes
    ----------
    predictor
        Which of the model's linear predictors it adds to, such as ``"log mu"``.
    scale
        The effects' prior standard deviation.
    sd_name
        For random effects: the name of the estimated standard deviation that multiplies ``scale``.
    intercept_name
        For random slopes: the term of the same clusters' intercepts, on which they are regressed.
    is_cluster
        Whether its levels stand for a population, such as that of dishes, which answers average over.
    is_integrated
        Whether Stan integrates its effects out. They are then drawn afterwards, given the others.
    """

    predictor: str
    name: str
    by: tuple[str, ...] = ()
    scale: float = 1
    value: pl.Expr = field(default_factory=lambda: pl.lit(1.0))
    sd_name: str = ""
    intercept_name: str = ""
    is_cluster: bool = False
    is_integrated: bool = False

    @property
    def title(self) -> str:
        """The term's name in the saved draws."""
        return f"{self.predictor}: {self.name}"

    @functools.cached_property
    def columns(self) -> set[str]:
        """The columns that it reads."""
        return {*self.by, *self.value.meta.root_names()}

    def compute_values(self, frame: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
        """Give the level whose effect each row has, and what that effect is multiplied by."""
        level = pl.concat_str(self.by, separator=", ") if self.by else pl.lit("all")
        columns = frame.select(pl.first().alias("row"), level=level, value=self.value.cast(float))
        return columns["level"], columns["value"].to_numpy()


def build_term_matrix(term: Term, frame: pl.DataFrame) -> scipy.sparse.csr_array:
    """Build the design matrix of one term by itself, in units of its scale."""
    levels, values = term.compute_values(frame)
    indices = np.arange(len(frame)), levels.rank("dense").to_numpy().astype(int) - 1
    return scipy.sparse.csr_array((term.scale * values, indices))


class Effects:
    """All the effects of some terms on a frame's rows, in one vector.

    ``table`` has a row for each effect. Fixed effects come first and the most numerous random ones
    last, so that the sampler can condition each effect on the broader ones.
    """

    #: The degrees of freedom of the half Student t prior on each random effect's sd.
    sd_prior_df = 4
    #: The prior sd of a random slope's coefficient on its intercept.
    coefficient_prior_sd = 0.5

    def __init__(self, terms: Sequence[Term], frame: pl.DataFrame) -> None:
        levels_by_term = {}
        for term in terms:
            levels, values = term.compute_values(frame)
            # A slope stays with its intercept, even in a sample that has only the middle time
            is_used = (values != 0) | bool(term.intercept_name)
            levels_by_term[term] = levels.filter(is_used).unique().sort()
        sizes = {
            term: len(levels) if term.sd_name else 0 for term, levels in levels_by_term.items()
        }
        self.terms = sorted(terms, key=lambda term: (term.is_integrated, sizes[term]))
        #: How many of the effects, from the first, Stan samples.
        self.sampled_count = sum(len(levels_by_term[t]) for t in terms if not t.is_integrated)
        sd_names = (f"{term.predictor}: {term.sd_name}" for term in self.terms if term.sd_name)
        self.sd_names = list(dict.fromkeys(sd_names))
        self.correlated_slopes = [term.title for term in self.terms if term.intercept_name]
        self._indices: dict[str, dict[str, int]] = {}
        records: list[dict[str, Any]] = []
        for term in self.terms:
            levels = levels_by_term[term]
            self._indices[term.title] = {level: len(records) + i for i, level in enumerate(levels)}
            intercepts = self._indices.get(f"{term.predictor}: {term.intercept_name}", {})
            # Stan counts from 1, and an id of 0 means none
            shared = {
                "sd_name": term.sd_name,
                "is_sample_effect": term.is_cluster,
                "scale": float(term.scale),
                "sd_id": self.get_sd_index(term) + 1 if term.sd_name else 0,
                "coefficient_id": self.correlated_slopes.index(term.title) + 1 if intercepts else 0,
            }
            records += [
                {"label": f"{term.title} ({level})", "intercept_id": intercepts.get(level, -1) + 1}
                | shared
                for level in levels
            ]
        self.table = pl.DataFrame(records)

    def get_sd_index(self, term: Term) -> int:
        """Get the index of a random term's standard deviation."""
        return self.sd_names.index(f"{term.predictor}: {term.sd_name}")

    def build_matrix(self, predictor: str, frame: pl.DataFrame) -> scipy.sparse.csr_array:
        """Build a predictor's design matrix, from the terms whose columns ``frame`` has."""
        entries, columns, available = [], [], set(frame.columns)
        for term in self.terms:
            if term.predictor == predictor and term.columns <= available:
                levels, values = term.compute_values(frame)
                indices = np.array([self._indices[term.title].get(level, -1) for level in levels])
                entries.append(values * (indices >= 0))
                columns.append(indices.clip(0))
        positions = np.tile(np.arange(len(frame)), len(entries)), np.ravel(columns).astype(int)
        shape = len(frame), len(self.table)
        matrix = scipy.sparse.csr_array((np.ravel(entries), positions), shape=shape)
        matrix.eliminate_zeros()
        return matrix

    def compute_cluster_variance(self, predictor: str, frame: pl.DataFrame, draws: Draws) -> Any:
        """Give a predictor's variance over the population of clusters, with a row for each draw."""
        loadings: dict[str, np.ndarray] = {}
        for term in self.terms:
            if term.predictor == predictor and term.is_cluster:
                sd = draws["random_effect_sd"][:, [self.get_sd_index(term)]]
                values = frame.select(term.value.cast(float)).to_series().to_numpy()
                loadings[term.name] = term.scale * sd * values
                if term.intercept_name:
                    index = self.correlated_slopes.index(term.title)
                    coefficient = draws["slope_intercept_coefficient"][:, [index]]
                    intercept = loadings[term.intercept_name]
                    loadings[term.intercept_name] = intercept * (1 + coefficient * values)
        return sum(loading**2 for loading in loadings.values())

    def build_stan_data(self, matrices: Sequence[Any], centres: Sequence[Any]) -> dict[str, Any]:
        """Give the priors and the stacked predictors, as ``effects/data.stanpart`` declares them."""
        matrix = scipy.sparse.vstack(matrices, "csr")[:, : self.sampled_count]
        columns = self.table[: self.sampled_count].select(
            "scale", "coefficient_id", "intercept_id", sd_index=pl.col("sd_id") + 1
        )
        return {column.name: column.to_numpy() for column in columns} | {
            "n_effects": self.sampled_count,
            "n_predictors": matrix.shape[0],
            "centre": np.concatenate(centres),
            "n_entries": matrix.nnz,
            "X_value": matrix.data,
            "X_column": matrix.indices + 1,
            "X_start": matrix.indptr + 1,
            "n_sds": len(self.sd_names),
            "n_coefficients": len(self.correlated_slopes),
            "sd_prior_df": self.sd_prior_df,
            "coefficient_prior_sd": self.coefficient_prior_sd,
        }
