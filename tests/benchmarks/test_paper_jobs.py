import importlib
import json
from types import SimpleNamespace

import pytest

from hf_psdc import EpisodeSampler, write_examples
from hf_psdc.formats.tags import words_and_tags
from tests.shared_data import ROOT
from tests.tiny import marked, same_weights


def sentences(types, ending):
    return [marked(f"[{['Ada', 'Oslo', 'cat'][n % 3]}]({name}) {ending} {n}") for name in types for n in range(30)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    letters, coarse = list("abcde"), [f"{group}-{n}" for group in ("person", "location") for n in range(5)]
    files = {f"few-nerd/inter/{name}.txt": sentences(letters, name[0]) for name in ("train_part", "dev")}
    files["few-nerd/inter/test.txt"] = sentences(letters, "left") + files["few-nerd/inter/train_part.txt"][:1]
    files |= {"few-nerd/full.txt": sentences(coarse, "saw"), "wikigold/wikigold.txt": sentences(letters, "w")}
    for name, examples in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_examples(examples, folder / name, format="conll")

    def side(examples):
        return dict(zip(("seq_ins", "seq_outs"), zip(*map(words_and_tags, examples), strict=True), strict=True))

    episodes = EpisodeSampler(sentences(letters, "h"), 2, 1, count=2)
    content = json.dumps({"domain": [{"support": side(e["support"]), "batch": side(e["query"])} for e in episodes]})
    (folder / "hou2020/xval_ner").mkdir(parents=True)
    for number in (2, 3):
        (folder / f"hou2020/xval_ner/ner_test_{number}.json").write_text(content)
    return folder


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    names = ("intervals", "jobs", "methods_check", "paper_data", "paper_tables", "report", "schedules", "systems")
    return SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.fixture
def options(data, encoders, tmp_path):
    text = f"--data {data} --work {tmp_path} --encoder {encoders()} --minutes 0.0005 --episodes 2 --device cpu"
    return text.split()


def test_the_check_lists_runs_one_job_and_resumes(scripts, options, data, encoders, tmp_path, capsys):
    options += ["--methods", "nnshot", "structshot", "simbert", "--simbert-encoder", str(encoders())]
    scripts.methods_check.main(["run", *options, "--job", "1"])
    first = json.loads((tmp_path / "results.json").read_text())
    assert [job["name"] for job in first["jobs"]] == ["nnshot/after/seed-0"] and len(first["missing"]) == 5
    capsys.readouterr()
    scripts.methods_check.main(["list", *options])
    assert [line.split("\t")[1] for line in capsys.readouterr().out.splitlines()] == ["to do", "done", *["to do"] * 4]
    elsewhere = ["--work", str(tmp_path / "elsewhere"), "--reuse", str(tmp_path / "results.json")]
    scripts.methods_check.main(["collect", *options, *elsewhere])
    assert json.loads((tmp_path / "elsewhere/results.json").read_text())["jobs"] == first["jobs"]
    capsys.readouterr()

    assert scripts.methods_check.main(["run", *options]) == 1  # A random encoder is not BERT.
    out, err = capsys.readouterr()
    assert "FAILED: simbert on Wiki" in out and "against before" in out and "running nnshot/after" not in err
    text = (tmp_path / "results.json").read_text()
    jobs = json.loads(text)["jobs"]
    assert jobs[1] == first["jobs"][0] and jobs[1]["training"] == jobs[3]["training"] and str(data) not in text
    counts = scripts.report.counts_of([jobs[1]])
    assert len(counts[0]) == 2 and scripts.intervals.f1(counts, "f1") == pytest.approx(100 * jobs[1]["scores"]["f1"])
    with pytest.raises(SystemExit, match="there is no job 6"):
        scripts.methods_check.main(["run", *options, "--job", "6"])


@pytest.mark.parametrize(
    "table, size, job",
    [(1, 2, "maml"), (2, 22, "container/INTRA"), (3, 10, "maml-protonet/Wiki"), (4, 15, "3"), (5, 11, "warmproto-TO")],
)
def test_a_job_of_each_table_runs(scripts, options, tmp_path, monkeypatch, capsys, table, size, job):
    monkeypatch.setattr(scripts.paper_tables, "_CROSS_NER_TUNING_STEPS", 1)
    options += ["--table", str(table), "--types", "person-0", "--sentences", "2" if table != 5 else "4"]
    scripts.paper_tables.main(["run", *options, "--job", job])
    results = json.loads((tmp_path / "results.json").read_text())
    assert (len(results["jobs"]), len(results["missing"])) == (1, size - 1)
    assert "minutes of training" in capsys.readouterr().out


def test_typers_share_one_detector_and_one_warm_up(scripts, data, encoders, tmp_path):
    source = (scripts.paper_data.few_nerd(data, "inter", "train", 4),)
    bare = [scripts.schedules.bare(method, str(encoders())) for method in ("psdc", "maml-protonet")]
    described = [scripts.schedules.with_shared_detector(model, source, 0.0005) for model in bare]
    first, second = (scripts.systems.obtain(model, tmp_path, "cpu") for model in described)
    untrained = scripts.systems.obtain(bare[0], tmp_path, "cpu")
    assert same_weights(first.detector_encoder, second.detector_encoder) and same_weights(
        first.detector, second.detector
    )
    assert len(list(tmp_path.glob("models/*/training.json"))) == 5
    assert first.config.settings() == untrained.config.settings()


def test_a_full_run_counts_steps_and_has_no_added_warm_up(scripts, data):
    source = (scripts.paper_data.few_nerd(data, "inter", "train", 4),)
    (run,) = scripts.schedules.trained(scripts.schedules.bare("psdc", "bert"), source, None).lineage()
    assert (run.training.steps, run.training.on_sentences, run.training.arguments["inner_steps"]) == (5000, False, 2)


def test_stand_ins_keep_training_and_test_sentences_and_types_apart(scripts, data):
    for mode in ("inter", "intra"):
        train, test = (scripts.paper_data.few_nerd(data, mode, split, 1).sentences() for split in ("train", "test"))
        assert train and not {e["text"] for e in train} & {e["text"] for e in test}
    assert {e["label"].split("-")[0] for example in test for e in example["entities"]} == {"location"}


def test_a_paired_interval_sees_a_small_steady_gain_that_separate_ones_hide(scripts):
    worse = [[[correct, 100, 100] for correct in range(0, 100, 10)]]
    better = [[[correct + 1, 100, 100] for correct, _, _ in worse[0]]]
    value, low, high = scripts.intervals.estimate(better, "f1")
    assert value == 46 and low < 35 < 57 < high
    assert scripts.intervals.estimate(better, "f1", worse) == pytest.approx((1, 1, 1))
    assert [scripts.intervals.f1([[3, 3, 3], [0, 1, 1]], metric) for metric in ("f1", "episode_f1")] == [75, 50]
