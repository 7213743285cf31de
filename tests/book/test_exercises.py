"""Every check accepts its solution, reports a blank as unanswered, and rejects a wrong answer."""

import ast
import inspect
import re

import pytest
from mistakes import MISTAKES

from spindles_bananas._commands.site import chapters, execute

CHAPTERS_WITH_EXERCISES = [
    name
    for name in chapters.list_notebooks()
    if name.split("/")[0] in ("spindles", "bananas", "own")
]


@pytest.mark.parametrize("name", CHAPTERS_WITH_EXERCISES)
def test_checks_grade_solutions_blanks_and_mistakes(name, chapter, build_directory):
    results = chapter(name)
    cells = execute.load_executed_notebook(name, build_directory).cells
    heading_indices = [i for i, cell in enumerate(cells) if cell.source.startswith("### Exercise")]
    assert len(heading_indices) >= 3
    for start, end in zip(heading_indices, [*heading_indices[1:], None], strict=True):
        assert "exercise" in chapters.get_tags(cells[start])
        assert any("solution" in chapters.get_tags(cell) for cell in cells[start:end])

    checks_by_tag = {"exercise": [], "solution": []}
    for cell in cells:
        if call := re.search(r"^check\.(\w+)\(", cell.source, re.MULTILINE):
            (tag,) = set(chapters.get_tags(cell)) & set(checks_by_tag)
            checks_by_tag[tag].append(call[1])
            expected = "check-right" if tag == "solution" else "check-unanswered"
            assert expected in cell.outputs[-1].data["text/html"], cell.source
    assert checks_by_tag["exercise"] == checks_by_tag["solution"]

    tested_checks = {called for mistake in MISTAKES[name] for called in mistake.__code__.co_names}
    assert set(checks_by_tag["solution"]) <= tested_checks
    for mistake in MISTAKES[name]:
        feedback = mistake(results)
        assert feedback.correct is False, inspect.getsource(mistake)
        assert len(feedback.message) > 30, "there should be a hint"


@pytest.mark.parametrize("name", CHAPTERS_WITH_EXERCISES)
def test_no_check_reads_a_variable_that_an_exercise_assigns(name):
    used, assigned = set(), {"data", "fit", "idata", "model"}
    for cell in chapters.get_code_cells(chapters.read_notebook(name)):
        if {"exercise", "solution"} & set(chapters.get_tags(cell)):
            tree = ast.parse(cell.source)
            names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
            assigned |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
            if ast.unparse(last_statement := tree.body[-1]).startswith("check."):
                argument_nodes = (
                    node
                    for argument in last_statement.value.args[1:]
                    for node in ast.walk(argument)
                )
                used |= {node.id for node in argument_nodes if isinstance(node, ast.Name)}
    assert not used & assigned
