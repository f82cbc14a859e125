import csv
import errno
import io
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_psdc import InputError, InputWarning, read_examples, write_examples
from hf_psdc.formats.files import replacing
from hf_psdc.formats.writing import WRITE_FORMATS
from hf_psdc.model.examples import check_examples
from tests.formats.samples import EXAMPLES, example, mentions, save

PREDICTED = {"id": 7, "text": "😀 Ada", "entities": [{"start": 2, "end": 5, "label": "x", "text": "Ada", "score": 0.5}]}
AWKWARD = [
    *" \t\n\r\u00a0\u200b\u2028\ufeff\u0301😀[]()\\\"',;#=-O",
    "[MASK]",
    "<s>",
    "-DOCSTART-",
    "B-x",
    "\\n",
    "Ada",
    "上海",
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8", min_codepoint=1), max_size=12).map("".join)
LABELS = st.sampled_from(["city", "first name", "tool/lang (beta", "B-cell", "O", "=x", "a\\", "地名", "1"])


@st.composite
def labelled(draw):
    text = draw(TEXTS)
    edges = sorted(draw(st.lists(st.integers(0, len(text)), max_size=6)))
    pairs = zip(edges[::2], edges[1::2], strict=False)
    return example(text, *[(start, end, draw(LABELS)) for start, end in pairs if start < end])


def written(examples, format):
    file = io.StringIO(newline="")
    write_examples(iter(examples), file, format=format)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::hf_psdc.model.examples.InputWarning")
@pytest.mark.parametrize("format", WRITE_FORMATS)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(labelled(), max_size=3))
def test_what_is_written_is_recognised_and_read_back(tmp_path_factory, format, drawn):
    examples = check_examples([*drawn, EXAMPLES[2]])
    if format == "markup":
        lines = [(item, item["text"]) for item in examples]
        examples = [x for x, line in lines if line == line.rstrip().lstrip("\ufeff") != "" and not {*"\r\n"} & {*line}]
    path = tmp_path_factory.getbasetemp() / f"round-trip-{format}"
    write_examples(examples, path, format=format)
    assert read_examples(path) == examples


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.CONLL", "Inès\tB-"), ("a.txt", "[Inès"), ("a.csv", "\ufeffrecord,"), ("new/a.out", '{"text"')],
)
def test_the_extension_chooses_the_format(tmp_path, name, start):
    write_examples(EXAMPLES, tmp_path / name)
    assert (tmp_path / name).read_text("utf-8").startswith(start)


def test_scores_and_other_fields_are_kept_where_there_is_room():
    assert json.loads(written([PREDICTED], "jsonl")) == PREDICTED
    assert written([PREDICTED], "csv") == "record,text,start,end,label,entity,score,id\r\n1,😀 Ada,2,5,x,Ada,0.5,7\r\n"
    doccano = {"id": 7, "text": "😀 Ada", "offset_unit": "utf-16", "label": [[3, 6, "x"]]}
    assert json.loads(written([PREDICTED], "doccano")) == doccano
    value = {"start": 2, "end": 5, "text": "Ada", "labels": ["x"]}
    region = {"id": "e0", "from_name": "label", "to_name": "text", "type": "labels", "value": value, "score": 0.5}
    prediction = {"model_version": "hf-psdc", "result": [region], "score": 0.5}
    task = {"data": {"id": 7, "text": "😀 Ada"}, "predictions": [prediction]}
    assert json.loads(written([PREDICTED], "label-studio")) == [task]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "'=1"])
def test_cells_that_look_like_formulas_stay_text(text):
    record = {**example(text, (len(text) - 1, len(text), "=label")), "=name": text, "label": "mine"}
    header, row = csv.reader(io.StringIO(written([record], "csv")))
    assert header[-2:] == ["'=name", "input label"]
    assert (row[1], row[4], row[-2]) == (f"'{text}", "'=label", f"'{text}")


def test_a_long_text_is_written_to_csv_once(tmp_path):
    long = [example("Ada " * 1000, *[(i, i + 3, "x") for i in range(0, 400, 4)])]
    write_examples(long, tmp_path / "long.csv")
    assert (tmp_path / "long.csv").stat().st_size < 8000
    assert read_examples(tmp_path / "long.csv") == long


def test_markup_says_what_it_cannot_hold():
    with pytest.warns(InputWarning) as caught:
        assert written([example("a\nb", (2, 3, "x")), example(" ")], "markup") == "a [b](x)\n"
    assert [str(warning.message) for warning in caught] == [
        "line breaks written as spaces: 1 (first at example 1)",
        "blank texts left out: 1 (first at example 2)",
    ]


@pytest.mark.parametrize("format", ["conll", "markup"])
def test_a_label_that_would_break_the_line_is_refused(format):
    with pytest.raises(InputError, match=r"example 1: .*cannot hold"):
        written([example("a", (0, 1, "x\ny"))], format)


def test_a_format_that_is_only_read_is_not_written_under_its_extension(tmp_path):
    with pytest.raises(InputError, match=r"cannot write \.xlsx"):
        write_examples(EXAMPLES, tmp_path / "out.xlsx")


def test_a_bad_example_leaves_earlier_output_whole(tmp_path):
    path = save(tmp_path, "earlier")
    with pytest.raises(InputError, match="example 4"):
        write_examples([*EXAMPLES, example("a", (0, 9, "x"))], path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_full_disk_is_named_and_leaves_earlier_output_whole(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = save(tmp_path, "earlier", "out.jsonl")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left on device.*out\.jsonl"):
        write_examples(EXAMPLES, path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and /dev/stdout")
def test_links_modes_and_devices_survive(tmp_path, capfd):
    path = save(tmp_path, "earlier")
    path.chmod(0o600)
    (tmp_path / "link").symlink_to(path)
    write_examples(EXAMPLES[2:], tmp_path / "link")
    assert (mentions(read_examples(path)), path.stat().st_mode & 0o777) == ([("Oslo", "city")], 0o600)
    with replacing("/dev/stdout") as file:
        file.write("through")
    assert capfd.readouterr().out == "through"
    with pytest.raises(InputError, match="cannot be written: Is a directory"):
        write_examples(EXAMPLES, tmp_path)
