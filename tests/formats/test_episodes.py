import json

import pytest

from hf_psdc import InputError, InputWarning, read_episodes
from hf_psdc.formats.episodes import is_episode_file, write_episodes
from tests.shared_data import DATA, needs_data

RECORD = {
    "support": {"word": [["ada", "left", "new", "york"]], "label": [["person", "O", "city", "city"]]},
    "query": {"word": [["oslo", "slept"], ["hello"]], "label": [["city", "O"], ["O"]]},
    "types": ["person", "city"],
}


def example(text, *spans):
    return {"text": text, "entities": [{"start": start, "end": end, "label": label} for start, end, label in spans]}


EPISODE = {
    "support": [example("ada left new york", (0, 3, "person"), (9, 17, "city"))],
    "query": [example("oslo slept", (0, 4, "city")), example("hello")],
    "types": ["person", "city"],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "episodes"


def test_few_nerd_lines_are_read_up_to_the_limit(path):
    path.write_text("\ufeff" + f"{json.dumps(RECORD)}\n\n" * 2 + "cut off", encoding="utf-8")
    assert read_episodes(path, limit=2) == [EPISODE, EPISODE]


@pytest.mark.parametrize("indent", [None, 2])
def test_hous_json_keeps_touching_entities_apart_and_takes_the_supports_types(path, indent):
    support = {"seq_ins": [["turin", "oslo", "ada"]], "seq_outs": [["B-city", "B-city", "B-person"]]}
    batch = {"seq_ins": [["in", "may"]], "seq_outs": [["O", "I-time"]]}
    path.write_text(json.dumps({"Wiki": [{"support": support, "batch": batch}]}, indent=indent))
    assert read_episodes(path) == [
        {
            "support": [example("turin oslo ada", (0, 5, "city"), (6, 10, "city"), (11, 14, "person"))],
            "query": [example("in may", (3, 6, "time"))],
            "types": ["city", "person"],
        }
    ]


def test_writing_gives_few_nerds_format_with_other_types_as_o(path):
    write_episodes([{**EPISODE, "query": [EPISODE["query"][0], example("hello", (0, 5, "greeting"))]}], path)
    assert json.loads(path.read_text()) == RECORD


@pytest.mark.parametrize(
    "tricky",
    [
        example("Turin-based", (0, 5, "city")),
        example("我住在北京。", (3, 5, "city")),
        example("two  spaces\nand Oslo", (16, 20, "city")),
        example("CD19 cells", (0, 4, "B-cell")),
    ],
)
def test_what_words_and_labels_cannot_hold_comes_back_exactly(path, tricky):
    episode = {"support": [tricky], "query": [tricky], "types": [tricky["entities"][0]["label"]]}
    write_episodes([episode], path)
    assert read_episodes(path) == [episode]


def test_touching_entities_come_back_apart_with_a_warning_about_other_readers(path):
    episode = {**EPISODE, "query": [example("Turin Oslo", (0, 5, "city"), (6, 10, "city"))]}
    with pytest.warns(InputWarning, match="1 entities touch"):
        write_episodes([episode], path)
    assert read_episodes(path) == [episode]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"support": {', "line 2: not valid JSON"),
        ("[]", "line 2: an episode needs"),
        ({"query": {"word": [["a", "b"]], "label": [["O"]]}}, "line 2, query: sentence 1 has 2 words but 1 labels"),
        ({"query": {"word": [["a"]], "label": [[0]]}}, "line 2, query: sentence 1: .* lists of strings"),
        ({"query": {"word": [["a"]]}}, "line 2, query: .* two lists"),
        ({"types": ["city", "ship"]}, "line 2: the support has no mention of 'ship'"),
    ],
)
def test_a_bad_line_is_named(path, line, message):
    path.write_text(f"{json.dumps(RECORD)}\n{line if isinstance(line, str) else json.dumps(RECORD | line)}")
    with pytest.raises(InputError, match=message):
        read_episodes(path)


@pytest.mark.parametrize("content", ["", "support\tO\n", json.dumps(example('"support": {'))])
def test_other_files_are_not_taken_for_episodes(path, content):
    path.write_text(content)
    assert not is_episode_file(path)
    with pytest.raises(InputError, match="not an episode file"):
        read_episodes(path)


@needs_data
def test_official_few_nerd_episodes_are_written_back_as_they_came(path):
    official = DATA / "few-nerd/episodes/inter/dev_5_1.jsonl"
    write_episodes(read_episodes(official, limit=100), path)
    written = path.read_text().splitlines()
    assert list(map(json.loads, written)) == list(map(json.loads, official.read_text("utf-8").splitlines()[:100]))


@needs_data
def test_official_cross_ner_episodes_are_read():
    episodes = read_episodes(DATA / "hou2020/xval_ner_shot_5/ner-test-2-shot-5.json")
    assert len(episodes) == 100
    assert {(len(episode["types"]), len(episode["query"])) for episode in episodes} == {(11, 10)}
