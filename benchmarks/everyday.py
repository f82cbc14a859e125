"""What users do that the suite does not: whole documents, a type added later, and many examples. It is resumable.

python benchmarks/everyday.py DATA --base small --out benchmarks/everyday.json
"""

import argparse
import random
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from recording import resume_result, write_result

from hf_psdc import InputWarning, load_method, read_examples, score_entities
from hf_psdc.evaluation.episodes import only_types
from hf_psdc.model.examples import Example, types_of


def as_documents(examples: Sequence[Example], wrap: bool) -> list[Example]:
    """Twenty sentences to a document. Wrapping turns spaces into line ends, so the offsets hold."""
    documents: list[Example] = []
    for first in range(0, len(examples), 20):
        text = ""
        entities: list[Any] = []
        for example in examples[first : first + 20]:
            entities += [
                {**e, "start": e["start"] + len(text), "end": e["end"] + len(text)} for e in example["entities"]
            ]
            text += example["text"] + " "
        text = textwrap.fill(text, 80, break_long_words=False, break_on_hyphens=False) if wrap else text
        documents.append({"text": text, "entities": entities})
    return documents


def f1(model: Any, gold: Sequence[Example], types: Sequence[str] | None = None) -> float:
    found: Any = [{**e, "entities": es} for e, es in zip(gold, model.predict(e["text"] for e in gold), strict=True)]
    sides = (only_types(side, types or types_of([*gold, *found])) for side in (gold, found))
    return round(100 * score_entities(*([example["entities"] for example in side] for side in sides))["f1"], 2)


def documents(model: Any, folder: Path, gold: Sequence[Example]) -> dict[str, float]:
    support = read_examples(folder / "support-5-0.conll")
    model.fit(support, progress=False)
    with model.remembering():
        scores = {"sentences": f1(model, gold), "as input": f1(model, as_documents(gold, wrap=False))}
        scores["as input, wrapped"] = f1(model, as_documents(gold, wrap=True))
    scores["as examples, wrapped"] = f1(model.fit(as_documents(support, wrap=True), progress=False), gold)
    return scores


def added_type(model: Any, folder: Path, gold: Sequence[Example]) -> dict[str, float]:
    """The commonest type comes later, in a file of its own that labels nothing else."""
    first, second = (read_examples(folder / f"support-5-{seed}.conll") for seed in (0, 1))
    new = Counter(entity["label"] for example in second for entity in example["entities"]).most_common(1)[0][0]
    old = [name for name in types_of(first) if name != new]
    old_file = [{**example, "types": old} for example in only_types(first, old)]
    new_file = [{**example, "types": [new]} for example in only_types(second, [new]) if example["entities"]]
    before = f1(model.fit(old_file, progress=False), gold, old)
    model.fit(old_file + new_file, progress=False)
    with model.remembering():
        after = {"old types after": f1(model, gold, old), "new type": f1(model, gold, [new])}
    return {"old types before": before, **after}


def many_examples(model: Any, data: Path, gold: Sequence[Example]) -> dict[str, float]:
    pool = random.Random(0).sample(read_examples(data / "wnut17/train.txt"), 2000)
    return {str(size): f1(model.fit(pool[:size], progress=False), gold) for size in (200, 2000)}


def jobs(model: Any, data: Path, split: str) -> Iterator[tuple[str, Callable[[], dict[str, float]]]]:
    folders = sorted(path for path in (data / "suite").iterdir() if path.is_dir())
    gold = {folder.name: read_examples(folder / f"{split}.conll") for folder in folders}
    for folder in folders:
        yield f"documents/{folder.name}", partial(documents, model, folder, gold[folder.name])
    for folder in folders:
        if len(types_of(read_examples(folder / "support-5-0.conll"))) > 1:
            yield f"added type/{folder.name}", partial(added_type, model, folder, gold[folder.name])
    yield "many examples/wnut17", partial(many_examples, model, data, gold["wnut17"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public corpora")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default="base")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", default="", help="run the jobs whose names hold this")
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)

    settings = {"base": options.base, "split": options.split}
    result = resume_result(options.out, settings, parser)
    totals: dict[tuple[str, str], list[float]] = {}
    for name, job in jobs(load_method(options.base), options.data, options.split):
        if name not in result["runs"] and options.only in name:
            result["runs"][name] = job()
            write_result(options.out, result)
        for case, score in result["runs"].get(name, {}).items():
            totals.setdefault((name.partition("/")[0], case), []).append(score)
    for (kind, case), scores in totals.items():
        print(f"{kind}, {case}: mean F1 {sum(scores) / len(scores):.1f} over {len(scores)} domains")


if __name__ == "__main__":
    main()
