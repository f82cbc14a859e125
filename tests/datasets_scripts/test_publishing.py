import pytest
from datasets import load_dataset
from hf_psdc.datasets_scripts.publishing import BUILDERS, build_folder
from huggingface_hub import DatasetCard

from hf_psdc import InputError
from tests.datasets_scripts.caches import private_datasets_cache  # noqa: F401
from tests.datasets_scripts.releases import FEW_NERD, HOU, LIU, lay_out
from tests.shared_data import DATA, needs_data


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def build(tmp_path_factory, out):
    return lambda corpus, files: build_folder(BUILDERS[corpus], lay_out(tmp_path_factory.mktemp("raw"), files), out)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("corpus", "files", "license_id", "credit"),
    [
        ("few-nerd", FEW_NERD, "cc-by-sa-4.0", "Ding et al."),
        ("cross-ner", HOU, "other", "Zeldes"),
        ("crossner", LIU, "cc-by-sa-4.0", "Liu et al."),
    ],
)
def test_load_dataset_opens_every_config_and_the_card_gives_credit(build, out, corpus, files, license_id, credit):
    sizes = build(corpus, files)
    assert sum(map(len, sizes.values())) == len(files)
    assert {config: load_dataset(str(out), config).num_rows for config in sizes} == sizes
    card = DatasetCard.load(out / "README.md")
    assert card.data.license == license_id
    assert credit in card.text


def test_a_second_build_replaces_the_first_and_leaves_other_files(build, out):
    build("few-nerd", FEW_NERD)
    assert load_dataset(str(out), "inter")["train"][0]["tokens"][0] == "Ada"
    lay_out(out, {"inter/notes.txt": "mine"})
    build("few-nerd", {"inter/train.txt": "Eve\tperson-other\n"})
    assert set(contents(out)) == {"README.md", "inter/train.parquet", "inter/notes.txt"}
    assert load_dataset(str(out), "inter")["train"][0]["tokens"] == ["Eve"]


@pytest.mark.parametrize("name", ["README.md", "ai/train.parquet"])
def test_a_users_file_is_never_replaced(build, out, name):
    lay_out(out, {name: "mine"})
    with pytest.raises(InputError, match="is in the way"):
        build("crossner", LIU)
    assert contents(out) == {name: b"mine"}


def test_neither_an_edited_card_nor_another_corpus_is_replaced(build, out):
    build("crossner", LIU)
    with pytest.raises(InputError, match="is in the way"):
        build("few-nerd", FEW_NERD)
    lay_out(out, {"README.md": (out / "README.md").read_text("utf-8").replace("## Credit", "My note.\n\n## Credit")})
    with pytest.raises(InputError, match="is in the way"):
        build("crossner", LIU)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"inter/dev.txt": "Dune\tart-film\nopened\n"}, r"dev\.txt, line 2"),
        ({"episode-data/inter/test_5_1.jsonl": '{"support": {'}, r"test_5_1\.jsonl, line 1"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_written(build, out, broken, message):
    with pytest.raises(InputError, match=message):
        build("few-nerd", FEW_NERD | broken)
    assert not out.exists()


def test_the_wrong_source_folder_is_refused_with_the_layout_expected(build):
    with pytest.raises(InputError, match=r"expected files such as .*inter/train\.txt"):
        build("few-nerd", LIU)


@needs_data
def test_the_real_crossner_comes_out_token_for_token(tmp_path, out):
    raw = (DATA / "crossner/ai/test.txt").read_text("utf-8")
    build_folder(BUILDERS["crossner"], lay_out(tmp_path / "raw", {"ai/test.txt": raw}), out)
    rows = load_dataset(str(out), "ai", split="test")
    names = rows.features["ner_tags"].feature.names
    pairs = [[word, names[tag]] for row in rows for word, tag in zip(row["tokens"], row["ner_tags"], strict=True)]
    assert pairs == [line.split("\t") for line in raw.splitlines() if line]
