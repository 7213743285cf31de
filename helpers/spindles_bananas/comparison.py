"""Compare models by leave-one-out cross-validation."""

from collections.abc import Mapping

import arviz as az
import polars as pl


def loo_table(loos: Mapping[str, az.ELPDData]) -> pl.DataFrame:
    """Rank models by their expected log predictive density (elpd).

    Parameters
    ----------
    loos : mapping
        Each model's name and its ``az.loo(..., pointwise=True)``.

    Returns
    -------
    polars.DataFrame
        ``behind`` is the elpd difference from the best model, and ``behind_se`` its standard error.
    """
    ranking = az.compare(dict(loos), round_to="none")
    return pl.DataFrame(
        {
            "model": list(ranking.index),
            "elpd": ranking["elpd"].to_numpy(),
            "se": ranking["se"].to_numpy(),
            "behind": ranking["elpd"].max() - ranking["elpd"].to_numpy(),
            "behind_se": ranking["dse"].to_numpy(),
            "largest k": [float(loos[name].pareto_k.max()) for name in ranking.index],
        }
    )
