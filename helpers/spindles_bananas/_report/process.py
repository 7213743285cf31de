"""Run the command's analysis in a process group of its own, so that one signal ends all of it."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple

from .._core.paths import get_cache_directory

if TYPE_CHECKING:  # the worker starts before the reader is imported
    from ..own.reading import Table

_HEARTBEAT_SECONDS = 10


class Worker(NamedTuple):
    """A process that runs `worker.main`, with its connection."""

    process: subprocess.Popen[bytes]
    connection: Connection

    def analyze(self, table: "Table") -> tuple[str, dict[str, bytes]]:
        """Give a table's verdict as text, and the contents of its report's files."""
        start_time = time.monotonic()
        with contextlib.suppress(EOFError, ConnectionError):
            self.connection.send(table)
            while not self.connection.poll(_HEARTBEAT_SECONDS):
                print(
                    f"  still working, after {time.monotonic() - start_time:.0f} s", file=sys.stderr
                )
            if isinstance(result := self.connection.recv(), RuntimeError):
                raise result
            return result
        if self.process.wait() == -signal.SIGKILL:
            raise RuntimeError("The system ended the analysis, as it does when memory runs out.")
        raise RuntimeError(f"The analysis crashed, with status {self.process.returncode}.")


@contextlib.contextmanager
def start_worker() -> Iterator[Worker]:
    """Start a worker, which imports its libraries while the command reads the file."""
    connection, child_connection = multiprocessing.Pipe()
    with (
        connection,
        child_connection,
        tempfile.TemporaryDirectory(prefix="spindles-bananas-") as path,
    ):
        variables = {
            "TMPDIR": path,
            "SPINDLES_BANANAS_CACHE": str(get_cache_directory()),
            "OPENBLAS_NUM_THREADS": "1",  # the chains have the cores, and idle threads would spin
            "PYTHONUTF8": "1",
        }
        process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.worker", path, str(child_connection.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[child_connection.fileno()],
            cwd=path,
            env=os.environ | variables,
            start_new_session=True,
        )
        try:
            child_connection.close()  # each process now gets end-of-file if the other exits
            yield Worker(process, connection)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # the second on macOS
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
