"""Convert a cell's figure outputs to HTML that uses one shared copy of BokehJS."""

import html

from bokeh.util.paths import static_path
from nbformat import NotebookNode

from ..._core.display import FIGURE_METADATA

#: The BokehJS files that the book's figures need, in loading order.
BOKEH_SCRIPTS = [static_path() / "js" / name for name in ("bokeh.min.js", "bokeh-widgets.min.js")]
#: The HTML attribute of each script that draws a plot.
PLOT_ATTRIBUTE = "data-sb-plot"


def is_bokeh_loader(output: NotebookNode) -> bool:
    """Return whether ``output`` is the copy of BokehJS that `sb.setup` adds to a notebook."""
    return "application/vnd.bokehjs_load.v0+json" in output.get("data", {})


def is_figure_output(output: NotebookNode) -> bool:
    """Return whether ``output`` is a plot, its legend or a drawing."""
    return FIGURE_METADATA.items() <= output.get("metadata", {}).items()


def render_figure(outputs: list[NotebookNode], alt_text: str, *, interactive: bool) -> str:
    """Join one figure's ``outputs`` in an HTML element that is labelled with ``alt_text``."""
    content = ""
    for output in outputs:
        if "application/vnd.bokehjs_exec.v0+json" in output.data:
            # These escapes are valid in JSON strings, and stop a label from closing the element
            script = output.data["application/javascript"]
            script = script.replace("</", "<\\/").replace("<!--", "<\\u0021--")
            content += f"<script {PLOT_ATTRIBUTE}>{script}</script>"
        else:
            content += output.data["text/html"]
    role = "group" if interactive else "img"
    label = html.escape(alt_text)
    return f'<div class="sb-plot" role="{role}" aria-label="{label}">{content}</div>'
