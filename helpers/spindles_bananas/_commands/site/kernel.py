"""Configure the kernels that execute chapters."""

import json
import os
import sys
from pathlib import Path

from ..._core.paths import get_cache_directory


def create_kernel_environment(temporary_directory: Path) -> dict[str, str]:
    """Write a kernel spec for this interpreter, and return an environment that selects it."""
    jupyter_path = temporary_directory / "jupyter"
    (jupyter_path / "kernels/python3").mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": command, "display_name": "Python 3", "language": "python"}
    (jupyter_path / "kernels/python3/kernel.json").write_text(json.dumps(spec), "utf-8")
    return os.environ | {
        "TMPDIR": str(temporary_directory),  # so the sampler's files are deleted even after a crash
        "JUPYTER_PATH": str(jupyter_path),  # takes precedence over the user's python3 kernel
        "SPINDLES_BANANAS_CACHE": str(get_cache_directory()),  # as an absolute path
    }
