import json
import subprocess
import sys

import pytest

from hf_psdc import read_examples, write_examples
from hf_psdc.formats.episodes import write_episodes
from hf_psdc.training.sampler import EpisodeSampler
from tests.tiny import DRUGS, SUPPORT, corpus, found, marked


def test_fit_reads_several_files_and_says_what_it_learned(run, encoders, tmp_path):
    write_examples(SUPPORT[:5], "a.conll")
    write_examples(DRUGS[:1], "b.jsonl")
    status, out, err = run(
        "fit", "a.conll", "b.jsonl", "--out", "m", "--base", encoders(), "--steps", 2, "--device", "cpu"
    )
    assert (status, out) == (0, "")
    assert "Device: cpu" in err and "fewer than 3 mentions, and about five work much better: 'drug'" in err
    assert json.loads((tmp_path / "m/config.json").read_text())["fit_state"]["mentions"] == {
        "city": 5,
        "drug": 1,
        "person": 3,
    }
    status, _, err = run("fit", "b.jsonl", "--out", "m", "--base", "m", "--steps", 0)
    assert status == 0 and "drops the types that it has no examples of: 'city', 'person'" in err


def test_evaluate_prints_a_table_or_json(run, saved):
    write_examples([marked("[Ada Lovelace](person) left [Turin](person)."), SUPPORT[2]], "gold.jsonl")
    scores = json.loads(run("evaluate", saved, "gold.jsonl", "--json")[1])
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx([2 / 3] * 3)
    assert scores["by_type"]["person"]["recall"] == 0.5
    assert run("evaluate", saved, "gold.jsonl")[1].splitlines()[-1].split() == ["overall", "66.7", "66.7", "66.7", "3"]


def test_predict_keeps_order_and_fields(run, saved, tmp_path):
    (tmp_path / "in.csv").write_text("id;body\n7;We flew to Oslo\n8;It rained.\n")
    records = [json.loads(line) for line in run("predict", saved, "in.csv", "--column", "body")[1].splitlines()]
    assert [(r["id"], r["body"], found(r["entities"])) for r in records] == [
        ("7", "We flew to Oslo", [("Oslo", "city")]),
        ("8", "It rained.", []),
    ]
    assert run("predict", saved, "in.csv", "--column", "body", "--out", "out.conll")[:2] == (0, "")
    assert read_examples("out.conll")[0] == SUPPORT[2]


def test_a_bad_record_leaves_earlier_output_whole_or_is_skipped_on_request(run, saved, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "Oslo"}\n{"text": 5}\n{"text": "Al"}\n')
    (tmp_path / "out.jsonl").write_text("earlier")
    status, _, err = run("predict", saved, "in.jsonl", "--out", "out.jsonl")
    assert status == 1 and "in.jsonl, line 2" in err and (tmp_path / "out.jsonl").read_text() == "earlier"
    status, _, err = run("predict", saved, "in.jsonl", "--out", "out.jsonl", "--skip-bad")
    assert status == 0 and "line 2" in err and [e["text"] for e in read_examples("out.jsonl")] == ["Oslo", "Al"]


def test_benchmark_scores_episodes(run, saved):
    write_episodes(EpisodeSampler(corpus(), 2, 1, count=5), "episodes.jsonl")
    scores = json.loads(
        run("benchmark", "psdc", "--episodes", "episodes.jsonl", "--base", saved, "--limit", 3, "--json")[1]
    )
    assert scores["episodes"] == 3 and scores["typing_accuracy"] > 0 and {"f1", "episode_f1"} <= scores.keys()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("fit missing.conll --out m", "missing.conll: cannot be read"),
        ("fit none.jsonl --out m", "none.jsonl: no entities at all"),
        ("fit good.jsonl --out good.jsonl/m", "good.jsonl is a file"),
        ("fit good.jsonl --out m --device tpu", "the device 'tpu' cannot be used"),
        ("predict ./missing good.jsonl", "./missing: there is no such folder"),
        ("predict good.jsonl good.jsonl", "good.jsonl is a file"),
        ("predict ENCODER good.jsonl", "knows no entity types yet"),
        ("predict ENCODER good.jsonl --out good.jsonl", "is the input itself"),
        ("predict ENCODER good.conll", "looks like CoNLL columns"),
        ("evaluate . good.jsonl", "has no config.json"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(run, encoders, arguments, cause):
    write_examples(SUPPORT, "good.jsonl")
    write_examples(SUPPORT, "good.conll")
    write_examples([marked("It rained.")], "none.jsonl")
    status, out, err = run(*(encoders() if word == "ENCODER" else word for word in arguments.split()))
    assert (status, out) == (1, "") and cause in err.splitlines()[-1]


def test_the_command_tags_standard_input(saved):
    command = [sys.executable, "-m", "hf_psdc", "predict", saved, "-"]
    done = subprocess.run(command, input="她住在上海。\n\n".encode(), capture_output=True, check=True)
    assert [found(json.loads(line)["entities"]) for line in done.stdout.splitlines()] == [[("上海", "city")], []]
