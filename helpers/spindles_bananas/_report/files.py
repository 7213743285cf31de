"""The files of a report."""

import dataclasses
import json
import logging
from pathlib import Path

import numpy as np
import xarray as xr

from ..figures.own import draw_figure
from ..figures.paper import freeze_layout, render_figure
from ..own import design, messages
from ..own.fitting import Fit
from ..own.reading.commands import to_relative_path
from ..own.reading.record import Invocation
from ..own.verdict import Verdict
from . import directory
from .notebook import render_notebook
from .rendering import render_methods, render_page
from .spreadsheet import render_estimates

_LOG = logging.getLogger(__name__)


def write_report(
    verdict: Verdict,
    output_directory: str | Path,
    *,
    x_label: str | None = None,
    y_label: str | None = None,
    log_y: bool = False,
) -> Path:
    """Write the page, figure, estimates, methods, notebook and draws, as the command does.

    Parameters
    ----------
    verdict
        From `analyze`.
    output_directory
        It is created if need be. An earlier report there is replaced, and no other file is touched.
    x_label, y_label, log_y
        As for `draw_figure`.

    Returns
    -------
    pathlib.Path
        The path of ``report.html``.

    Raises
    ------
    InputError
        If a file that no report wrote, or that has been changed since, would be replaced.
    """
    output_directory = Path(output_directory).expanduser()
    directory.list_replaceable_files(output_directory)
    given = {"x_label": x_label, "y_label": y_label, "log_y": log_y}
    options = {name: value for name, value in given.items() if value}
    invocation = verdict.table.invocation._replace(
        output_directory=to_relative_path(output_directory), figure_options=tuple(options.items())
    )
    files = render_files(_replace_invocation(verdict, invocation))
    directory.publish_report(files, output_directory)
    return output_directory / "report.html"


def render_files(verdict: Verdict) -> dict[str, bytes]:
    """Give each file's contents by its name. Until they are published, a kill leaves nothing behind."""
    _LOG.info("Drawing …")
    verdict = _replace_invocation(verdict, verdict.table.invocation.redact_paths())
    options = dict(verdict.table.invocation.figure_options)
    figure = freeze_layout(draw_figure(verdict, **options))
    images = {suffix: render_figure(figure, suffix) for suffix in ("svg", "pdf", "png")}
    loaded = _replace_invocation(verdict, Invocation())  # as the notebook will have it
    texts = {
        "report.html": render_page(verdict, figure, images["svg"]),
        "analysis.ipynb": render_notebook(loaded, figure, images["png"], options),
        "summary.json": json.dumps(verdict.summary(), indent=1, allow_nan=False),
        "estimates.csv": render_estimates(verdict),
        "methods.md": render_methods(verdict),
        "data.json": verdict.table.to_json(),
    }
    _LOG.info("Writing …")
    files = {f"figure.{suffix}": image for suffix, image in images.items()}
    files |= {name: text.encode() for name, text in texts.items()}
    for name, fit in verdict.fits.items():
        files[f"draws_{name}.nc"] = bytes(build_draws_tree(fit).to_netcdf(engine="h5netcdf"))
    return files


def _replace_invocation(verdict: Verdict, invocation: Invocation) -> Verdict:
    """Give the same verdict, with its suggested commands spelled for ``invocation``."""
    table = dataclasses.replace(verdict.table, invocation=invocation)
    reasons = [messages.describe_finding(f, table, verdict.fits) for f in verdict.findings]
    return dataclasses.replace(verdict, table=table, reasons=reasons)


def build_draws_tree(fit: Fit) -> xr.DataTree:
    """Arrange a fit for ArviZ's LOO and predictive plots, at the draws that have replicates."""
    tree, table = fit.idata.isel(draw=slice(None, None, fit.thin)), fit.model.table
    rows = design.standard(table)
    coords = {dim: np.asarray(tree["posterior"].coords[dim]) for dim in ("chain", "draw")}
    coords["row"] = np.array(table.rows)

    def build_dataset(values: np.ndarray) -> xr.Dataset:
        by_chain = values.reshape(len(coords["chain"]), -1, len(rows))
        return xr.Dataset({"y": (tuple(coords), by_chain)}, coords)

    is_integer = fit.y_rep.dtype.kind == "i"
    dtype = np.min_scalar_type(-256 - fit.y_rep.max()) if is_integer else np.float32
    tree["posterior_predictive"] = build_dataset(fit.y_rep.astype(dtype))
    tree["log_likelihood"] = build_dataset(fit.log_lik.astype(np.float32))
    columns = {column.name: ("row", column.to_numpy()) for column in rows}
    tree["observed_data"] = xr.Dataset({"y": columns["y"]}, {"row": coords["row"]})
    constants = {
        name: columns[name]
        for name in ("group", "by", "x", "sample", "per", "total")
        if name in columns
    }
    tree["constant_data"] = xr.Dataset(constants, {"row": coords["row"]})
    tree.attrs = {"thinned_by": fit.thin, "ess": fit.ess}
    return tree
