import csv
import io
import json

import pandas as pd
import pytest

from hf_psdc import InputError, InputWarning, read_examples
from tests.formats.samples import EXAMPLES, TAGS, WORDS, example, mentions, read, triples, workbook

pytestmark = pytest.mark.filterwarnings("error::hf_psdc.model.examples.InputWarning")

SENTENCES = [list(zip(words, tags, strict=True)) for words, tags in zip(WORDS, TAGS, strict=True)]
NUMBERED = [[number, word, tag] for number, pairs in enumerate(SENTENCES) for word, tag in pairs]
SPACED = [list(row) for pairs in SENTENCES for row in [*pairs, ()]]
BY_ENTITY = [[item["text"], *span] for item in EXAMPLES for span in triples(item) or [[None] * 3]]
TABLES = {
    "sentence on each row": [["sentence_id", "token", "label"], *NUMBERED],
    "sentence on its first row": [["Sentence #", "Word", "Tag", "NER"]]
    + [
        [None if i else f"S{n}", word, "NN", tag]
        for n, pairs in enumerate(SENTENCES)
        for i, (word, tag) in enumerate(pairs)
    ],
    "empty rows between": [["word", "tag"], *SPACED],
    "no header": SPACED,
    "only entities tagged": [
        ["id", "word", "tag"],
        *[[n, word, None if tag == "O" else tag] for n, word, tag in NUMBERED],
    ],
    "messy": [["Travel notes"], [], ["SENTENCE", "WORD ", "TAG"], *NUMBERED[:3], [], *NUMBERED[3:], [None] * 3],
    "entity on each row": [["Text", "Start", "End", "Label"], *BY_ENTITY],
    "entity without offsets": [["sentence", "entity", "type"], *[[t, n and t[s:e], n] for t, s, e, n in BY_ENTITY]],
    "json cells": [["text", "entities"], *[[item["text"], json.dumps(item["entities"])] for item in EXAMPLES]],
    "markup cells": [
        ["id", "text"],
        [1, "[Inès Roy](person) left [Lyon](city) , then [Nice](city) [Pau](city) ."],
        [2, "It rained ."],
        [3, "We like [Oslo](city)"],
    ],
}


@pytest.mark.parametrize("layout", TABLES)
def test_each_layout_reads_with_any_separator_and_from_excel(tmp_path, layout):
    for delimiter in ",;\t|":
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows(TABLES[layout])
        assert read(tmp_path, "\ufeff" + file.getvalue(), "TABLE.CSV") == EXAMPLES
    notes = [] if layout == "no header" else [["Made in May"]]
    assert read_examples(workbook(tmp_path, notes=notes, data=TABLES[layout])) == EXAMPLES


@pytest.mark.parametrize("layout", ["sentence on its first row", "entity on each row"])
def test_frames_and_parquet_have_the_same_layouts(tmp_path, layout):
    frame = pd.DataFrame(TABLES[layout][1:], columns=TABLES[layout][0])
    frame.to_parquet(tmp_path / "table")
    assert read_examples(frame) == read_examples(tmp_path / "table") == EXAMPLES


@pytest.mark.parametrize("quote", ['"', '""""'])
@pytest.mark.parametrize("gap", ["\t", ","])
def test_quotation_marks_and_null_are_words(tmp_path, quote, gap):
    text = f"word_tag\n{quote}_O\nNull_B-person\n{quote}_O\nNA_O\n".replace("_", gap)
    assert read(tmp_path, text) == [example('" Null " NA', (2, 6, "person"))]


def test_numbers_in_excel_are_words(tmp_path):
    path = workbook(tmp_path, data=[["word", "tag"], [1999.0, "B-year"], [0, "O"], ["=A1", "O"]])
    assert read_examples(path) == [example("1999 0 =A1", (0, 4, "year"))]


def test_a_space_after_each_comma_does_not_shift_offsets(tmp_path):
    found = read(tmp_path, 'id, text, start, end, label\n1, "Oh, Ada", 4, 7, person\n')
    assert found == [example("Oh, Ada", (4, 7, "person"))]


def test_columns_with_other_names_can_be_named(tmp_path):
    text = "Wort;Art;Klasse\nAda;NE;B-person\nging;V;O\n"
    with pytest.raises(InputError, match="--column and --tag-column"):
        read(tmp_path, text)
    assert mentions(read(tmp_path, text, column="wort", tag_column="Klasse")) == [("Ada", "person")]


def test_sentences_that_nothing_separates_are_reported(tmp_path):
    with pytest.warns(InputWarning, match="no column or empty row separates sentences"):
        assert read(tmp_path, "word,tag\nGo,O\n.,O\nPau,B-x\n") == [example("Go . Pau", (5, 8, "x"))]


def test_other_sheets_with_examples_are_reported(tmp_path):
    table = TABLES["empty rows between"]
    with pytest.warns(InputWarning, match="only the sheet 'train' was read, not 'test'"):
        assert read_examples(workbook(tmp_path, train=table, test=table)) == EXAMPLES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("word,tag\nAda,B-x\nleft,O\nTurin\n", "line 4: the word 'Turin' has no tag"),
        ("word,tag\nAda,B-x\n,I-x\n", "line 3: the tag 'I-x' has no word"),
        ("word,tag\nAda,B-x\nleft,Q-x\n", "line 3: unknown tag 'Q-x'"),
        ("word,tag\nAda,B-x\n,,O\n", "line 3: 3 cells under a header of 2"),
        ("text,label\nGreat film,positive\n", "no column of .* holds tags"),
        ("id,text\n1,Ada left\n", "found no labels"),
        ("word,tag\n", "holds no examples"),
        ('text,start,end,label\nAda,0,3,x\n"Ada le', "line 3: .*cut off"),
        ("text,start,end,label\nAda,0,3,x\nAda,0,9,x\n", "line 3: .*outside its text"),
        ("text,start,end,label\nAda,0,three,x\n", "line 2: an offset must be a whole number"),
        ("text,start,end,label,entity\nAda left,1,4,x,Ada\n", "line 2: .*covers 'da '"),
        ("text,entity,label\nPau to Pau,Pau,x\n", "line 2: 'Pau' occurs 2 times"),
        ("text,entity,label\nThe price of Rice,rice,x\n", "line 2: 'rice' occurs only inside a word"),
        ("record,text,entity,label\n1,Ada,Ada,x\n1,Pau,Pau,x\n", "line 3: record 1 has another text"),
        ("record,text,entity,label\n1,Ada,Ada,x\nTotal,,,\n", "line 3: the row has no text"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        read(tmp_path, text, "table.csv")


def test_an_entity_cell_means_the_whole_word(tmp_path):
    table = "text,entity,label\nIn Birmingham we ate ham.,ham,dish\n我在北京,北京,city\n"
    assert list(map(triples, read(tmp_path, table, "table.csv"))) == [[[21, 24, "dish"]], [[2, 4, "city"]]]


@pytest.mark.parametrize(
    ("spans", "cause"), [([(1, 3), (10, 14)], "count from 0"), ([(0, 2), (9, 13)], "`end` is exclusive")]
)
def test_offsets_that_are_off_by_one_are_pointed_out(tmp_path, spans, cause):
    table = "text;start;end;label\n" + "".join(f"Ada left Turin.;{start};{end};x\n" for start, end in spans)
    with pytest.warns(InputWarning, match=f"one letter inside a word.*{cause}.*: 2"):
        read(tmp_path, table, "table.csv")
