"""The process that analyses the command's table, and renders its report."""

import contextlib
import gc
import logging
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from .._core.paths import get_writable_cache_directory

# A disk with less than this free is taken to be the cause of a failure
_MIN_FREE_BYTES = 20e6


def _watch_parent(connection: Connection, directory: Path, requests: queue.Queue[bytes]) -> None:
    """Pass on the command's table. If the command is killed, leave no sampler and no data behind."""
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            requests.put(connection.recv_bytes())
    # The main thread and the samplers may still be creating files. Renaming invalidates their paths.
    with contextlib.suppress(OSError):
        shutil.rmtree(directory.rename(f"{directory}-deleted"), ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def describe_failure(error: Exception, directory: Path) -> str:
    """Say why the analysis failed. Stan and the compiler each report a full disk in their own way."""
    for path, variable in [
        (directory.parent, "TMPDIR"),
        (get_writable_cache_directory(), "SPINDLES_BANANAS_CACHE"),
    ]:
        if path.exists() and shutil.disk_usage(path).free < _MIN_FREE_BYTES:
            return f"The disk that holds {path} is full. Make room, or set {variable} to a directory elsewhere."
    return f"The analysis stopped. {type(error).__name__}: {error}"


def _build_report(requests: queue.Queue[bytes]) -> tuple[str, dict[str, bytes]]:
    """Analyse the next table and render its files, importing as little and as late as possible."""
    # Make importing Dask fail, or xarray spends 0.4 s on it to learn that no array is a Dask array
    sys.modules["dask.config"] = None  # type: ignore[assignment]
    gc.disable()  # collecting during the imports finds nothing, and takes half a second
    from ..own.analysis import analyze

    # At the default of 5 ms, every NumPy call would wait that long for the importing thread
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(1) as executor:
        analysis = executor.submit(analyze, pickle.loads(requests.get()))
        # These are imported while Stan samples
        import arviz_stats  # noqa: F401
        import h5netcdf  # noqa: F401
        import matplotlib.backends.backend_pdf  # noqa: F401

        from .files import render_files

        gc.freeze()
        gc.enable()
    return repr(analysis.result()), render_files(analysis.result())


def main(directory: Path, connection: Connection) -> None:
    """Send the verdict's text and files, or the cause of a failure; progress goes to standard error."""
    requests: queue.Queue[bytes] = queue.Queue()
    # This thread also keeps the process alive, to remove the directory if the command is killed
    threading.Thread(target=_watch_parent, args=[connection, directory, requests]).start()
    logger = logging.getLogger("spindles_bananas")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        connection.send(_build_report(requests))
    except Exception as error:
        with contextlib.suppress(ConnectionError):
            connection.send(RuntimeError(describe_failure(error, directory)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Connection(int(sys.argv[2])))
