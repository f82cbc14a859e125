import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_psdc.model import examples as module
from hf_psdc.model.examples import InputError, InputWarning, check_examples
from tests.formats.samples import example, mentions

pytestmark = pytest.mark.filterwarnings("error::hf_psdc.model.examples.InputWarning")


def test_examples_come_back_as_sorted_copies_with_plain_ints():
    given = example("Ada left Turin", (np.int64(9), np.int32(14), "city"), (0, 3.0, "person"))
    checked = check_examples([{**given, "id": 7, "types": ("city", "person")}])
    assert checked == [{**example("Ada left Turin", (0, 3, "person"), (9, 14, "city")), "types": ["city", "person"]}]
    assert {type(entity[edge]) for entity in checked[0]["entities"] for edge in ("start", "end")} == {int}
    assert given["entities"][0]["label"] == "city"


def test_blank_and_entity_free_texts_pass():
    blank = [example(""), example(" \n"), example("\u200b"), example("It rained")]
    assert check_examples(iter(blank)) == blank


def test_spaces_are_trimmed_and_spans_inside_words_are_kept():
    given = example("to\u00a0Ada\u200b #visitTurin", (2, 8, " person "), (14, 19, "city"))
    assert mentions(check_examples([given])) == [("Ada", "person"), ("Turin", "city")]


def test_a_span_of_spaces_is_reported():
    with pytest.warns(InputWarning, match=r"nothing but spaces left out: 1 \(first at example 1\)"):
        assert check_examples([example("a b", (1, 2, "x"))]) == [example("a b")]


def test_of_overlapping_spans_the_longest_and_then_the_earliest_stays():
    nested = example("New York Times", (0, 8, "city"), (0, 14, "paper"), (9, 14, "word"))
    crossing = example("aa bb cc", (3, 8, "late"), (0, 5, "early"))
    with pytest.warns(InputWarning, match=r"keeping the longest and then the earliest: 3 \(first at example 2\)"):
        checked = check_examples([example("x"), nested, crossing])
    assert mentions(checked) == [("New York Times", "paper"), ("aa bb", "early")]


def test_lookalike_labels_are_reported_once():
    with pytest.warns(InputWarning, match="'First Name' and 'first_name' differ only in case or spacing"):
        checked = check_examples([example("a b", (0, 1, "First Name"), (2, 3, "first_name"))])
    assert check_examples(checked) == checked


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Ada", "expected .*got 'Ada'"),
        ({"text": "Ada"}, "no 'entities'"),
        ({"text": None, "entities": []}, "must be a string"),
        ({"text": "Ada", "entities": "none"}, "must be a list"),
        ({"text": "Ada", "entities": [(0, 3, "x")]}, "needs 'start', 'end' and 'label'"),
        ({"text": "Ada", "entities": [{"start": 0, "end": 2, "label": "x", "text": "Ada"}]}, "covers 'Ad'"),
        ({"text": "Ada", "entities": [], "types": "city"}, "must be a list"),
        (example("Ada", (-1, 2, "x")), "-1-2 lies outside its text of 3"),
        (example("Ada", (0, 4, "x")), "lies outside"),
        (example("Ada", (2, 2, "x")), "must end after it starts"),
        (example("Ada", (0, 1.5, "x")), "whole number"),
        (example("Ada", (False, True, "x")), "whole number"),
        (example("Ada", (0, 3, 1)), "must be a name"),
        (example("Ada", (0, 3, " ")), "must be a name"),
        (example("Ada", (0, 3, "x" * 201)), "longer than 200"),
        (example("Ada \ud83d"), "half a character"),
        (example("x" * 1001, *[(i, i + 1, f"t{i}") for i in range(1001)]), "more than 1,000 entity types"),
    ],
)
def test_a_bad_example_is_named_with_its_cause(bad, cause):
    with pytest.raises(InputError, match=f"example 2: .*{cause}"):
        check_examples([example("fine"), bad])


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="the limit is 20,000,000"):
        check_examples([example("x" * (module.MAX_TEXT_LENGTH + 1))])


@pytest.mark.parametrize("given", ["examples.txt", example("Ada"), None])
def test_what_is_no_list_of_examples_is_refused(given):
    with pytest.raises(InputError, match="expected a list of examples"):
        check_examples(given)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.text(min_size=1, max_size=30), st.data())
def test_checked_spans_never_overlap_and_a_second_pass_changes_nothing(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = [(start, end, "x") for start, end in data.draw(st.lists(edges, max_size=6))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        checked = check_examples([example(text, *spans)])
    offsets = [entity[edge] for entity in checked[0]["entities"] for edge in ("start", "end")]
    assert offsets == sorted(offsets)
    assert all(mention == mention.strip() != "" for mention, _ in mentions(checked))
    assert check_examples(checked) == checked
