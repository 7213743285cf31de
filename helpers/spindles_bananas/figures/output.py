"""Display a figure, with tooltips and a legend that wraps on a narrow screen."""

import base64
import html
from typing import TYPE_CHECKING, Any

import bokeh.io
import numpy as np
from bokeh import models
from IPython.display import HTML, display, publish_display_data
from IPython.utils.capture import capture_output

from .._core.display import FIGURE_METADATA
from .layout import apply_style, arrange_corner_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_WIDTH = 760


def show(figure: "models.LayoutDOM | Figure") -> None:
    """Display a figure in the book's style.

    A Bokeh figure stretches to the page's width, its points get tooltips, and the legends of all its
    panels are merged into one above them.

    Parameters
    ----------
    figure : bokeh.models.LayoutDOM or matplotlib.figure.Figure
        A Bokeh plot or layout is modified in place.
    """
    if not isinstance(figure, models.LayoutDOM):
        _show_matplotlib(figure)
        return
    if isinstance(figure, models.Row) and isinstance(figure.children[0], models.Toolbar):
        figure = arrange_corner_plot(_list_plots(figure))  # a corner plot from bebi103
    swatches: dict[str, str] = {}
    for plot in _list_plots(figure):
        apply_style(plot)
        _add_hover(plot)
        for legend in plot.legend:
            legend.visible = False
            for item in legend.items:
                for label, swatch in _list_legend_entries(item):
                    swatches.setdefault(label, swatch)
    figure.sizing_mode = "stretch_width"
    figure.max_width = MAX_WIDTH
    if swatches:
        entries = "".join(
            f'<span><svg width="26" height="12" aria-hidden="true">{swatch}</svg> '
            f"{html.escape(label)}</span>"
            for label, swatch in swatches.items()
        )
        style = "display:flex;flex-wrap:wrap;gap:.1em 1.2em;padding:.4em .8em;font-size:13px;"
        style += f"background:#fff;color:#222;box-sizing:border-box;max-width:{MAX_WIDTH}px"
        legend_html = f'<div class="sb-legend tex2jax_ignore" style="{style}">{entries}</div>'
        display(HTML(legend_html), metadata=FIGURE_METADATA)
    # bokeh.io.show accepts no metadata, so its outputs are captured and republished with FIGURE_METADATA
    with capture_output(stdout=False, stderr=False) as captured:
        bokeh.io.show(figure)
    for output in captured.outputs:
        publish_display_data(output.data, (output.metadata or {}) | FIGURE_METADATA)


def _show_matplotlib(figure: "Figure") -> None:
    from . import paper  # most chapters do not load Matplotlib

    svg = base64.b64encode(paper.render_figure(figure, "svg")).decode()
    attributes = f'alt="" width="{paper.get_display_width(figure)}" style="max-width:100%"'
    image = f'<img src="data:image/svg+xml;base64,{svg}" {attributes}>'
    display(HTML(image), metadata=FIGURE_METADATA)


def _list_plots(layout: models.LayoutDOM) -> list[models.Plot]:
    """List a layout's plots in reading order."""
    if isinstance(layout, models.Plot):
        return [layout]
    children = getattr(layout, "children", [])
    children = [child[0] if isinstance(child, tuple) else child for child in children]
    return [plot for child in children for plot in _list_plots(child)]


def _add_hover(plot: models.Plot) -> None:
    if plot.select(models.HoverTool):
        return
    labels = [axes[0].axis_label if axes else None for axes in (plot.xaxis, plot.yaxis)]
    renderers_by_fields: dict[tuple[str, ...], list[models.GlyphRenderer]] = {}
    for renderer in plot.renderers:
        if isinstance(getattr(renderer, "glyph", None), models.Scatter):
            fields = tuple(_get_field_name(spec) for spec in (renderer.glyph.x, renderer.glyph.y))
            renderers_by_fields.setdefault(fields, []).append(renderer)
    for fields, renderers in renderers_by_fields.items():
        tooltips = [
            (label if label and isinstance(label, str) else axis, f"@{{{field}}}")
            for axis, label, field in zip("xy", labels, fields, strict=True)
            if field
        ]
        plot.add_tools(models.HoverTool(renderers=renderers, tooltips=tooltips, limit=3))


def _get_field_name(spec: Any) -> str:
    """Get the name of the column that a glyph's property reads, or an empty string."""
    field = spec if isinstance(spec, str) else getattr(spec, "field", "")
    return field if isinstance(field, str) else ""


def _list_legend_entries(item: models.LegendItem) -> list[tuple[str, str]]:
    """List a legend item's labels, each with an SVG swatch."""
    if not item.renderers or not item.visible:
        return []
    if field := _get_field_name(item.label):
        column = np.asarray(item.renderers[0].data_source.data[field])
        rows = {str(column[i]): i for i in sorted(np.unique(column, return_index=True)[1])}
    else:
        rows = {item.label.value: item.index or 0}
    return [
        (
            label,
            "".join(dict.fromkeys(_render_swatch(renderer, row) for renderer in item.renderers)),
        )
        for label, row in rows.items()
    ]


def _render_swatch(renderer: models.GlyphRenderer, row: int) -> str:
    glyph, data = renderer.glyph, renderer.data_source.data

    def get_property(name: str) -> Any:
        spec = getattr(glyph, name, None)
        return (
            data[_get_field_name(spec)][row]
            if _get_field_name(spec) in data
            else getattr(spec, "value", spec)
        )

    stroke = f'stroke="{get_property("line_color") or "none"}" '
    if not hasattr(glyph, "fill_color"):
        dash = 'stroke-dasharray="5 3"' if get_property("line_dash") not in ([], "solid") else ""
        return f'<path d="M0 6H26" stroke-width="2.5" {stroke}{dash}/>'
    paint = f'fill="{get_property("fill_color") or "none"}" {stroke}'
    if isinstance(glyph, models.Scatter):
        marker_paths = {
            "diamond": "M13 0l5 6-5 6-5-6z",
            "square": "M9 2h8v8H9z",
            "triangle": "M13 1l5 10H8z",
            "x": "M9 2l8 8m0-8l-8 8",
            "circle": "M9 6a4 4 0 108 0a4 4 0 10-8 0",
        }
        return f'<path d="{marker_paths.get(glyph.marker, marker_paths["circle"])}" {paint}/>'
    return f'<rect width="26" height="12" fill-opacity="{get_property("fill_alpha")}" {paint}/>'
