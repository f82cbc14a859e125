import itertools
import json

import datasets
import pytest

from hf_psdc import PSDCForFewShotNER
from hf_psdc.formats.records import Record
from hf_psdc.serving import bulk
from hf_psdc.serving.resuming import resumable
from tests.processes import launch_two
from tests.tiny import DRUGS, SUPPORT, fit, spans


def write_input(path, count):
    records = ({"id": n, "text": f"{SUPPORT[n % 5]['text']} {n % 37}"} for n in range(count))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_an_endless_input_is_read_only_as_far_as_needed(tagger):
    counter = itertools.count()
    records = (Record("Oslo", {"id": number}) for number in counter)
    tagged = itertools.islice(bulk.tag_records(tagger, records, skip=1500), 3)
    assert [record.fields["id"] for record, _ in tagged] == [1500, 1501, 1502]
    assert next(counter) == 2048


@pytest.fixture
def stopped(run, saved, tmp_path, monkeypatch):
    """Stops a job in its third chunk and in the middle of a line. Gives what an unbroken job writes."""
    monkeypatch.setattr(bulk, "_CHUNK_RECORDS", 10)
    write_input(tmp_path / "in.jsonl", 45)
    whole = run("predict", saved, "in.jsonl")[1]
    calls, predict = itertools.count(), PSDCForFewShotNER.predict

    def dying(*args, **options):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return predict(*args, **options)

    monkeypatch.setattr(PSDCForFewShotNER, "predict", dying)
    assert run("predict", saved, "in.jsonl", "--out", "out.jsonl")[0] != 0
    partial = tmp_path / "out.jsonl.partial"
    partial.write_bytes(partial.read_bytes()[:-9])
    return whole


def test_a_resumed_job_loses_and_doubles_nothing(run, saved, tmp_path, stopped):
    status, _, err = run("predict", saved, "in.jsonl", "--out", "out.jsonl", "--resume")
    assert status == 0 and "Resuming after 19 records" in err
    assert (tmp_path / "out.jsonl").read_text() == stopped
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_a_job_does_not_resume_on_other_input(run, saved, tmp_path, stopped):
    write_input(tmp_path / "in.jsonl", 44)
    status, _, err = run("predict", saved, "in.jsonl", "--out", "out.jsonl", "--resume")
    assert status == 1 and "another input" in err


def test_a_job_does_not_resume_with_another_model_or_options(run, saved, tmp_path, stopped):
    fit(PSDCForFewShotNER.from_pretrained(saved), DRUGS, steps=0).save_pretrained(tmp_path / "other")
    job = ("in.jsonl", "--out", "out.jsonl", "--resume")
    assert "another model" in run("predict", "other", *job)[2]
    assert "another set of options" in run("predict", saved, *job, "--threshold", "0.5")[2]


def test_a_job_that_a_bad_record_stopped_can_resume_past_it(run, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "_CHUNK_RECORDS", 2)
    lines = [json.dumps({"id": number, "text": "Oslo"}) for number in range(8)]
    (tmp_path / "in.jsonl").write_text("\n".join([*lines[:5], "{oops", *lines[5:]]))
    job = ("predict", saved, "in.jsonl", "--out", "out.jsonl")
    assert run(*job)[0] == 1
    status, _, err = run(*job, "--resume", "--skip-bad")
    assert status == 0 and "Resuming after 4 records" in err and "line 6" in err
    assert [json.loads(line)["id"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == list(range(8))


def test_a_second_job_leaves_a_running_one_alone(run, saved, tmp_path):
    write_input(tmp_path / "in.jsonl", 3)
    with resumable(tmp_path / "out.jsonl", {}, False) as (file, _):
        file.write("first\n")
        status, _, err = run("predict", saved, "in.jsonl", "--out", "out.jsonl")
    assert status == 1 and "still writing" in err
    assert (tmp_path / "out.jsonl").read_text() == "first\n"


@pytest.mark.parametrize("resumed", [False, True])
def test_two_processes_write_what_one_does(run, saved, tmp_path, resumed):
    write_input(tmp_path / "in.jsonl", 2100)
    job = ("predict", saved, "in.jsonl", "--device", "cpu", "--out", "two.jsonl", "--resume")
    if resumed:
        with (tmp_path / "in.jsonl").open("a") as file:
            file.write("{oops\n")
        assert run(*job)[0] == 1 and (tmp_path / "two.jsonl.partial").read_text().count("\n") == 2048
    launch_two("-m", "hf_psdc", *job, "--skip-bad")
    assert (tmp_path / "two.jsonl").read_text() == run(*job[:5], "--skip-bad")[1]


def test_the_model_works_inside_dataset_map(tagger):
    data = datasets.Dataset.from_dict({"text": [example["text"] for example in SUPPORT]})
    tagged = data.map(lambda batch: {"entities": tagger.predict(batch["text"])}, batched=True, batch_size=4)
    assert [spans(entities) for entities in tagged["entities"]] == [example["entities"] for example in SUPPORT]
