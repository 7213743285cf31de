"""Publish a report in its output directory, without ever replacing a file that no report wrote."""

import errno
import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from .._core.paths import get_writable_cache_directory
from ..own.reading import InputError

#: What every report holds, besides each model's draws.
FILE_NAMES = (
    *("report.html", "figure.svg", "figure.pdf", "figure.png", "estimates.csv", "methods.md"),
    *("analysis.ipynb", "summary.json", "data.json"),
)
#: Lists the files that a report wrote, with their checksums.
MANIFEST = ".spindles-bananas.json"
#: New files are staged here, to be on the right disk. The next report clears any that a kill left.
STAGING_DIRECTORY = ".spindles-bananas-new"


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_replaceable_files(
    output_directory: Path, names: Collection[str] = FILE_NAMES
) -> dict[str, str]:
    """Give the checksums of an earlier report's unchanged files; refuse if others have these ``names``."""
    ancestors = (output_directory, *output_directory.absolute().parents)
    nearest = next(path for path in ancestors if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{str(nearest)!r} is a file, and the report needs a directory.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {str(nearest)!r}. Choose another output directory.")
    manifest = output_directory / MANIFEST
    reason = "was not written by a report, or has been changed since"
    try:
        entries = json.loads(manifest.read_text("utf-8")) if manifest.is_file() else []
        recorded = {(name, checksum) for name, checksum in entries}
    except (ValueError, TypeError):
        recorded, reason = (
            set(),
            f"may be yours: {MANIFEST}, which lists a report's files, is damaged",
        )
    replaceable = {
        name: checksum
        for path in output_directory.glob("*")
        for name, checksum in recorded
        if path.name == name and path.is_file() and _compute_checksum(path) == checksum
    }
    for name in names:
        if os.path.lexists(path := output_directory / name) and name not in replaceable:
            raise InputError(
                f"{str(path)!r} {reason}. Move it, or choose another output directory."
            )
    return replaceable


def publish_report(files: dict[str, bytes], output_directory: Path) -> None:
    """Replace an earlier report with ``files``, or else leave it whole."""
    staging = output_directory / STAGING_DIRECTORY
    with FileLock(get_writable_cache_directory() / "publishing.lock"):
        previous = list_replaceable_files(output_directory, files)
        checksums = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
        try:
            staging.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (staging / name).write_bytes(content)
            (staging / MANIFEST).write_text(json.dumps([*previous.items(), *checksums]), "utf-8")
            _swap_files(staging, output_directory, [MANIFEST, *files], previous.keys() - files)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise RuntimeError(
                f"The disk that holds {output_directory} is full. Make room, or choose another "
                "output directory."
            ) from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _swap_files(
    staging: Path, output_directory: Path, names: list[str], outdated: set[str]
) -> None:
    """Rename the new files into place, with no interruption between the first and the last."""
    is_interruptible = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_interruptible else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signals}
    try:
        for name in names:
            (staging / name).replace(output_directory / name)
        for name in outdated:
            (output_directory / name).unlink()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
