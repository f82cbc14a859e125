import datetime
import io
import json
import os
import sys
import tracemalloc

import pandas as pd
import pytest

from hf_psdc import InputError
from hf_psdc.formats import records
from hf_psdc.formats.records import Record, read_records
from tests.formats.samples import json_lines, save, workbook

ROWS = [{"id": "007", "text": 'Inès, "Roy"\nleft'}, {"id": "8", "text": ""}]
CSV = 'id,text\n007,"Inès, ""Roy""\nleft"\n8,\n'


def texts(source, **options):
    return [record.text for record in read_records(source, **options)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", json_lines(ROWS)),
        ("in", "\ufeff\r\n" + json_lines(ROWS).replace("\n", " \r\n\r\n")),
        ("in", json.dumps(ROWS, indent=1)),
        ("in.json", json.dumps(ROWS)),
        ("in.csv", CSV),
        ("in.csv", CSV.replace("text", " text").replace("007,", "007, ")),
        ("IN.CSV", '\ufeffTravel notes;\r\n\r\nid;TEXT \r\n007;"Inès, ""Roy""\nleft"\r\n;\r\n8;\r\n'),
        ("in.tsv", 'id\ttext\n007\t"Inès, ""Roy""\nleft"\n8\t\n'),
    ],
)
def test_every_field_is_kept(tmp_path, name, content):
    assert list(read_records(save(tmp_path, content, name))) == [Record(row["text"], row) for row in ROWS]


def test_a_text_file_is_a_record_a_line_or_one_record(tmp_path):
    path = save(tmp_path, "\ufeff[MASK] a\u2028b\r\n\r\nc")
    assert [record.fields for record in read_records(path)] == [
        {"text": "[MASK] a\u2028b"},
        {"text": ""},
        {"text": "c"},
    ]
    assert texts(path, whole_file=True) == ["[MASK] a\u2028b\r\n\r\nc"]
    assert texts(save(tmp_path, '{"text": "a"}'), format="text") == ['{"text": "a"}']
    assert texts(save(tmp_path, "")) == []


def test_a_folder_is_a_record_a_document(tmp_path):
    for name in ("b10.txt", "b2.txt", "b2.ann", ".hidden", "sub/c.md"):
        save(tmp_path, f"in\n{name}", name)
    expected = [{"file": name, "text": f"in\n{name}"} for name in ("b2.txt", "b10.txt", "sub/c.md")]
    assert [record.fields for record in read_records(tmp_path)] == expected


def test_excel_and_parquet_values_become_json(tmp_path):
    day = datetime.datetime(2020, 5, 1)
    sheet = workbook(tmp_path, data=[["Title"], ["Body", "day", "day"], [1999, day, None, "aside"], [], ["=Ada"]])
    assert list(read_records(sheet, column="Body")) == [
        Record("1999", {"Body": "1999", "day": "2020-05-01T00:00:00", "day (column 3)": None, "column 4": "aside"}),
        Record("=Ada", {"Body": "=Ada", "day": None, "day (column 3)": None}),
    ]
    pd.DataFrame({"Body": ["Ada", None], "day": day, "x": [[1.5], [float("inf")]]}).to_parquet(tmp_path / "in")
    assert list(read_records(tmp_path / "in", column="Body")) == [
        Record("Ada", {"Body": "Ada", "day": "2020-05-01T00:00:00", "x": [1.5]}),
        Record("", {"Body": None, "day": "2020-05-01T00:00:00", "x": [None]}),
    ]


def test_tables_that_quote_nothing_keep_their_text(tmp_path):
    assert texts(save(tmp_path, 'id\ttext\n1\t"Go" said Ada\n', "in.tsv")) == ['"Go" said Ada']
    assert texts(save(tmp_path, 'text\nAda, Roy\n"Pau, Nice"\n', "in.csv")) == ["Ada, Roy", "Pau, Nice"]


@pytest.mark.parametrize("sent", ["Ada\n", '{"text": "Ada"}\n', "id,body\n1,Ada\n"])
def test_a_record_on_a_pipe_arrives_before_the_pipe_closes(monkeypatch, sent):
    outlet, inlet = os.pipe()
    with os.fdopen(outlet) as stdin, os.fdopen(inlet, "w") as sender:
        monkeypatch.setattr(sys, "stdin", stdin)
        print(sent, end="", file=sender, flush=True)
        assert next(read_records("-", column="body" if "body" in sent else None)).text == "Ada"
        assert not stdin.closed


@pytest.mark.parametrize(
    ("name", "header", "line"), [("in.csv", "id,text\n", "1,%s\n"), ("in", "", '{"text": "%s"}\n')]
)
def test_memory_does_not_grow_with_the_file(tmp_path, name, header, line):
    path = save(tmp_path, header + line % ("x" * 4000) * 1000, name)
    tracemalloc.start()
    count = sum(1 for _ in read_records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("in.jsonl", b'{"text": "cut', "cut off"),
        ("in.jsonl", b'{"body": "x"}', "no 'text' .*--column"),
        ("in.jsonl", b'{"text": ["Ada", "left"]}', "must be a string"),
        ("in.jsonl", b"3", "expected an object"),
        ("in.jsonl", b'{"text": "\xe8"}', "not UTF-8.*--encoding"),
        ("in.jsonl", b'{"text": "a", "b": ' + b"[" * 200 + b"]" * 200 + b"}", "100 levels"),
        ("in.csv", b"2,Ada, Roy", "3 cells under a header of 2"),
        ("in.csv", b'2,"Go" said Ada', "not valid CSV"),
        ("in.csv", b"2", "ends before its 'text' cell"),
        ("in.csv", b"2,In\xe8s", "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_record_stops_reading_unless_it_is_handed_over(tmp_path, name, bad, cause):
    around = b"id,text\n1,a\n%s\n3,b\n" if name == "in.csv" else b'{"text": "a"}\n\n%s\n{"text": "b"}\n'
    path = save(tmp_path, around % bad, name)
    with pytest.raises(InputError, match=f"{name}, line 3: .*{cause}") as raised:
        texts(path)
    errors = []
    assert texts(path, on_error=errors.append) == ["a", "b"]
    assert list(map(str, errors)) == [str(raised.value)]


def test_a_pdf_among_documents_is_named(tmp_path):
    save(tmp_path, b"%PDF-1.4", "a.pdf")
    save(tmp_path, "Ada", "b.txt")
    errors = []
    assert texts(tmp_path, on_error=errors.append) == ["Ada"]
    assert "a.pdf is a PDF" in str(errors[0])


@pytest.mark.parametrize("rows", [[["id", "body"], ["1", "Ada"]], [["id", "body", "kind"], ["1", "Ada", "text"]]])
def test_a_table_without_the_column_lists_its_own(tmp_path, rows):
    for path in save(tmp_path, "\n".join(map(",".join, rows)), "in.csv"), workbook(tmp_path, data=rows):
        with pytest.raises(InputError, match=r"no column 'text'.*body.*--column"):
            texts(path, on_error=print)


def test_another_encoding_must_be_named(monkeypatch, tmp_path):
    data = "Inès\nRoy".encode("utf-16")
    with pytest.raises(InputError, match="--encoding"):
        texts(save(tmp_path, data))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert texts("-", encoding="utf-16") == ["Inès", "Roy"]


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match="line 2: longer than the limit of 100"):
        texts(save(tmp_path, "a\n" + "x" * 500))


def test_a_missing_column_shows_the_header_under_a_title(tmp_path):
    with pytest.raises(InputError, match="ID;REVIEW"):
        texts(save(tmp_path, "Reviews, March;\n;\nID;REVIEW\n1;Good\n", "in.csv"))
