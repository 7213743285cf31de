"""The one path from a table to a verdict."""

import importlib
import logging

import cmdstanpy

from .fitting import EFFORT, Effort
from .reading import Table
from .verdict import Verdict, judge

_LOG = logging.getLogger(__name__)


def analyze(table: Table, effort: Effort = EFFORT) -> Verdict:
    """Fit the candidate models to a table, check them, and answer as far as the checks allow.

    Parameters
    ----------
    table
        From `read_counts` or `read_curve`.
    effort
        The sampler's settings, including its seed.

    Returns
    -------
    Verdict
        Displays as the main answers, and whether they hold.

    Raises
    ------
    InputError
        If the design cannot answer the question, as when each group has one sample.
    """
    models = importlib.import_module(f".models.{table.outcome.models}", __package__)
    with cmdstanpy.disable_logging():  # the verdict reports the sampler's problems
        _LOG.info("Fitting …")
        fits = models.fit_all(table, effort)
        _LOG.info("Checking …")
        return judge(table, fits, models.answering(table, fits), models.fit)
