import pytest
from hf_psdc.datasets_scripts.publishing import BUILDERS, build_folder

from hf_psdc import InputError
from hf_psdc.model.examples import types_of
from hf_psdc.training.corpora import holds_episodes, load_corpus, load_episodes
from tests.datasets_scripts.caches import private_datasets_cache  # noqa: F401
from tests.datasets_scripts.releases import FEW_NERD, lay_out

EPISODE_FILE = "episode-data/inter/test_5_1.jsonl"


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("raw"), FEW_NERD)


@pytest.fixture(scope="module")
def built(raw, tmp_path_factory):
    out = tmp_path_factory.mktemp("built")
    build_folder(BUILDERS["few-nerd"], raw, out)
    return out


def test_a_built_folder_gives_the_same_examples_as_the_raw_file(raw, built):
    examples = load_corpus(built, config="inter")
    assert examples == load_corpus(raw / "inter/train.txt")
    assert types_of(examples) == ["location-GPE", "person-scholar"]


@pytest.mark.parametrize("split", ["dev", "validation"])
def test_the_split_and_the_tag_column_can_be_chosen(built, split):
    assert types_of(load_corpus(str(built), config="inter", split=split, tag_column="ner_tags")) == ["art"]


def test_episodes_come_from_files_and_from_configs(raw, built):
    [episode] = load_episodes(built, config="inter_5way_1shot", split="test")
    assert [episode] == load_episodes(raw / EPISODE_FILE)


def test_callers_can_tell_episodes_from_sentences(raw, built):
    assert holds_episodes(raw / EPISODE_FILE)
    assert holds_episodes(built, config="inter_5way_1shot", split="test")
    assert not holds_episodes(raw / "inter/train.txt")
    assert not holds_episodes(built, config="inter")


@pytest.mark.parametrize(
    ("load", "options", "message"),
    [
        (load_corpus, {}, "needs a config; choose from inter, inter_5way_1shot"),
        (load_corpus, {"config": "intra"}, "no config 'intra'; choose from inter"),
        (load_corpus, {"config": "inter", "split": "test"}, "no split 'test'; choose from train, validation"),
        (load_corpus, {"config": "inter_5way_1shot", "split": "test"}, "holds ready-made episodes"),
        (load_episodes, {"config": "inter"}, "holds no episodes"),
    ],
)
def test_a_wrong_choice_in_a_dataset_is_explained(built, load, options, message):
    with pytest.raises(InputError, match=message):
        load(built, **options)


def test_a_file_has_no_config(raw):
    with pytest.raises(InputError, match="not a dataset folder"):
        load_corpus(raw / "inter/train.txt", config="inter")


@pytest.mark.parametrize("name", ["inter/trian.txt", "corpus.jsonl", "./absent", "a/b/c"])
def test_a_mistyped_path_is_not_taken_for_a_hub_id(name):
    with pytest.raises(InputError, match="no such file or folder"):
        load_corpus(name)
