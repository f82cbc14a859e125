import copy
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_psdc import InputError
from hf_psdc.model import tagging
from hf_psdc.model.tagging import Found, Tagger
from tests.tiny import SUPPORT, fit, found, marked, spans

TEXTS = [example["text"] for example in SUPPORT]


def test_entities_are_plain_values_with_offsets_into_the_text_as_given(tagger):
    first, second = tagger.predict("  Ada\nLovelace  left Turin.")
    assert first == {"start": 2, "end": 14, "label": "person", "text": "Ada\nLovelace", "score": first["score"]}
    assert [type(value) for value in second.values()] == [int, int, str, str, float]
    assert 0.5 < first["score"] <= 1


def test_last_words_and_chinese(tagger):
    tagged = tagger.predict(["We flew to Oslo", "Oslo", "她住在上海。"])
    assert [[(e["start"], e["end"]) for e in entities] for entities in tagged] == [[(11, 15)], [(0, 4)], [(3, 5)]]


def test_blank_texts_give_no_entities(tagger):
    assert [len(entities) for entities in tagger.predict(["Oslo", "", " \n", "\u200b"])] == [1, 0, 0, 0]
    assert tagger.predict("") == tagger.predict([]) == []


def test_a_long_text_is_tagged_to_its_end(tagger):
    entities = tagger.predict("It rained. " * 400 + "Ada left Turin.")
    assert [(e["start"], e["end"], e["label"]) for e in entities] == [(4400, 4403, "person"), (4409, 4414, "city")]


def test_an_entity_that_slides_over_a_window_edge_is_found_once(new_model):
    examples = [marked("it " * before + "[Ada Lovelace](person)" + " rained" * 20) for before in range(40)]
    model = fit(new_model(max_length=16), examples[::3], steps=60)
    assert [spans(model.predict(example["text"])) for example in examples] == [e["entities"] for e in examples]


@pytest.mark.parametrize("run", [1, 150, 1000])
def test_a_text_longer_than_a_block_keeps_entities_of_any_length(tagger, monkeypatch, run):
    monkeypatch.setattr(tagging, "_BLOCK", 200)
    ada = tagger.splitter("Ada").ids[0]

    def find(block):
        edges = np.flatnonzero(np.diff(block.ids == ada, prepend=False, append=False)).reshape(-1, 2)
        return [Found(start, stop, "x", 1.0) for start, stop in edges.tolist()]

    mention = " ".join(["Ada"] * run)
    stub = Tagger(tagger.splitter, 30, tagger.device, lambda ids, _: ids[..., None], find, 2)
    before, entities, after = stub.tag(["Ada", f"We saw {mention}. " * 40, "Ada left"])
    assert [entity["text"] for entity in entities] == [mention] * 40
    assert found(before) == found(after) == [("Ada", "x")]


def test_results_depend_on_neither_batch_size_nor_neighbours_nor_luck(tagger):
    together = tagger.predict(TEXTS)
    assert tagger.predict(TEXTS) == together
    others = [
        tagger.predict(TEXTS, batch_size=2),
        [tagger.predict(t) for t in TEXTS],
        tagger.predict(TEXTS[::-1])[::-1],
    ]
    for other in others:
        assert list(map(spans, other)) == list(map(spans, together))
        assert [e["score"] for e in sum(other, [])] == pytest.approx([e["score"] for e in sum(together, [])], abs=1e-5)


def test_tagging_reads_each_text_once_and_no_example(tagger):
    model, rows = copy.deepcopy(tagger), []
    model.encoder.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    model.predict([f"Ada left {number}" for number in range(100)])
    assert sum(rows) == 100


@pytest.mark.parametrize(
    "wrap", [tuple, iter, np.array, pd.Series, lambda texts: datasets.Dataset.from_dict({"text": texts})["text"]]
)
def test_any_iterable_of_texts(tagger, wrap):
    assert tagger.predict(wrap(TEXTS)) == tagger.predict(TEXTS)


def test_words_already_split_give_whole_words(tagger):
    tagged = tagger.predict([[], ["Ada", "", "Lovelace", "left", "Turin."], ["她住在上海。"]], is_split_into_words=True)
    assert (tagged[1][0]["start"], tagged[1][0]["end"]) == (0, 13)
    assert "Turin" not in [entity["text"] for entity in tagged[1]]
    assert tagged[0] == [] and all(entity["text"] == "她住在上海。" for entity in tagged[2])


def test_a_threshold_drops_lower_scores(tagger):
    low, high = sorted(tagger.predict(TEXTS[0]), key=lambda entity: entity["score"])
    assert tagger.predict(TEXTS[0], threshold=(low["score"] + high["score"]) / 2) == [high]


def test_spans_far_from_every_prototype_are_rejected(tagger):
    model = copy.deepcopy(tagger)
    model.config.rejection_threshold = model.config.logit_scale + 1
    assert tagger.predict(TEXTS[0]) and not model.predict(TEXTS[0])


def test_threads_can_share_a_model(tagger):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(copy.deepcopy(tagger).predict, TEXTS * 3)) == [tagger.predict(text) for text in TEXTS] * 3


@pytest.mark.parametrize(
    "texts, options, cause",
    [
        (["Ada", None], {}, "text 2 is NoneType"),
        ([["Ada", "left"]], {}, "is_split_into_words=True"),
        (["Ada", "left"], {"is_split_into_words": True}, r"pass \[words\]"),
        (pd.DataFrame({"text": ["Ada"]}), {}, "one column, not DataFrame"),
        (7, {}, "not int"),
        ("Ada", {"threshold": 90}, "0..1"),
    ],
)
def test_bad_input_is_refused(tagger, texts, options, cause):
    with pytest.raises(InputError, match=cause):
        tagger.predict(texts, **options)


def test_an_unfitted_model_says_so(new_model):
    with pytest.raises(InputError, match="fit it"):
        new_model().predict("Ada")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.text(max_size=4) | st.sampled_from(["Ada", " Turin", " ", "\u0301", "😀", "[MASK]", "上海"])).map(
        "".join
    )
)
def test_entities_in_any_text_match_their_offsets_and_do_not_overlap(tagger, text):
    end = 0
    for entity in tagger.predict(text):
        assert end <= entity["start"] < entity["end"] <= len(text)
        assert entity["text"] == text[entity["start"] : entity["end"]] == entity["text"].strip()
        assert 0 <= entity["score"] <= 1
        end = entity["end"]
