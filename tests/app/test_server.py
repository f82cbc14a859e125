import json
import socket
import threading
import time

import pytest

from hf_psdc import PSDCForFewShotNER, write_examples
from hf_psdc.app.examples_file import digest
from hf_psdc.model.adapter import frozen_twin
from tests.tiny import SUPPORT, corpus, found, same_weights

pytest.importorskip("fastapi", reason="the extra `app` is not installed")
ORIGIN = "http://127.0.0.1:8642"
FIRST = SUPPORT[0]


@pytest.fixture
def connect(open_app, tagger, monkeypatch):
    from fastapi.testclient import TestClient

    monkeypatch.setattr("hf_psdc.app.server.PATIENCE_SECONDS", 120)
    return lambda *texts, load=lambda: frozen_twin(tagger): TestClient(open_app(load, *texts), base_url=ORIGIN)


def post(client, path, **body):
    response = client.post(f"/api/{path}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def accept(client, example):
    return post(
        client, f"texts/{digest(example['text'])}/accept", entities=example["entities"], types=["person", "city"]
    )


def until(client, condition):
    deadline = time.monotonic() + 120
    while not condition(model := post(client, "state", tab="test")["model"]):
        assert time.monotonic() < deadline, model
        time.sleep(0.02)
    return model


def test_labelling_goes_on_while_the_model_loads_and_then_texts_come_tagged(connect, tagger, path):
    loaded = threading.Event()
    client = connect(
        FIRST["text"], "It rained.", "We flew to Oslo", load=lambda: loaded.wait(120) and frozen_twin(tagger)
    )
    first = post(client, "next", tab="a")
    assert (first["item"]["text"], first["tags"], first["state"]["model"]["phase"]) == (FIRST["text"], None, "loading")
    accept(client, FIRST)
    assert json.loads(path.read_bytes()) == FIRST
    loaded.set()
    until(client, lambda model: model["phase"] == "ready")
    second = post(client, "next", tab="a")
    assert (second["item"]["text"], found(second["tags"])) == ("We flew to Oslo", [("Oslo", "city")])


def test_undoing_the_only_example_leaves_nothing_to_suggest(connect):
    client = connect(FIRST["text"])
    revision = accept(client, FIRST)["item"]["revision"]
    until(client, lambda model: model["phase"] == "ready")
    assert post(client, f"texts/{digest(FIRST['text'])}/withdraw", revision=revision)["remaining"] == 1
    assert post(client, "tag", text="Oslo") == {"tags": None}


def test_a_full_fit_does_not_block_labelling_and_its_weights_are_kept(connect, path, tmp_path, monkeypatch):
    release, fits, fit = threading.Event(), [], PSDCForFewShotNER.fit

    def held_fit(model, examples, **options):
        release.wait(120)
        fits.append(fit(model, examples, steps=3, **options).fitted.adapters)

    monkeypatch.setattr(PSDCForFewShotNER, "fit", held_fit)
    write_examples(SUPPORT[:2], path)
    client = connect(SUPPORT[2]["text"], "Oslo")
    until(client, lambda model: model["phase"] == "ready")
    post(client, "fit")
    accept(client, SUPPORT[2])
    during = post(client, "next", tab="a")
    assert found(during["tags"]) == [("Oslo", "city")] and during["state"]["model"]["fit_seconds"] is not None
    release.set()
    until(client, lambda model: model["tuned_on"])
    accept(client, SUPPORT[3])
    post(client, "save")
    until(client, lambda model: model["saved"])
    saved = PSDCForFewShotNER.from_pretrained(tmp_path / "model")
    assert saved.config.fit_state["mentions"] == {"city": 4, "person": 2}
    assert saved.config.fit_state["steps"] == 3 and same_weights(saved.fitted.adapters, fits[0])
    assert saved.predict(FIRST["text"]) == post(client, "tag", text=FIRST["text"])["tags"]


def test_the_work_for_an_example_is_bounded_and_rare_types_are_not_forgotten(connect, path, monkeypatch):
    given = []
    monkeypatch.setattr(PSDCForFewShotNER, "refresh", lambda _, examples: given.append(examples))
    common = [example for example in corpus(2000) if example["entities"][0]["label"] == "drug"]
    write_examples([FIRST, *common], path)
    until(connect(), lambda model: model["phase"] == "ready")
    assert len(given[0]) < 60 < len(common) and given[0][0]["text"] == FIRST["text"]


def test_a_failed_save_is_reported(connect, path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(PSDCForFewShotNER, "save_pretrained", full)
    client = connect(FIRST["text"])
    assert "at least one entity" in client.post("/api/save", json={}).json()["error"]
    accept(client, FIRST)
    post(client, "save")
    model = until(client, lambda model: model["error"])
    assert "No space left" in model["error"] and not model["saved"]


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.com:8642", "Origin": "http://example.com:8642"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Origin": ORIGIN}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
def test_only_the_page_itself_can_write(connect, path, headers, status):
    response = connect("a").post(
        f"/api/texts/{digest('a')}/accept", json={"entities": [], "types": []}, headers=headers
    )
    assert (response.status_code, path.exists()) == (status, status == 200)


def test_the_page_loads_only_its_own_files_and_under_its_own_name(connect):
    client = connect("a")
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert [client.get(path).status_code for path in ("/page.js", "/docs", "/server.py")] == [200, 404, 404]
    assert client.get("/api/examples", headers={"Host": "example.com"}).status_code == 403


@pytest.mark.parametrize(
    "spans, status, cause",
    [
        ([(0, 9, "city")], 400, "outside its text"),
        ([(0, 3, "city"), (2, 4, "city")], 400, "overlap"),
        ([("0", 4, "city")], 400, "start"),
        ([(0, 4, "drug")], 409, "'drug'"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(connect, path, spans, status, cause):
    entities = [dict(zip(("start", "end", "label"), span, strict=True)) for span in spans]
    response = connect("Oslo").post(f"/api/texts/{digest('Oslo')}/accept", json={"entities": entities, "types": []})
    assert response.status_code == status and cause in response.json()["error"] and not path.exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("missing.txt --examples e.jsonl --port 0", "missing.txt: cannot be read"),
        ("blank.txt --examples e.jsonl --port 0", "holds no texts"),
        ("texts.txt --examples texts.txt", "is the input itself"),
        ("texts.txt --examples .", "name a file"),
        ("texts.txt --examples e.conll", "written as JSON Lines"),
        ("texts.txt --examples e.jsonl --out blank.txt", "blank.txt is a file"),
        ("texts.txt --examples e.jsonl --port TAKEN", "Choose another --port"),
        ("texts.txt --examples e.jsonl --port 0 --base ./missing", "there is no such folder"),
    ],
)
def test_a_mistake_in_the_command_ends_in_one_line(run, tmp_path, arguments, cause):
    (tmp_path / "texts.txt").write_text("Oslo\n")
    (tmp_path / "blank.txt").write_text("\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, out, err = run("label", *arguments.replace("TAKEN", str(taken.getsockname()[1])).split())
    assert (status, out) == (1, "") and cause in err.splitlines()[-1]
