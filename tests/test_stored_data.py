"""Files as a release wrote them. They are never made again: a new format gets a new folder beside these."""

from pathlib import Path

import pytest

from hf_psdc import load_method, read_examples
from tests.tiny import found, marked

VERSION_1 = Path(__file__).parent / "stored/version_1"


def test_a_model_of_version_1_tags_explains_and_saves_as_it_did(tmp_path):
    load_method(VERSION_1 / "model").save_pretrained(tmp_path / "again")
    for folder in (VERSION_1 / "model", tmp_path / "again"):
        entities = load_method(folder).explain("Ada Lovelace left Turin.", nearest=1)
        assert found(entities) == [("Ada Lovelace", "person"), ("Turin", "city")]
        assert [entity["score"] for entity in entities] == pytest.approx([0.965639, 0.982728], abs=1e-4)
        assert entities[0]["nearest"][0]["example"] == "Ada Lovelace left Turin."


def test_examples_of_version_1_are_read_whole():
    examples = read_examples(VERSION_1 / "examples.jsonl")
    lines = [
        "[Ada Lovelace](person) left [Turin](city).",
        "We flew to [Oslo](city)",
        "It rained. " * 8,
        "她住在[上海](city)。",
    ]
    assert [{"text": e["text"], "entities": e["entities"]} for e in examples] == [marked(line) for line in lines]
    assert [example.get("types") for example in examples] == [None, ["city"], None, None]
