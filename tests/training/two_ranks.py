"""Runs the training script, and then has each rank write down what it ended with."""

import json
import runpy
import sys
from pathlib import Path

from safetensors.torch import save_file

from hf_psdc import PSDCTrainer

save_model = PSDCTrainer.save_model


def save_rank(trainer, *args, **kwargs):
    rank = Path(trainer.args.output_dir, f"rank-{trainer.args.process_index}")
    save_file(trainer.model.state_dict(), rank.with_suffix(".safetensors"))
    rank.with_suffix(".json").write_text(json.dumps(trainer.accelerator.mixed_precision))
    save_model(trainer, *args, **kwargs)


PSDCTrainer.save_model = save_rank
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
