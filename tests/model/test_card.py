import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from tests.tiny import SUPPORT, fit, marked

pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


def test_the_card_lists_types_and_settings_and_its_snippet_runs(saved, monkeypatch, capsys):
    card = ModelCard.load(saved / "README.md")
    assert card.data.pipeline_tag == "token-classification"
    assert "| city | 8 |" in card.text and "| max_length | 32 |" in card.text and "## Limits" in card.text
    monkeypatch.chdir(saved.parent)
    exec(card.text.split("```python\n")[1].split("```")[0])
    assert capsys.readouterr().out.startswith("[")


def test_examples_are_quoted_only_on_request(tagger, saved, tmp_path):
    assert "Lovelace" not in (saved / "README.md").read_text() + (saved / "config.json").read_text()
    tagger.save_pretrained(tmp_path, card_examples=SUPPORT[:1])
    assert "Ada Lovelace left Turin." in (tmp_path / "README.md").read_text()


def test_users_text_stays_text(new_model, tmp_path):
    label = "<b>x</b> | *y* ![z](u) `w`\n# v"
    example = {"text": "Ada <script>left</script>", "entities": [{"start": 0, "end": 3, "label": label}]}
    fit(new_model(), [example, marked("It rained.")], steps=0).save_pretrained(tmp_path, card_examples=[example])
    html = MarkdownIt("commonmark").enable("table").render(ModelCard.load(tmp_path / "README.md").text)
    assert "<td>&lt;b&gt;x&lt;/b&gt; | *y* ![z](u) `w` # v</td>" in html
    assert "<script>" not in html
