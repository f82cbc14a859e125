"""What the speed and memory benchmarks share. It needs only the standard library, as it runs in other environments."""

import json
import resource
import sys
from collections.abc import Iterable
from pathlib import Path


def save_texts(texts: Iterable[str], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path


def peak_megabytes(usage: resource.struct_rusage | None = None) -> int:
    """The most memory that this process has held, or the one that `usage` is from."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10))
