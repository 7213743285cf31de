"""Lay out an executed notebook as a page: numbered figures, collapsed solutions, warnings first."""

import itertools

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from . import embed
from .chapters import BuildError, get_tags

_SOLUTION_START = '<details class="sb-solution"><summary>Solution</summary>'
# The output of a progress bar, which a static page cannot show
_WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def lay_out_page(notebook: NotebookNode, chapter_number: str) -> NotebookNode:
    """Rewrite the cells of ``notebook`` for the site. ``chapter_number`` may be empty."""
    warnings = _extract_simulation_warnings(notebook)
    numbers = (f"{chapter_number}.{count}".lstrip(".") for count in itertools.count(1))
    cells: list[NotebookNode] = []
    groups = itertools.groupby(notebook.cells, lambda cell: "solution" in get_tags(cell))
    for is_solution, iterator in groups:
        group = list(iterator)
        if is_solution:
            cells.append(new_markdown_cell(_SOLUTION_START))
        for cell, next_cell in itertools.zip_longest(group, group[1:]):
            if cell.cell_type == "code":
                cells += _split_code_cell(cell, next_cell)
            elif "caption" in get_tags(cell):
                text = f"**Figure {next(numbers)}.**{cell.source.removeprefix('**Figure.**')}"
                cells.append(new_markdown_cell(f"<figcaption>\n\n{text}\n\n</figcaption></figure>"))
            else:
                cells.append(cell)
        if is_solution:
            cells.append(new_markdown_cell("</details>"))

    title, _, text = cells[0].source.partition("\n")
    if chapter_number:
        title = title.replace("# ", f"# {chapter_number}\\. ", 1)
    notebook.cells = [new_markdown_cell(title), *warnings, new_markdown_cell(text), *cells[1:]]
    return notebook


def _create_html_cell(content: str) -> NotebookNode:
    return new_code_cell(
        "# MyST-NB drops a cell with no source",
        outputs=[new_output("display_data", {"text/html": content})],
        metadata={"tags": ["remove-input"]},
    )


def _extract_simulation_warnings(notebook: NotebookNode) -> list[NotebookNode]:
    """Remove the simulated-data warnings from their cells, and return a cell for each distinct one."""
    warnings = {}
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if 'data-sb="simulated"' in (content := output.get("data", {}).get("text/html", "")):
                warnings[content] = _create_html_cell(content)
                cell.outputs.remove(output)
    return list(warnings.values())


def _split_code_cell(cell: NotebookNode, next_cell: NotebookNode | None) -> list[NotebookNode]:
    """Move a cell's code listings, Markdown, boxes and figure into cells of their own."""
    outputs, cell.outputs = cell.outputs, []
    cells, figure_outputs = [cell], []
    if "exercise" in get_tags(cell):  # its only output says that it is unanswered
        return cells
    for output in outputs:
        content = output.get("data", {})
        if embed.is_figure_output(output):
            figure_outputs.append(output)
        elif language := output.get("metadata", {}).get("code"):
            cells.append(new_markdown_cell(f"````{language}\n{content['text/plain']}\n````"))
        elif "text/markdown" in content:
            cells.append(new_markdown_cell(content["text/markdown"]))
        elif 'class="sb-box' in content.get("text/html", ""):
            cells.append(_create_html_cell(content["text/html"]))
        elif _WIDGET_MIME_TYPE not in content:
            cell.outputs.append(output)

    caption = next_cell if next_cell and "caption" in get_tags(next_cell) else None
    if figure_outputs and caption and (alt_text := caption.metadata.get("alt")):
        is_explorer = "explorer" in get_tags(cell)
        figure = embed.render_figure(figure_outputs, alt_text, interactive=is_explorer)
        cells += [new_markdown_cell('<figure class="sb-figure">'), _create_html_cell(figure)]
    elif figure_outputs or caption:
        raise BuildError(
            "A figure must be followed by a cell tagged `caption` with `alt` metadata, and such a "
            f"cell must follow a figure. Check the cell after this code:\n{cell.source}"
        )
    return cells
