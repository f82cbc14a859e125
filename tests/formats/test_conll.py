import pytest

from hf_psdc import InputError, InputWarning
from tests.formats.samples import EXAMPLES, TAGS, WORDS, example, mentions, read

pytestmark = pytest.mark.filterwarnings("error::hf_psdc.model.examples.InputWarning")


def columns(row="{word}\t{tag}", between="\n"):
    return between.join(
        "".join(row.format(number=i + 1, word=word, tag=tags[i]) + "\n" for i, word in enumerate(words))
        for words, tags in zip(WORDS, TAGS, strict=True)
    )


LAYOUTS = {
    "tabs": columns(),
    "spaces": columns("{word} {tag}"),
    "aligned": columns("{word:12}{tag}"),
    "trailing spaces": columns("{word} \t{tag} \t", " \t\n\n"),
    "2003": "-DOCSTART- -X- -X- O\n\n" + columns("{word} NN B-NP {tag}"),
    "label studio": "-DOCSTART- -X- O\n" + columns("{word} -X- _ {tag}"),
    "uner": "# newdoc id = 1\n" + columns("{number}\t{word}\t{tag}\t-\t-", "\n# sent_id = 2\n"),
    "empty inner column": columns("{number}\t{word}\t{tag}\tO"),
    "tag first": columns("{tag}\t{word}"),
    "comments": "# note\n#another note\n" + columns("{word} {tag}"),
    "header": "word tag\n" + columns("{word} {tag}"),
    "bom and crlf": "\ufeff" + columns().replace("\n", "\r\n"),
    "no last line end": columns().rstrip(),
    "cr": columns().replace("\n", "\r"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_examples(tmp_path, layout):
    assert read(tmp_path, LAYOUTS[layout]) == EXAMPLES


def test_a_title_is_left_out_with_a_notice(tmp_path):
    with pytest.warns(InputWarning, match="titles left out: 1"):
        assert read(tmp_path, "Travel notes\n\n" + columns()) == EXAMPLES


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_hash_can_be_a_word(tmp_path, gap):
    text = "#_O\n#Turin_B-city\n\n#Oslo_B-city\nwins_O\n".replace("_", gap)
    assert read(tmp_path, text) == [example("# #Turin", (2, 8, "city")), example("#Oslo wins", (0, 5, "city"))]


def test_unusual_spaces_stay_inside_their_words(tmp_path):
    found = read(tmp_path, "10\u00a0kg B-weight\na\u2028b O\n[MASK] O\n<s> B-tag\n")
    assert mentions(found) == [("10\u00a0kg", "weight"), ("<s>", "tag")]


def test_label_studio_labels_may_have_spaces(tmp_path):
    assert mentions(read(tmp_path, "Ada -X- _ B-first name\nleft -X- _ O\n")) == [("Ada", "first name")]


def test_a_text_comment_gives_the_real_text(tmp_path):
    assert read(tmp_path, "# text = 住在上海。\n1\t住在\tO\n2\t上海\tB-LOC\n3\t。\tO\n") == [
        example("住在上海。", (2, 4, "LOC"))
    ]


def test_a_text_comment_that_differs_from_the_words_is_reported(tmp_path):
    with pytest.warns(InputWarning, match="text comment differs"):
        assert read(tmp_path, "# text = zum Rhein\nzu\tO\ndem\tO\nRhein\tB-x\n") == [
            example("zu dem Rhein", (7, 12, "x"))
        ]


def test_a_text_comment_is_never_a_header(tmp_path):
    assert read(tmp_path, "# text = word,tag\nword\tB-x\n,tag\tO\n") == [example("word,tag", (0, 4, "x"))]


def test_two_columns_of_tags_need_a_choice(tmp_path):
    text = "1\tReal\tB-club\tO\n2\tMadrid\tI-club\tB-city\n"
    with pytest.raises(InputError, match="columns 3 and 4 each hold tags"):
        read(tmp_path, text)
    assert mentions(read(tmp_path, text, tag_column="4")) == [("Madrid", "city")]
    with pytest.raises(InputError, match="a number from 1 to 4"):
        read(tmp_path, text, tag_column="ner")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Turin", "line 4: a word without a tag"),
        ("Turin\tX-city", "line 4: unknown tag 'X-city'"),
        ("Roy\tB-pers", "line 4: the tag 'B-pers' looks cut off"),
        ("Turin\t3", "line 4: unknown tag '3': a number"),
        ("New York B-city", "line 4: 3 columns where others have 2"),
        ("# text = Turin", "line 4: .*cut off"),
        ("# text_json = 3", "line 4: text_json must be"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"Ada\tB-person\nleft\tO\n\n{line}")
