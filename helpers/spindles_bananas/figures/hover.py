"""Tooltips for the figures that iqplot and bebi103 draw."""

from bokeh.models import HoverTool, Line, Plot, Row


def hover_ecdf(plot: Plot) -> Plot:
    """Add a tooltip that gives a staircase ECDF's value at the pointer.

    Parameters
    ----------
    plot : bokeh.models.Plot
        From ``iqplot.ecdf``; modified in place.

    Returns
    -------
    bokeh.models.Plot
    """
    lines = [renderer for renderer in plot.renderers if isinstance(renderer.glyph, Line)]
    tooltips = [(plot.xaxis[0].axis_label, "$snap_x{0.00[0]}"), ("ECDF", "$snap_y{0.000}")]
    plot.add_tools(HoverTool(renderers=lines, tooltips=tooltips, mode="vline", limit=1))
    return plot


def hover_corner(corner: Row) -> Row:
    """Label a corner plot's hidden axes, so that its tooltips name the parameters.

    Parameters
    ----------
    corner : bokeh.models.Row
        From ``bebi103.viz.corner``, with ECDFs on the diagonal; modified in place.

    Returns
    -------
    bokeh.models.Row
    """
    rows = [row.children for row in corner.children[1].children]
    labels = [plot.xaxis[0].axis_label for plot in rows[-1]]
    for i, row in enumerate(rows):
        for j, plot in enumerate(row):
            plot.xaxis.axis_label = labels[j]
            plot.yaxis.axis_label = "ECDF" if i == j else labels[i]
    return corner
