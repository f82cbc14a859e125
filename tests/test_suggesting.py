import json

import numpy as np
import pytest
import torch

from hf_psdc import InputError, suggest, write_examples
from hf_psdc.model.tagging import Tagger
from hf_psdc.suggesting import Suggester, _Spans, sample
from tests.tiny import SUPPORT, found

TEXTS = ["It rained.", "We flew to Oslo", "", "\u200b", "We flew to Oslo", "Ada Lovelace left Turin."]


def chooser(tagger, monkeypatch, spans):
    """A suggester over texts whose spans are given, each as a direction and a stake."""
    suggester = Suggester(tagger)
    suggester.read(spans)
    rows = [(*span, owner) for owner, own in enumerate(spans.values()) for span in own]
    directions, stakes, owners = map(torch.tensor, zip(*rows, strict=True))
    monkeypatch.setattr(suggester, "_spans", lambda _: _Spans(torch.eye(4)[directions], stakes, owners))
    return suggester


def test_doubt_comes_first_and_a_chosen_or_labelled_likeness_counts_for_nothing(tagger, monkeypatch):
    spans = {
        "sure": [(0, 0.1)],
        "unsure": [(1, 0.9)],
        "alike": [(1, 0.8)],
        "two": [(2, 0.3), (3, 0.3)],
        "x": [(2, 0.0)],
    }
    suggester = chooser(tagger, monkeypatch, spans)
    assert suggester.choose(list(spans), [], 4) == ["unsure", "two", "sure", "alike"]
    spans = {"sure": [(0, 0.1)], "unsure": [(1, 0.9)], "labelled": [(1, 0.0)]}
    assert chooser(tagger, monkeypatch, spans).choose(["sure", "unsure"], ["labelled"], 1) == ["sure"]


def test_a_long_text_must_be_worth_its_length(tagger, monkeypatch):
    spans = {"We saw Al. " * 64: [(0, 0.9), (1, 0.9)], "short": [(2, 0.6)]}
    assert chooser(tagger, monkeypatch, spans).choose(list(spans), [], 1) == ["short"]


def test_suggestions_are_distinct_new_and_tagged(tagger):
    chosen = suggest(tagger, iter(TEXTS), 9, examples=SUPPORT[:1])
    assert [(e["text"], found(e["entities"])) for e in chosen] == [
        ("We flew to Oslo", [("Oslo", "city")]),
        ("It rained.", []),
    ]
    assert suggest(tagger, ["It rained."]) == [{"text": "It rained.", "entities": []}]
    assert suggest(tagger, []) == []


def test_only_a_bounded_sample_is_encoded(tagger, monkeypatch):
    sizes, read = [], Tagger.read
    monkeypatch.setattr(Tagger, "read", lambda self, texts: sizes.append(len(texts)) or read(self, texts))
    assert len(suggest(tagger, map(str, range(5000)), 3, pool=20)) == 3 and sum(sizes) == 20
    first, second = (sample(((str(n), n) for n in range(5000)), 200, seed) for seed in (0, 1))
    assert first != second and 2000 < np.mean(list(first.values())) < 3000


def test_an_unfitted_model_and_a_lone_string_are_refused(tagger, new_model):
    with pytest.raises(InputError, match="knows no entity types"):
        suggest(new_model(), TEXTS)
    with pytest.raises(InputError, match="iterable of texts"):
        suggest(tagger, "Oslo")


def test_the_command_keeps_fields_and_writes_other_tools_formats(run, saved, tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"id": n, "text": t}) + "\n" for n, t in enumerate(TEXTS)))
    write_examples(SUPPORT[:1], "done.jsonl")
    status, out, _ = run("suggest", saved, "in.jsonl", "-n", 1, "--examples", "done.jsonl")
    assert status == 0 and json.loads(out)["id"] == 1 and found(json.loads(out)["entities"]) == [("Oslo", "city")]
    assert run("suggest", saved, "in.jsonl", "--out", "next.json", "--to", "label-studio")[0] == 0
    assert len(json.loads((tmp_path / "next.json").read_bytes())) == 3
    status, _, err = run("suggest", saved, "in.jsonl", "--examples", "done.jsonl", "--out", "done.jsonl")
    assert status == 1 and "is the input itself" in err
