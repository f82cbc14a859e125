"""Sources other than text files, files that cannot be read, and the public corpora."""

import gzip
import io
import json
import re
import sys
import zipfile
from itertools import pairwise

import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from hf_psdc import InputError, read_examples
from tests.formats.samples import EXAMPLES, TAGS, WORDS, example, json_lines, mentions, read, triples, workbook
from tests.shared_data import DATA, needs_data

NAMES = ["O", "B-person", "I-person", "B-city"]


def dataset(tokens, **columns):
    features = {key: List(ClassLabel(names=names)) for key, (names, _) in columns.items()}
    data = {"tokens": tokens, **{key: rows for key, (_, rows) in columns.items()}}
    return Dataset.from_dict(data, Features({"tokens": List(Value("string")), **features}))


def archive(*members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for member in members:
            zipped.writestr(member, "<x/>")
    return file.getvalue()


def test_class_labels_give_integer_tags_their_names(tmp_path):
    tagged = dataset(WORDS, ner_tags=(NAMES, [[NAMES.index(tag) for tag in tags] for tags in TAGS]))
    tagged.to_parquet(tmp_path / "data")
    assert read_examples(tagged) == read_examples(tagged.with_format("numpy")) == EXAMPLES
    assert read_examples(tagged.to_iterable_dataset()) == read_examples(tmp_path / "data") == EXAMPLES


def test_fine_tags_are_preferred_unless_another_column_is_named():
    both = dataset(
        [["Ada", "Roy"]], ner_tags=(["O", "person"], [[1, 1]]), fine_ner_tags=(["O", "person-actor"], [[1, 1]])
    )
    assert mentions(read_examples(both)) == [("Ada Roy", "person-actor")]
    assert mentions(read_examples(both, tag_column="ner_tags")) == [("Ada Roy", "person")]


def test_a_tag_outside_its_class_label_names_the_row():
    with pytest.raises(InputError, match="record 2: unknown tag -1"):
        read_examples(dataset([["a"], ["b"]], ner_tags=(NAMES, [[0], [-1]])))


def test_our_records_come_back_from_datasets_and_pandas():
    ours = Dataset.from_list(EXAMPLES)
    assert read_examples(ours) == read_examples(ours.to_pandas()) == EXAMPLES
    by_column = {"text": "Ada", "entities": {"start": [0], "end": [3], "label": ["x"]}}
    assert read_examples([by_column]) == [example("Ada", (0, 3, "x"))]


def test_a_dataset_with_splits_asks_for_one():
    with pytest.raises(InputError, match=r"dataset\['train'\]"):
        read_examples(DatasetDict(train=Dataset.from_list(EXAMPLES)))


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json_lines(EXAMPLES).encode())))
    assert read_examples("-") == EXAMPLES


def test_spacy_binary_files_are_read(tmp_path):
    spacy = pytest.importorskip("spacy")
    docs = [spacy.tokens.Doc(spacy.vocab.Vocab(), words, [True] * (len(words) - 1) + [False]) for words in WORDS]
    for doc, item in zip(docs, EXAMPLES, strict=True):
        doc.ents = [doc.char_span(*span) for span in triples(item)]
    data = spacy.tokens.DocBin(docs=docs).to_bytes()
    assert read(tmp_path, data) == EXAMPLES
    with pytest.raises(InputError, match="cut off or damaged"):
        read(tmp_path, data[:50])


def test_spacy_binary_files_name_the_extra_they_need(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy.tokens", None)
    with pytest.raises(InputError, match="extra `spacy`"):
        read(tmp_path, b"\x78\x9c")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    data = "It rained\n[Inès](x)".encode(encoding)
    with pytest.raises(InputError, match=r"not UTF-8 text.*--encoding"):
        read(tmp_path, data)
    assert mentions(read(tmp_path, data, encoding=encoding)) == [("Inès", "x")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7\n", "is a PDF.*pdftotext"),
        (archive("word/document.xml"), "is a Word document.*plain text"),
        (archive("admin.jsonl"), "is a zip archive"),
        (archive("word/document.xml")[:40], "cut off"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected Word or Excel"),
        (gzip.compress(b"x"), "gzip"),
        (b"PAR1\x15\x04", "not a whole Parquet file"),
        ("[Ada](x)".encode("utf-16-le"), "not UTF-8"),
        (b" \n", "is empty"),
        (b"[]", "holds no examples"),
        (json_lines(EXAMPLES)[:-9], "line 3: .*cut off"),
        (json.dumps(EXAMPLES, indent=1)[:-30], "cut off"),
        ('{"text": "a", "entities": [\n{"text": "b", "entities": []}\n{"text": "c"}', "line 1: not valid JSON"),
        ("{'text': 'a'}", "line 1: not valid JSON"),
        ('{"text": ' + "9" * 5000 + "}", "a number is too long"),
        ('{"a": ' + "[" * 101 + "]" * 101 + "}", "more than 100 levels"),
        ("[" * 100_000, "more than 100 levels"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",  # Archives hold the time of day.
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"upload.*{cause}"):
        read(tmp_path, content, "upload")


def test_wrong_arguments_are_explained(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.txt: cannot be read: No such file"):
        read_examples(tmp_path / "nowhere.txt")
    with pytest.raises(InputError, match=r"unknown format 'xml'.*label-studio"):
        read(tmp_path, "[a](x)", format="xml")
    with pytest.raises(InputError, match="not in the xlsx format"):
        read(tmp_path, "[a](x)", format="xlsx")
    with pytest.raises(InputError, match="no known text encoding"):
        read(tmp_path, "[a](x)", encoding="base64")
    with pytest.raises(InputError, match="file name is empty"):
        read_examples("")
    with pytest.raises(InputError, match="expected a path"):
        read_examples(EXAMPLES[0])
    with pytest.raises(InputError, match="found no labels"):
        read_examples(workbook(tmp_path, prices=[["item", "price"], ["tea", 3]]))


@needs_data
@pytest.mark.filterwarnings("ignore::hf_psdc.model.examples.InputWarning")
def test_every_tool_gives_the_same_five_sentences():
    expected = [json.loads(line) for line in (DATA / "formats/expected.jsonl").read_text("utf-8").splitlines()]
    found = {path.name: read_examples(path) for path in (DATA / "formats").iterdir()}
    assert len(found) > 15
    assert found == dict.fromkeys(found, expected)


def count_entities(path):
    """Entities counted from the raw file, without any of the package's code."""
    if path.is_dir():
        return sum(len(re.findall(r"^T\d+\t", file.read_text("utf-8"), re.M)) for file in path.glob("*.ann"))
    text = path.read_text("utf-8")
    if path.suffix in (".json", ".jsonl"):
        return len(re.findall(r'"start":|\[\s*\d+,\s*\d+,\s*"', text))
    if path.suffix == ".iob2":
        return text.count("\tB-")
    tags = ["O", *(line.split()[-1] if line.strip() else "O" for line in text.split("\n"))]
    return sum(tag != "O" and (tag[:2] == "B-" or last not in (tag, "B" + tag[1:])) for last, tag in pairwise(tags))


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        "few-nerd/inter/test.txt",
        "crossner/music/dev.txt",
        "wnut17/train.txt",
        "gum/test.txt",
        "ncbi-disease/dev.txt",
        "bc5cdr/dev.txt",
        "wikigold/wikigold.txt",
        "chinese-uner/dev.iob2",
        "spanish-meddocan/dev",
        "sources/snips.conll",
        "sources/craft.conll",
        "exports/doccano.jsonl",
        "exports/spacy.json",
        "suite-extra/spanish/dev.jsonl",
    ],
)
def test_public_corpora_read_whole(name):
    assert len(mentions(read_examples(DATA / name))) == count_entities(DATA / name)
