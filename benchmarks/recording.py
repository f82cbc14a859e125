"""What every benchmark stores beside its figures."""

import argparse
import json
import platform
import subprocess
import sys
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
        **({"gpu": torch.cuda.get_device_name()} if torch.cuda.is_initialized() else {}),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "autocast": any(map(torch.is_autocast_enabled, ("cpu", "cuda", "mps"))),
        "threads": torch.get_num_threads(),
        "matmul_precision": torch.get_float32_matmul_precision(),
        "commit": git.stdout.decode().strip(),
        **{name: version(name) for name in ("torch", "transformers")},
    }


def add_matmul_option(parser: argparse.ArgumentParser) -> None:
    def apply(precision: str) -> str:
        import torch

        torch.set_float32_matmul_precision(precision)
        return precision

    description = "for torch.set_float32_matmul_precision; `medium` trains much faster on some processors"
    parser.add_argument("--matmul", type=apply, choices=["highest", "high", "medium"], help=description)


def resume_result(path: Path, settings: dict[str, Any], parser: argparse.ArgumentParser) -> dict[str, Any]:
    """The runs that `path` holds so far. Those made with other settings are refused."""
    result = json.loads(path.read_bytes()) if path.exists() else {"settings": settings, "runs": {}}
    if result["settings"] != settings:
        parser.error(f"{path} holds results for other settings: {result['settings']}")
    if result["runs"]:
        print(f"Keeping the {len(result['runs'])} runs in {path}. Delete it to measure them again.", file=sys.stderr)
    return result


def write_result(path: Path, result: dict[str, Any]) -> None:
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({**result, "environment": environment()}, indent=1) + "\n", encoding="utf-8")
    draft.replace(path)
