import json
import re
import shutil
import threading
import urllib.request
from socket import create_server
from types import SimpleNamespace

import spacy
import uvicorn

from tests.shared_data import ROOT
from tests.tiny import SUPPORT, found


def ents(doc):
    return [(span.text, span.label_) for span in doc.ents]


def test_the_spacy_component_batches_keeps_other_entities_and_survives_to_disk(saved, tmp_path):
    nlp = spacy.blank("en")
    patterns = [{"label": "verb", "pattern": "flew"}, {"label": "wrong", "pattern": "Lovelace left"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("hf_psdc", config={"model": str(shutil.copytree(saved, tmp_path / "model"))})
    texts = [SUPPORT[0]["text"], "", SUPPORT[2]["text"]]
    expected = [[("Ada Lovelace", "person"), ("Turin", "city")], [], [("flew", "verb"), ("Oslo", "city")]]
    assert [ents(doc) for doc in nlp.pipe(texts, batch_size=2)] == expected
    assert 0.5 < nlp(texts[0]).ents[0]._.score <= 1
    nlp.to_disk(tmp_path / "nlp")
    shutil.rmtree(tmp_path / "model")
    assert ents(spacy.load(tmp_path / "nlp")(texts[0])) == expected[0]


def test_spacy_takes_a_folder_with_a_starters_name(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(saved, tmp_path / "small").parent)
    nlp = spacy.blank("en")
    nlp.add_pipe("hf_psdc", config={"model": "small"})
    assert [span.label_ for span in nlp(SUPPORT[0]["text"]).ents] == [e["label"] for e in SUPPORT[0]["entities"]]


def test_of_two_entities_in_one_spacy_token_the_kept_one_has_its_own_score():
    nlp = spacy.blank("en")
    found = [{"start": 0, "end": 2, "label": "a", "score": 0.9}, {"start": 2, "end": 4, "label": "b", "score": 0.1}]
    nlp.add_pipe("hf_psdc", config={"model": ""}).tagger = SimpleNamespace(predict=lambda *_, **__: [found])
    assert [(span.label_, span._.score) for span in nlp("上海北京").ents] == [("a", 0.9)]


def test_the_service_in_the_docs_answers(saved, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/serving.md").read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.chdir(saved.parent)
    service = {}
    exec(next(block for block in blocks if "FastAPI" in block), service)
    server = uvicorn.Server(uvicorn.Config(service["app"], log_level="warning"))
    with create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            url, body = f"http://127.0.0.1:{listener.getsockname()[1]}/tag", b'["We flew to Oslo", ""]'
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
                assert [found(entities) for entities in json.load(response)] == [[("Oslo", "city")], []]
        finally:
            server.should_exit = True
            thread.join()
