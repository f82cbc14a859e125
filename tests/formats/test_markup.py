import pytest

from hf_psdc import InputError, InputWarning
from tests.formats.samples import EXAMPLES, example, mentions, read

CLEAN = "[Inès Roy](person) left [Lyon](city) , then [Nice](city) [Pau](city) .\nIt rained .\nWe like [Oslo](city)\n"


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN.replace("\n", "  \r\n\r\n")])
def test_a_line_is_an_example(tmp_path, text):
    assert read(tmp_path, text) == EXAMPLES


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[C++ (beta](tool/lang)", example("C++ (beta", (0, 9, "tool/lang"))),
        ("[MASK] [poly[A]](part (rna))", example("[MASK] poly[A]", (7, 14, "part (rna)"))),
        (r"C:\new \[a\](b) [c](x)", example(r"C:\new [a](b) c", (14, 15, "x"))),
        ("[site](https://example.org) [Ada](x)", example("[site](https://example.org) Ada", (28, 31, "x"))),
        ('["Help!"](song)', example('"Help!"', (0, 7, "song"))),
        ("[Ada](x) sent an e-mail", example("Ada sent an e-mail", (0, 3, "x"))),
        ("[Lyon](x) o [Pau](x)", example("Lyon o Pau", (0, 4, "x"), (7, 10, "x"))),
        ("她住在[上海](x)。", example("她住在上海。", (3, 5, "x"))),
    ],
)
def test_other_brackets_are_text(tmp_path, line, expected):
    assert read(tmp_path, line) == [expected]


def test_nested_entities_follow_the_overlap_rule(tmp_path):
    with pytest.warns(InputWarning, match="overlapping spans left out"):
        assert mentions(read(tmp_path, "[[York](city) Times](paper)")) == [("York Times", "paper")]


def test_a_space_before_the_label_is_reported(tmp_path):
    with pytest.warns(InputWarning, match=r"with a space, read as plain text: 1 \(first at line 2\)"):
        assert mentions(read(tmp_path, "[Ada](person)\n[Turin] (city)")) == [("Ada", "person")]


@pytest.mark.parametrize(
    ("line", "cause"), [("[Ada](pers", r"no '\)'"), ("Ada](x)", r"no '\['"), ("[Ada]()", "a label")]
)
def test_broken_markup_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        read(tmp_path, f"[Oslo](city)\n{line}")


@pytest.mark.parametrize("text", ["Ada left Turin.\nIt rained.", "Send an e-mail", "Lyon o Pau", "O Ada, come back"])
def test_plain_text_is_only_read_as_markup_when_asked(tmp_path, text):
    with pytest.raises(InputError, match="found no entities; it looks like plain text"):
        read(tmp_path, text, "notes.txt")
    assert read(tmp_path, text, format="markup") == [example(line) for line in text.split("\n")]
