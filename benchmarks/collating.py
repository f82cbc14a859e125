"""The share of a training step that goes to sampling and collating, with a small encoder, where it is largest.

python benchmarks/collating.py DATA/few-nerd/inter/train_part.txt
"""

import argparse
import time
from pathlib import Path

import torch
from recording import write_result

from hf_psdc import DataCollatorForSemanticDecoupling, EpisodeSampler, PSDCForFewShotNER, read_examples

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()

    model = PSDCForFewShotNER.from_encoder(options.encoder).train()
    model.encoder.embeddings.requires_grad_(False)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], fused=True)
    sampler = EpisodeSampler(read_examples(options.corpus), n_way=5, k_shot=1, count=20)
    collate = DataCollatorForSemanticDecoupling(model)
    preparing, started = 0.0, time.perf_counter()
    for index in range(len(sampler)):
        before = time.perf_counter()
        batch = collate([sampler[index]])
        preparing += time.perf_counter() - before
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    total = time.perf_counter() - started
    result = {"step_ms": round(1000 * total / len(sampler)), "preparing_share": round(preparing / total, 4)}
    print(result)
    write_result(Path(__file__).with_suffix(".json"), {"encoder": options.encoder, **result})
