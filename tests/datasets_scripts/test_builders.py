import pytest
from hf_psdc.datasets_scripts.cross_ner_hou import CrossNerHou
from hf_psdc.datasets_scripts.crossner_liu import CrossNerLiu
from hf_psdc.datasets_scripts.few_nerd import FewNerd

from hf_psdc import InputError, read_episodes
from hf_psdc.formats.episodes import episodes_from_dataset
from tests.datasets_scripts.caches import private_datasets_cache  # noqa: F401
from tests.datasets_scripts.releases import FEW_NERD, HOU, LIU, lay_out


def build(builder, config, source):
    instance = builder(config_name=config, data_dir=source)
    instance.download_and_prepare()
    return instance.as_dataset()


def tags(rows, column):
    return rows.features[column].feature.int2str(rows[0][column])


def test_few_nerd_has_coarse_and_fine_io_tags_with_one_numbering_for_all_splits(tmp_path):
    splits = build(FewNerd, "inter", lay_out(tmp_path / "raw", FEW_NERD))
    assert splits.num_rows == {"train": 2, "validation": 1}
    assert splits["train"][0]["tokens"] == ["Ada", "left", "New", "York"]
    assert tags(splits["train"], "ner_tags") == ["person", "O", "location", "location"]
    assert tags(splits["train"], "fine_ner_tags") == ["person-scholar", "O", "location-GPE", "location-GPE"]
    assert splits["train"].features == splits["validation"].features


def test_crossner_keeps_its_bio_tags(tmp_path):
    splits = build(CrossNerLiu, "ai", lay_out(tmp_path / "raw", LIU))
    assert tags(splits["train"], "ner_tags") == ["B-language", "B-language", "I-language", "O"]


@pytest.mark.parametrize(
    ("builder", "config", "split", "file"),
    [
        (FewNerd, "inter_5way_1shot", "test", "episode-data/inter/test_5_1.jsonl"),
        (CrossNerHou, "wiki_1shot", "test", "xval_ner/ner_test_2.json"),
        (CrossNerHou, "news_5shot", "validation", "xval_ner_shot_5/ner-valid-1-shot-5.json"),
    ],
)
def test_an_episode_config_holds_the_episodes_of_its_file(tmp_path, builder, config, split, file):
    source = lay_out(tmp_path / "raw", FEW_NERD | HOU)
    assert episodes_from_dataset(build(builder, config, source)[split]) == read_episodes(source / file)


def test_an_edited_file_is_built_again(tmp_path):
    source = lay_out(tmp_path / "raw", LIU)
    assert build(CrossNerLiu, "ai", source)["train"][0]["tokens"][0] == "Prolog"
    lay_out(source, {"ai/train.txt": LIU["ai/train.txt"].replace("Prolog", "Erlang")})
    assert build(CrossNerLiu, "ai", source)["train"][0]["tokens"][0] == "Erlang"


@pytest.mark.parametrize(("config", "message"), [("law", "choose from ai, "), ("music", "none of music/train.txt")])
def test_a_config_that_is_not_there_is_refused(tmp_path, config, message):
    with pytest.raises(InputError, match=message):
        CrossNerLiu(config_name=config, data_dir=lay_out(tmp_path / "raw", LIU))
