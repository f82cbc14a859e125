import json
import math
from pathlib import Path

import pytest

from hf_psdc import EpisodeSampler, InputError, PSDCForFewShotNER, load_method, write_examples
from hf_psdc.formats.episodes import write_episodes
from hf_psdc.methods.metrics import best_of_each_tag, squared_distances
from hf_psdc.methods.word_tagger import WordTagger
from tests.shared_data import ROOT
from tests.tiny import SUPPORT, corpus, marked

EXAMPLE = ROOT / "examples" / "confident_psdc.py"
METHOD = "examples.confident_psdc:ConfidentPSDC"


def test_the_manual_shows_the_whole_example_which_is_under_fifty_lines():
    code = EXAMPLE.read_text()
    assert code in (ROOT / "docs" / "methods.md").read_text() and len(code.splitlines()) < 50


def test_it_adds_its_loss_to_psdcs(new):
    support = [marked("[Al](x) saw [Oslo](y)")]
    plain, confident = (new(method, logit_scale=0.0)(support=support) for method in ("psdc", METHOD))
    assert (confident.loss - plain.loss).item() == pytest.approx(0.1 * math.log(2), abs=1e-5)


def test_it_trains_saves_loads_and_is_scored(run, run_episodic):
    write_examples(corpus(), "train.conll")
    write_episodes(EpisodeSampler(corpus(), 2, 1, count=2), "dev.jsonl")
    options = f"--method {METHOD} --train_file train.conll --n_way 2 --max_steps 2 --per_device_train_batch_size 1"
    run_episodic(*options.split(), "--settings", '{"entropy_weight": 0.5}', "--output_dir", "out")
    model = load_method("out")
    assert (type(model).__name__, model.config.entropy_weight) == ("ConfidentPSDC", 0.5)
    status, out, _ = run("benchmark", METHOD, "--episodes", "dev.jsonl", "--base", "out", "--json")
    assert status == 0 and json.loads(out)["settings"]["entropy_weight"] == 0.5

    config = Path("out/config.json")
    config.write_text(config.read_text().replace('"confident-psdc"', '"examples.confident_psdc:ConfidentPSDC"'))
    with pytest.raises(InputError, match="Import its class first"):
        load_method("out")


class Nearest(WordTagger):
    def scores(self, support, query):
        return best_of_each_tag(-squared_distances(query.vectors, support.vectors), support)


class Variant(PSDCForFewShotNER):
    pass


@pytest.mark.parametrize("kind", [Nearest, Variant])
def test_a_class_without_a_config_of_its_own_comes_back_as_itself(encoders, tmp_path, kind):
    kind.from_encoder(encoders()).learn(SUPPORT, steps=0).save_pretrained(tmp_path)
    assert type(load_method(tmp_path)) is kind
