"""The labelling tools' JSON."""

import json
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_psdc import InputError, InputWarning, read_examples
from tests.formats.samples import EXAMPLES, TAGS, WORDS, example, json_lines, mentions, read, triples

pytestmark = pytest.mark.filterwarnings("error::hf_psdc.model.examples.InputWarning")


def values(item):
    return [{"start": s, "end": e, "text": item["text"][s:e], "labels": [label]} for s, e, label in triples(item)]


def task(text, spans, **annotation):
    result = [{"type": "labels", "to_name": "text", "value": value} for value in spans]
    result.append({"type": "choices", "value": {"choices": ["fine"]}})
    return {"data": {"text": text}, "annotations": [{"result": result, **annotation}]}


PAIRS = [[item["text"], {"entities": triples(item)}] for item in EXAMPLES]
SENTENCES = [
    {"tokens": [{"orth": word, "ner": tag} for word, tag in zip(words, tags, strict=True)]}
    for words, tags in zip(WORDS, TAGS, strict=True)
]
GLINER = [[[0, 1, "person"], [3, 3, "city"], [6, 6, "city"], [7, 7, "city"]], [], [[2, 2, "city"]]]
EXPORTS = {
    "jsonl": [{**item, "id": 1, "label": [["other"]]} for item in EXAMPLES],
    "doccano": [{"id": 1, "text": item["text"], "label": triples(item), "Comments": []} for item in EXAMPLES],
    "doccano, old": [{"data": item["text"], "labels": triples(item)} for item in EXAMPLES],
    "doccano, relations": [
        {"text": x["text"], "entities": [{"start_offset": s, "end_offset": e, "label": n} for s, e, n in triples(x)]}
        for x in EXAMPLES
    ],
    "label-studio": [task(item["text"], values(item)) for item in EXAMPLES],
    "label-studio, min": [
        {"text": item["text"], "annotation_id": 1, **({"ner": values(item)} if item["entities"] else {})}
        for item in EXAMPLES
    ],
    "prodigy": [
        {"text": item["text"], "answer": "accept", **({"spans": item["entities"]} if item["entities"] else {})}
        for item in EXAMPLES
    ],
    "spacy": PAIRS,
    "spacy, objects": [{"text": item["text"], "entities": triples(item)} for item in EXAMPLES],
    "spacy, docs": [{"text": item["text"], "ents": item["entities"], "spans": {}} for item in EXAMPLES],
    "spacy, version 2": [{"id": 0, "paragraphs": [{"sentences": SENTENCES}]}],
    "ner-annotator": [{"classes": ["person", "city"], "annotations": PAIRS}],
    "gliner": [{"tokenized_text": words, "ner": spans} for words, spans in zip(WORDS, GLINER, strict=True)],
    "tokens": [{"tokens": w, "ner_tags": t, "spans": ["x: y"]} for w, t in zip(WORDS, TAGS, strict=True)],
    "tokens, other names": [{"Words": w, "Labels": t} for w, t in zip(WORDS, TAGS, strict=True)],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_reads_as_lines_as_an_array_and_as_objects(tmp_path, name):
    records = EXPORTS[name]
    assert read(tmp_path, "\ufeff" + json_lines(records).replace("\n", " \r\n\r\n")) == EXAMPLES
    assert read(tmp_path, json.dumps(records, indent=1)) == EXAMPLES
    assert read(tmp_path, json.dumps(records), format=name.split(",")[0].upper()) == EXAMPLES
    assert read_examples(iter(records)) == EXAMPLES


@pytest.mark.parametrize(
    ("text", "span", "counting"),
    [
        ("😀😀 Ada left", [5, 8, "x"], "UTF-16 units"),
        ("😀😀 Ada left", [3, 6, "x"], "code points"),
        ("👩\u200d🔬 e\u0301 Ada left", [4, 7, "x"], "whole graphemes"),
    ],
)
def test_doccano_offsets_are_counted_in_the_way_that_fits_and_the_user_is_told(text, span, counting):
    with pytest.warns(InputWarning, match=f"read as {counting}: 1"):
        assert mentions(read_examples([{"text": text, "label": [span]}])) == [("Ada", "x")]


def test_doccano_without_entities_is_still_doccano():
    assert read_examples([{"text": "It rained", "label": []}]) == [example("It rained")]


def test_ner_annotator_counts_utf16_and_marks_skipped_texts():
    export = {"classes": ["x"], "annotations": [None, ["😀 Ada\r", {"entities": [[3, 6, "x"]]}]]}
    with pytest.warns(InputWarning, match="skipped texts left out: 1"):
        assert mentions(read_examples([export])) == [("Ada", "x")]


@pytest.mark.parametrize(("text", "start"), [("😀 Ada Roy.", 3), ("a\r\nAda Roy.", 2), ("😀😀\r\nAda Roy.", 5)])
def test_label_studio_mentions_settle_how_offsets_count(text, start):
    with pytest.warns(InputWarning, match="offsets were read as"):
        found = read_examples([task(text, [{"start": start, "end": start + 7, "text": "Ada Roy", "labels": ["x"]}])])
    assert mentions(found) == [("Ada Roy", "x")]


def test_label_studio_escapes_line_breaks_in_mentions():
    found = read_examples([task("😀 Ada\nRoy", [{"start": 2, "end": 9, "text": "Ada\\nRoy", "labels": ["x"]}])])
    assert mentions(found) == [("Ada\nRoy", "x")]


def test_label_studio_tasks_that_nobody_finished_are_left_out():
    unopened = {"data": {"text": "b"}, "annotations": [], "predictions": [{"result": []}]}
    with pytest.warns(InputWarning, match="not yet annotated left out: 2"):
        assert read_examples([task("a", []), unopened, task("c", [], was_cancelled=True)]) == [example("a")]


def test_label_studio_ground_truth_wins_among_annotations():
    true = task("Ada", [{"start": 0, "end": 3, "labels": ["x"]}], ground_truth=True)
    true["annotations"] += task("Ada", [])["annotations"]
    with pytest.warns(InputWarning, match="several annotations"):
        assert mentions(read_examples([true])) == [("Ada", "x")]


def test_label_studio_text_under_another_name_is_found_or_asked_for():
    assert read_examples([{**task("", []), "data": {"body": "Ada", "year": 1}}]) == [example("Ada")]
    two = {**task("", []), "data": {"body": "Ada", "title": "A"}}
    assert read_examples([two], column="body") == [example("Ada")]
    with pytest.raises(InputError, match="--column"):
        read_examples([two])


def test_prodigy_keeps_only_what_was_accepted():
    spans = [{"start": 0, "end": 1, "label": "x"}, {"start": 2, "end": 3, "label": "x", "answer": "reject"}]
    tasks = [{"text": "a b", "spans": spans, "answer": answer} for answer in ("accept", "reject", "ignore")]
    with pytest.warns(InputWarning) as caught:
        assert read_examples(tasks) == [example("a b", (0, 1, "x"))]
    assert [str(warning.message).split(": ", 1)[1] for warning in caught] == [
        "rejected or ignored spans left out: 1 (first at record 1)",
        "rejected or ignored tasks left out: 2 (first at record 2)",
    ]


def test_tokens_keep_the_real_text_where_the_record_has_it():
    record = {"text": "To Pau.", "tokens": ["To", "Pau", "."], "mine": ["O", "B-x", "O"]}
    assert read_examples([record], tag_column="mine") == [example("To Pau.", (3, 6, "x"))]


SHIFTED = {"start": 1, "end": 4, "token_start": 0, "token_end": 0, "label": "x"}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "Ada", "label": [[0, 9, "x"]]}, "0-9 lies outside its text"),
        ({"text": "Ada", "label": [[0, 3]]}, r"must be \[start, end, label\]"),
        (task("Ada left", [{"start": 1, "end": 4, "text": "Ada", "labels": ["x"]}]), "covers 'da '"),
        (task("Ada", [{"start": 1, "end": 4, "text": "Ada", "labels": ["x"]}]), "outside its text"),
        ({"data": {"text": "a"}, "annotations": [{"result": [{"type": "hypertextlabels"}]}]}, "not offsets"),
        ({"text": "Ada left", "spans": [SHIFTED], "tokens": [{"text": "Ada", "start": 1, "end": 4}]}, "covers 'da '"),
        ({"text": "Ada", "spans": [], "answer": "maybe"}, "accept, reject or ignore"),
        ({"tokenized_text": ["Ada"], "ner": [[0, 1, "x"]]}, "outside its 1 words"),
        ({"tokens": ["Ada"], "ner_tags": [1]}, "the tag 1 is a number"),
        ({"tokens": ["Ada"], "ner_tags": ["O", "O"]}, "1 words in 'tokens' but 2 tags"),
        ({"tokens": ["a", "b"], "ner_tags": ["B-x", "Z-x"]}, "unknown tag 'Z-x'"),
        ({"text": "Ada", "mood": "positive"}, "found no entities in the fields"),
    ],
)
def test_a_bad_record_is_named_with_its_file_and_line(tmp_path, record, cause):
    with pytest.raises(InputError, match=f"export.jsonl, line 2: .*{cause}"):
        read(tmp_path, "\n" + json_lines([record]), "export.jsonl")


def damage(value, data):
    """`value` with one part of it replaced or removed."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 5)) == 5:
        return data.draw(st.sampled_from([None, -1, 10**30, 1.5, "", "x", [], [None], [[]], {}, {"a": 1}, True]))
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 7)) == 7:
        del copy[key]
    else:
        copy[key] = damage(value[key], data)
    return copy


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(list(EXPORTS)), st.booleans(), st.data())
def test_a_damaged_export_gives_sound_examples_or_an_input_error(name, named, data):
    records = list(EXPORTS[name])
    index = data.draw(st.integers(0, len(records) - 1))
    records[index] = damage(records[index], data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)
            found = read_examples(records, format=name.split(",")[0] if named else None)
    except InputError as error:
        assert "record" in str(error)
    else:
        assert all(0 <= e["start"] < e["end"] <= len(item["text"]) for item in found for e in item["entities"])
