import json
import re
import sys
from xml.etree import ElementTree

import pytest

from hf_psdc import InputError, highlight
from tests.tiny import SUPPORT, marked


def test_a_notebook_gets_html_in_which_text_and_labels_stay_text():
    example = marked('😀 <b>&amp; [上海](<i class="x">) </div>')
    root = ElementTree.fromstring(highlight(example)._repr_html_())
    assert [node.tag for node in root.iter()] == ["div", "mark", "small"]
    assert list(root.itertext()) == ["😀 <b>&amp; ", "上海", '<i class="x">', " </div>"]


def test_it_takes_what_predict_takes_and_gives(tagger):
    texts = ["We flew to Oslo", "It rained."]
    assert repr(highlight(texts, tagger.predict(texts))) == "We flew to [Oslo](city)\nIt rained."
    assert str(highlight(texts[0], tagger.predict(texts[0]))) == "We flew to [Oslo](city)"
    with pytest.raises(InputError, match="without entities"):
        highlight("Oslo")
    with pytest.raises(InputError, match="2 texts, but entities for 1"):
        highlight(texts, [[]])


def test_given_types_keep_their_colours():
    one, both = (highlight(examples, types=["person", "city"]).colours for examples in (SUPPORT[2], SUPPORT))
    assert one["city"] == both["city"] != both["person"]


def test_predict_colours_a_terminal_but_obeys_nothing_in_the_text(run, saved, tmp_path, monkeypatch):
    texts = ["We flew to Oslo", "\x1b]0;x\x07\r\x9b\u202e [bold] :smile:"]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = run("predict", saved, "in.jsonl")[1]
    assert re.search(r"\x1b\[1;[\d;]+mOslo", out)
    first, second = re.sub(r"\x1b\[[\d;]*m", "", out).splitlines()
    assert first == "We flew to [Oslo](city)"
    assert re.sub(r"\((city|person)\)|[][]", "", second) == r"\x1b0;x\x07\r\x9b\u202e bold :smile:"
    assert [
        json.loads(line)["text"] for line in run("predict", saved, "in.jsonl", "--to", "jsonl")[1].split("\n")[:-1]
    ] == texts
