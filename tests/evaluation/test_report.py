import re

import torch

from hf_psdc import write_examples, write_report
from hf_psdc.evaluation.mention_map import _tsne, mention_map
from hf_psdc.evaluation.mistakes import confusions, outcomes
from hf_psdc.evaluation.scoring import score_examples
from tests.tiny import SUPPORT, marked

GOLD = marked("[a](x) [b](x) c [d e](x) [f](x) [g](x)[h](y) [i](y)[j](y)")
MODEL = marked("[a](x) b [c](y) [d](x) [e](y) [f](y) [gh](y) [i](y)[j](y)")


def test_mistakes_are_sorted_into_kinds_that_add_up_to_the_scores():
    found = list(outcomes([GOLD], [MODEL["entities"]]))
    kinds = ["correct", "missed", "false", "boundary", "type", "boundary", "correct", "correct"]
    assert [outcome.kind for outcome in found] == kinds
    counts = confusions(found)
    assert counts["x", "y"] == 1
    for name, row in score_examples([GOLD], [MODEL["entities"]])["by_type"].items():
        assert counts[name, name] == row["correct"]
        assert sum(count for (gold, _), count in counts.items() if gold == name) == row["gold"]
        assert sum(count for (_, model), count in counts.items() if model == name) == row["predicted"]


def test_a_type_that_nobody_looked_for_is_no_mistake():
    assert list(outcomes([{**marked("a"), "types": ["x"]}], [marked("[a](y)")["entities"]])) == []


def test_the_layout_keeps_clusters_together():
    generator = torch.Generator().manual_seed(0)
    groups = torch.arange(8).repeat(10)
    places = _tsne(torch.eye(16)[groups] + 0.05 * torch.randn(80, 16, generator=generator))
    assert torch.equal(groups[torch.cdist(places, places).fill_diagonal_(9).argmin(1)], groups)
    assert places.min() == 0 and places.max() == 1
    assert _tsne(torch.ones(2, 4)).isfinite().all()


def test_the_map_has_the_mentions_and_a_prototype_for_each_type(tagger):
    points = mention_map(tagger, [marked("We flew to [Oslo](drug)"), SUPPORT[0]])
    assert {point[2:] for point in points} == {
        ("drug", "Oslo", "city"),
        ("person", "Ada Lovelace", "person"),
        ("city", "Turin", "city"),
        ("city", None, None),
        ("person", None, None),
    }


def test_evaluate_writes_one_page_that_fetches_nothing(run, saved, tmp_path):
    write_examples([marked("[Ada Lovelace](person) left [Turin](person)."), SUPPORT[2]], "gold.jsonl")
    status, out, _ = run("evaluate", saved, "gold.jsonl", "--html", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert status == 0 and "66.7" in out and "<b>66.7</b>" in page and "tagger on gold.jsonl" in page
    assert "Type: 1" in page and "Missed: 0" in page and "person → city (1)" in page
    assert page.count("<circle") == 3 and not re.search(r"<script|<link|src=|href=|url\(|http:|https:", page)
    assert "is the input itself" in run("evaluate", saved, "gold.jsonl", "--html", "gold.jsonl")[2]


def test_text_and_labels_stay_text_and_a_document_is_quoted_in_part(tagger, tmp_path):
    example = marked("far " + "It rained. " * 30 + '<script> [<img>](<x a="b">) {{ 7 * 7 }}')
    write_report(tagger, [example], tmp_path / "report.html", predicted=[[]], title="<title>")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search("<script|<img|<x |far ", page) and page.count("<title>") == 4
    assert "&lt;script&gt;" in page and "{{ 7 * 7 }}" in page
