"""Finding the checkpoint to resume from."""

import json
import os
from pathlib import Path


def last_checkpoint(output_dir: str | os.PathLike[str]) -> str | None:
    """The newest whole checkpoint in `output_dir`, if any. A kill during saving leaves one that is not whole."""
    folders = [path for path in Path(output_dir).glob("checkpoint-*") if path.name.partition("-")[2].isdigit()]
    for folder in sorted(folders, key=lambda path: -int(path.name.partition("-")[2])):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())  # The trainer writes this last.
        except (FileNotFoundError, ValueError):
            continue
        return str(folder)
    return None
