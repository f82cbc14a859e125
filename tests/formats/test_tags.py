import pytest

from hf_psdc import InputError
from hf_psdc.formats.tags import example_from_words, words_and_tags
from tests.formats.samples import EXAMPLES, TAGS, WORDS, example, mentions


@pytest.mark.parametrize(
    "tags",
    [
        "B-x I-x B-x O B-y",
        "I-x I-x B-x O I-y",
        "B-x E-x S-x O S-y",
        "B-x L-x U-x O U-y",
        "b-x i-x b-x o b-y",
        "B_x I_x B_x O B_y",
        "x-B x-I x-B O y-B",
    ],
)
def test_every_scheme_keeps_touching_entities_apart(tags):
    found = example_from_words(["New", "York", "Oslo", "and", "Ada"], tags.split())
    assert mentions([found]) == [("New York", "x"), ("Oslo", "x"), ("Ada", "y")]


@pytest.mark.parametrize("label", ["person-actor", "art-music", "E-mail", "T-shirt", "hepatitis-B", "PER"])
def test_bare_labels_stay_whole(label):
    assert mentions([example_from_words(["a", "b", "c"], [label, label, "O"])]) == [("a b", label)]


def test_tags_without_a_type_mark_entities():
    assert mentions([example_from_words(["a", "b", "c"], ["B", "I", "B"])]) == [("a b", "entity"), ("c", "entity")]


def test_empty_words_and_sentences_keep_the_offsets_right():
    assert example_from_words([], []) == example("")
    assert example_from_words(["Ada", "", "left"], ["B-x", "O", "B-y"]) == example(
        "Ada  left", (0, 3, "x"), (5, 9, "y")
    )


@pytest.mark.parametrize("tag", ["X-city", "city", "0", "B-", "-", ""])
def test_an_unknown_tag_is_named(tag):
    with pytest.raises(InputError, match=f"unknown tag '{tag}'"):
        example_from_words(["a", "b"], ["B-city", tag])


def test_words_and_tags_must_pair_up():
    with pytest.raises(InputError, match="2 words but 1 tags"):
        example_from_words(["a", "b"], ["O"])


def test_examples_split_at_spaces_and_at_entity_edges():
    assert [words_and_tags(item) for item in EXAMPLES] == list(zip(WORDS, TAGS, strict=True))
    assert words_and_tags(example("她住在上海。", (3, 5, "city")), "IO") == (
        ["她住在", "上海", "。"],
        ["O", "city", "O"],
    )
