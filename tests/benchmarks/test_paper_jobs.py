import json

import pytest

from hf_psdc import EpisodeSampler, write_examples
from hf_psdc.evaluation.episodes import run_episodes
from hf_psdc.formats.tags import words_and_tags
from tests.tiny import marked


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
    assert "FAILED: simbert on Wiki" in out and "| before |" in out and "running nnshot/after" not in err
    text = (tmp_path / "results.json").read_text()
    jobs = json.loads(text)["jobs"]
    assert jobs[1] == first["jobs"][0] and jobs[1]["training"] == jobs[3]["training"] and str(data) not in text
    counts = scripts.report.counts_of([jobs[1]])
    assert len(counts[0]) == 2 and scripts.intervals.f1(counts, "f1") == pytest.approx(100 * jobs[1]["scores"]["f1"])
    with pytest.raises(SystemExit, match="there is no job 6"):
        scripts.methods_check.main(["run", *options, "--job", "6"])


@pytest.mark.parametrize(
    "table, size, job",
    [(2, 22, "container/INTRA"), (3, 10, "maml-protonet/Wiki"), (4, 20, "3"), (5, 11, "warmproto-TO")],
)
def test_a_job_of_each_table_runs(scripts, options, tmp_path, monkeypatch, capsys, table, size, job):
    monkeypatch.setattr(scripts.paper_tables, "_CROSS_NER_TUNING_STEPS", 1)
    options += [
        "--table",
        str(table),
        "--stage-episodes",
        "1",
        "--types",
        "person-0",
        "--sentences",
        "2" if table != 5 else "4",
    ]
    scripts.paper_tables.main(["run", *options, "--job", job])
    results = json.loads((tmp_path / "results.json").read_text())
    assert (len(results["jobs"]), len(results["missing"])) == (1, size - 1)
    assert "minutes of training" in capsys.readouterr().out


def test_typers_share_one_detector_and_one_warm_up(scripts, options, tmp_path, monkeypatch):
    monkeypatch.setattr(scripts.paper_tables, "_THRESHOLD", 11.0)  # No logit is over 10.
    options += ["--table", "1", "--stage-episodes", "1", "--bf16"]
    scripts.paper_tables.main(["run", *options])
    first, second, strict, _, reweighed = jobs = json.loads((tmp_path / "results.json").read_text())["jobs"]
    predicted = [sum(count[1] for count in scripts.report.counts_of([job])[0]) for job in (first, strict)]
    assert predicted[0] > predicted[1] == 0 and len(list(tmp_path.glob("types/*"))) == 3
    assert all(run["environment"]["autocast"] for run in (first, *first["training"]))
    elsewhere = ["--work", str(tmp_path / "elsewhere"), "--reuse", str(tmp_path / "results.json")]
    scripts.paper_tables.main(["collect", *options, *elsewhere])
    assert json.loads((tmp_path / "elsewhere/results.json").read_text())["jobs"] == jobs
    assert len(list(tmp_path.glob("models/*/training.json"))) == 4 and len(list(tmp_path.glob("spans/*"))) == 1
    assert first["training"][:2] == second["training"][:2] and first["training"][2] != second["training"][2]
    assert first["scores"]["span_f1"] == second["scores"]["span_f1"]
    assert first["spans_sha256"] == second["spans_sha256"] is not None
    assert reweighed["training"][-1] in first["training"] and reweighed["config"] == {**first["config"], "beta": 0.9}
    assert "11.0" in " ".join(set(strict["departures"]) - set(first["departures"]))


def test_the_ablations_control_types_the_same_spans_without_the_warm_up(scripts, options, tmp_path):
    options += ["--table", "4", "--stage-episodes", "1"]
    scripts.paper_tables.main(["run", *options, "--job", "0", "15", "16"])
    results = json.loads((tmp_path / "results.json").read_text())
    warm, cold, ablated = results["jobs"]
    assert warm["model"]["start"] and cold["model"]["start"] is None
    assert [job["training"][-1]["steps"] for job in (warm, cold)] == [1, 3]
    assert warm["spans_sha256"] == cold["spans_sha256"] is not None
    assert ablated["versus"] == ["psdc", cold["setting"]] != ["psdc", warm["setting"]]
    (note,) = set(cold["departures"]) ^ set(warm["departures"])
    assert "skips the plain sentences, and takes 3 episodes" in note
    assert list(scripts.papers_plot.leads({4: scripts.report.rows_of(results)})) == ["over its ablations, no warm-up"]


def test_a_cut_scoring_pass_goes_on_from_its_chunks_to_the_same_result(scripts, data, encoders, tmp_path, monkeypatch):
    test = scripts.paper_data.few_nerd(data, "inter", "test", 3)
    model = scripts.schedules.bare("psdc", str(encoders()), seed=1).with_settings(tuning_steps=1)

    def score(work):
        spans = scripts.stages.found_spans(model, test, work, "cpu")
        return scripts.stages.typed_spans(model, test, spans, None, None, work, "cpu")

    whole = score(tmp_path / "whole")
    monkeypatch.setattr(scripts.stages, "_CHUNK", 2)
    assert any(whole[2].predicted) and score(tmp_path) == whole
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/0.json")}
    for path in finished:
        path.with_name("2.json").unlink()
    assert score(tmp_path) == whole and len(finished) == 2
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_the_stages_apart_tag_as_a_model_that_holds_both(scripts, data, encoders, tmp_path):
    test = scripts.paper_data.few_nerd(data, "inter", "test", 3)
    detector = scripts.schedules.bare("maml-protonet", str(encoders()), seed=1)
    detector = detector.with_settings(shared_encoder=True, tuning_steps=0)
    both = scripts.systems.obtain(scripts.schedules.bare("psdc", str(encoders())), tmp_path, "cpu")
    spans = scripts.stages.found_spans(detector, test, tmp_path, "cpu")
    apart = list(scripts.stages.typed(both, list(test.load()), spans, 0, 0))

    both.detector.load_state_dict(scripts.systems.obtain(detector, tmp_path, "cpu").detector.state_dict())
    whole = list(run_episodes(both, list(test.load()), steps=0))

    def entities(results):
        return [[(e["start"], e["end"], e["label"]) for e in text] for result in results for text in result.predicted]

    assert any(entities(whole)) and entities(apart) == entities(whole)
    assert [result.typed for result in apart] == [result.typed for result in whole]


def test_a_full_run_counts_steps_and_has_no_added_warm_up(scripts, data):
    source = (scripts.paper_data.few_nerd(data, "inter", "train", 4),)
    (run,) = scripts.schedules.trained(scripts.schedules.bare("psdc", "bert"), source, None).lineage()
    assert (run.training.steps, run.training.on_sentences, run.training.arguments["inner_steps"]) == (5000, False, 2)


def test_stand_ins_keep_training_and_test_sentences_and_types_apart(scripts, data):
    for mode in ("inter", "intra"):
        train, test = (scripts.paper_data.few_nerd(data, mode, split, 1).sentences() for split in ("train", "test"))
        assert train and not {e["text"] for e in train} & {e["text"] for e in test}
    assert {e["label"].split("-")[0] for example in test for e in example["entities"]} == {"location"}


def test_a_short_run_skips_sentences_with_a_name_of_another_split(scripts, tmp_path):
    usual = [marked(f"we met [Ada](person-a) on Monday {n}") for n in range(600)]
    hidden = [marked(f"[Ada](person-a) left [Town{n}](location-a)") for n in range(20)]
    (tmp_path / "few-nerd").mkdir()
    write_examples(usual * 2 + hidden, tmp_path / "few-nerd/full.txt", format="conll")
    source = scripts.paper_data.few_nerd(tmp_path, "intra", "train", 1)
    kept = scripts.paper_data.for_a_short_run(source).sentences()
    assert kept == [example for example in source.sentences() if "monday" in example["text"]] != source.sentences()
