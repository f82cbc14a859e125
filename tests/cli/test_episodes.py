import json

import pytest
from typer.testing import CliRunner

from hf_psdc import InputError, read_episodes
from hf_psdc.cli.main import app


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.conll"
    sentences = ["İn\tO\nOslo\tB-city\n{}\tO\n", "Ada\tB-person\n{}\tO\n", "Nothing\tO\n{}\tO\n"]
    path.write_text("\n".join(s.format(n) for n in range(8) for s in sentences), encoding="utf-8")
    return path


def sample(corpus, out, *options):
    arguments = ["episodes", corpus, "--n-way", 2, "--k-shot", 1, "--count", 20, "--out", out, *options]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return out.read_text()


def test_the_seed_decides_the_file(corpus, tmp_path):
    first, again, other = (sample(corpus, tmp_path / "out.jsonl", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other
    assert [list(json.loads(line)) for line in first.splitlines()] == [["support", "query", "types"]] * 20


def test_lower_casing_keeps_entities_on_their_words(corpus, tmp_path):
    sample(corpus, tmp_path / "out.jsonl", "--lower-case")
    examples = [example for episode in read_episodes(tmp_path / "out.jsonl") for example in episode["query"]]
    assert {x["text"][e["start"] : e["end"]] for x in examples for e in x["entities"]} == {"oslo", "ada"}


def test_only_realistic_episodes_hold_entity_free_sentences(corpus, tmp_path):
    assert "Nothing" not in sample(corpus, tmp_path / "out.jsonl")
    assert "Nothing" in sample(corpus, tmp_path / "out.jsonl", "--realistic")


def test_an_impossible_request_names_the_file_and_writes_nothing(corpus, tmp_path):
    with pytest.raises(InputError, match=r"corpus\.conll cannot give .*'city' has 8 of the 10 mentions"):
        sample(corpus, tmp_path / "out.jsonl", "--k-shot", 5)
    assert not (tmp_path / "out.jsonl").exists()


def test_the_input_is_not_overwritten(corpus):
    with pytest.raises(InputError, match="is the input"):
        sample(corpus, corpus)
