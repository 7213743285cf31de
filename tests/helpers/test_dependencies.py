"""What chapters and modules import. The layers within the package are import-linter's to check."""

import ast
import importlib.metadata
import sys
import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from spindles_bananas._commands.site import chapters
from spindles_bananas._core.paths import PACKAGE, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED, EXTRAS = PROJECT["dependencies"], PROJECT["optional-dependencies"]
DISTRIBUTIONS = importlib.metadata.packages_distributions()


def find_undeclared_libraries(source, requirements):
    modules = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    libraries = {name.partition(".")[0] for name in modules} - {
        PACKAGE.name,
        *sys.stdlib_module_names,
    }
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    return {
        library
        for library in libraries
        if declared.isdisjoint(map(canonicalize_name, DISTRIBUTIONS.get(library, [library])))
    }


def test_every_imported_library_is_declared():
    assert find_undeclared_libraries("import numpy\nfrom yaml import load", ["numpy"]) == {"yaml"}
    for name in chapters.list_notebooks():
        for cell in chapters.get_code_cells(chapters.read_notebook(name)):
            assert not find_undeclared_libraries(cell.source, REQUIRED), name
    for path in PACKAGE.rglob("*.py"):
        optional = EXTRAS["pdf"] if path.stem == "pdf" else []
        assert not find_undeclared_libraries(path.read_text(), REQUIRED + optional), path
    local = {"benchmarks", *(path.stem for path in ROOT.glob("tests/*"))}
    for path in [*ROOT.glob("tests/**/*.py"), *ROOT.glob("benchmarks/*.py")]:
        requirements = chain(REQUIRED, *EXTRAS.values())
        assert find_undeclared_libraries(path.read_text(), requirements) <= local, path
