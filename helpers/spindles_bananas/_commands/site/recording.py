"""Record, inside a chapter's kernel during a build, the files it reads and its final variables."""

import functools
import json
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from ..._core.paths import PACKAGE, ROOT

_TRACKED_PREFIXES = tuple(f"{path}{os.sep}" for path in (ROOT / "stan", ROOT / "book", PACKAGE))
_DATA_LIBRARIES = {"numpy", "polars", "pandas", "xarray", "arviz_stats", "spindles_bananas"}
_opened_paths: set[str] = set()


def start_recording() -> None:
    """Record each of the book's files that Python or polars opens from now on."""
    sys.addaudithook(lambda event, args: _record_paths(args[0]) if event == "open" else None)
    # polars opens files in native code, which raises no audit event
    for name in dir(pl):
        if name.startswith(("read_", "scan_")):
            setattr(pl, name, _wrap_reader(getattr(pl, name)))


def _record_paths(source: object) -> None:
    if isinstance(source, list | tuple):
        for item in source:
            _record_paths(item)
    elif isinstance(source, str | Path) and str(source).startswith(_TRACKED_PREFIXES):
        _opened_paths.add(str(source))


def _wrap_reader(reader: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(reader)
    def record_and_read(*args: Any, **kwargs: Any) -> Any:
        _record_paths([args[:1], kwargs.get("source")])
        return reader(*args, **kwargs)

    return record_and_read


def write_results(namespace: dict[str, Any]) -> None:
    """Write the recorded paths, and the data in ``namespace``, to the working directory."""
    _record_paths([getattr(module, "__file__", None) for module in list(sys.modules.values())])
    _record_paths(PACKAGE / "__init__.pyi")  # read on import, before `start_recording`
    inputs = sorted(path for path in _opened_paths if "__pycache__" not in Path(path).parts)
    Path("inputs.json").write_text(json.dumps(inputs), "utf-8")
    variables = {
        name: value
        for name, value in namespace.items()
        if not name.startswith("_") and name not in ("In", "Out") and _is_data(value)
    }
    Path("variables.pickle").write_bytes(pickle.dumps(variables))


def _is_data(value: Any) -> bool:
    """Distinguish numbers, arrays, tables and draws from figures, models and functions."""
    if isinstance(value, dict):
        return all(map(_is_data, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    library = type(value).__module__.partition(".")[0]
    if callable(value) or "Generator" in type(value).__name__:
        return False
    return value is None or isinstance(value, int | float | str) or library in _DATA_LIBRARIES
