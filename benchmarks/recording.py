"""What every benchmark stores beside its figures."""

import json
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any


def environment() -> dict[str, Any]:
    import torch

    cpuinfo = Path("/proc/cpuinfo")
    names = [line for line in cpuinfo.read_text().splitlines() if "model name" in line] if cpuinfo.exists() else []
    git = subprocess.run(["git", "rev-parse", "--short", "HEAD"], cwd=Path(__file__).parent, capture_output=True)
    return {
        "processor": names[0].partition(": ")[2] if names else platform.processor(),
        "threads": torch.get_num_threads(),
        "commit": git.stdout.decode().strip(),
        **{name: version(name) for name in ("torch", "transformers")},
    }


def write_result(path: Path, result: dict[str, Any]) -> None:
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({**result, "environment": environment()}, indent=1) + "\n", encoding="utf-8")
    draft.replace(path)
