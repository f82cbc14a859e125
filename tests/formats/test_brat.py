import pytest

from hf_psdc import InputError, InputWarning, read_examples
from tests.formats.samples import example, mentions, save

pytestmark = pytest.mark.filterwarnings("error::hf_psdc.model.examples.InputWarning")


def document(folder, text, annotations, name="doc"):
    save(folder, text, f"{name}.txt")
    return save(folder, annotations, f"{name}.ann")


def test_a_folder_is_read_in_natural_order_and_only_for_its_entities(tmp_path):
    document(tmp_path, "Oslo", "T1\tcity 0 4\tOslo\r\n#1\tAnnotatorNotes T1\tok\nR1\tIn Arg1:T1 Arg2:T1\n", "doc10")
    document(tmp_path, "It rained", "", "doc2")
    save(tmp_path, "Pau", "more/A.TXT")
    save(tmp_path, "\ufeffT1\tcity 0 3\tPau \n\n", "more/A.ANN")
    save(tmp_path, b"\xff", "._doc2.ann")
    assert read_examples(tmp_path) == [
        example("It rained"),
        example("Oslo", (0, 4, "city")),
        example("Pau", (0, 3, "city")),
    ]


def test_either_file_of_a_pair_can_be_named(tmp_path):
    path = document(tmp_path, "Oslo", "T1\tcity 0 4\tOslo")
    assert read_examples(path) == read_examples(path.with_suffix(".txt")) == [example("Oslo", (0, 4, "city"))]


def test_offsets_count_a_byte_order_mark_and_carriage_returns(tmp_path):
    document(tmp_path, "\ufeffTo\r\nOslo", "T1\tcity 5 9\tOslo")
    assert read_examples(tmp_path) == [example("\ufeffTo\r\nOslo", (5, 9, "city"))]


def test_a_text_saved_again_on_windows_is_still_read_right(tmp_path):
    document(tmp_path, "\ufeffTo\r\nOslo", "T1\tcity 3 7\tOslo")
    with pytest.warns(InputWarning, match="with CRLF as one"):
        assert mentions(read_examples(tmp_path)) == [("Oslo", "city")]


def test_a_span_split_by_a_line_break_is_one_span(tmp_path):
    document(tmp_path, "New\r\nYork", "T1\tcity 0 3;5 9\tNew York")
    assert mentions(read_examples(tmp_path)) == [("New\r\nYork", "city")]


def test_discontinuous_spans_and_unlabelled_texts_are_counted(tmp_path):
    document(tmp_path, "left upper lung", "T1\tpart 0 4;11 15\tleft lung")
    save(tmp_path, "Not begun", "later.txt")
    with pytest.warns(InputWarning) as caught:
        assert mentions(read_examples(tmp_path)) == [("left upper lung", "part")]
    assert "without an .ann file left out: 1" in str(caught[0].message)
    assert "joined from their first piece to their last: 1" in str(caught[1].message)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("T2\tx 1 3\tTo", "covers 'o '"), ("T2\tx 3 70\tOslo", "outside its text"), ("T2\tx 3", "expected 'T1")],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    document(tmp_path, "To Oslo", f"T1\tcity 3 7\tOslo\n{line}")
    with pytest.raises(InputError, match=f"doc.ann, line 2: .*{cause}"):
        read_examples(tmp_path)


def test_missing_halves_are_named(tmp_path):
    with pytest.raises(InputError, match="folder without brat's"):
        read_examples(tmp_path)
    save(tmp_path, "", "doc.ann")
    with pytest.raises(InputError, match=r"doc\.txt, is missing"):
        read_examples(tmp_path)
