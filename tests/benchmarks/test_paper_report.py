import pytest

from tests.shared_data import ROOT


def job(system, correct, seed=0, published=None, departures=(), data="same"):
    """A result on ten episodes that each have 100 entities, predicted and gold."""
    cell = {"name": system, "system": system, "setting": "S", "metric": "f1", "published": published, "seed": seed}
    versus = None if system == "psdc" else ["psdc", "S"]
    counts = " ".join([f"{correct}/100/100"] * 10)
    return {**cell, "versus": versus, "departures": ["short", *departures], "data_sha256": data, "counts": counts}


def test_a_paired_interval_sees_a_small_steady_gain_that_separate_ones_hide(scripts):
    worse = [[[correct, 100, 100] for correct in range(0, 100, 10)]]
    better = [[[correct + 1, 100, 100] for correct, _, _ in worse[0]]]
    value, low, high = scripts.intervals.estimate(better, "f1")
    assert value == 46 and low < 35 < 57 < high
    assert scripts.intervals.estimate(better, "f1", worse) == pytest.approx((1, 1, 1))
    assert [scripts.intervals.f1([[3, 3, 3], [0, 1, 1]], metric) for metric in ("f1", "episode_f1")] == [75, 50]


def test_a_table_sets_each_figure_and_difference_beside_the_published_one(scripts):
    jobs = [job("psdc", 50, published=64.92), job("rival", 53, published=64.18, departures=["smaller"])]
    lines = scripts.report.as_markdown({"jobs": jobs, "missing": ["a third"]}).splitlines()
    assert lines[2:] == [
        "| S | psdc | 50.0 (50.0 to 50.0) | 64.92 |  |  |  |  |",
        "| S | rival | 53.0 (53.0 to 53.0) | 64.18 | psdc | **+3.0 (+3.0 to +3.0)** | -0.74 | 1 |",
        "",
        "In every row: short; one seed.",
        "",
        "1. Smaller.",
        "",
        "Jobs not yet run: 1.",
    ]


def test_a_departure_that_training_and_test_share_is_noted_once(scripts):
    jobs = [job("psdc", 50, departures=["a stand-in; filtered", "a stand-in"])]
    assert scripts.report.as_markdown({"jobs": jobs, "missing": []}).endswith("short; a stand-in; filtered; one seed.")


def test_a_difference_is_noise_if_the_seeds_disagree_and_takes_only_seeds_that_both_ran(scripts):
    jobs = [job("psdc", 50), job("psdc", 50, 1), job("psdc", 0, 2), job("rival", 49), job("rival", 55, 1)]
    difference = scripts.report.rows_of({"jobs": jobs})[1].difference
    assert difference.is_noise and difference.text("+") == "+2.0 ± 4.2 (+2.0 to +2.0)"
    with pytest.raises(ValueError, match="different data"):
        scripts.report.rows_of({"jobs": [job("psdc", 50), job("rival", 49, data="other")]})
    with pytest.raises(ValueError, match="different spans"):
        scripts.report.rows_of({"jobs": [{**job(name, 50), "spans_sha256": name} for name in ("psdc", "rival")]})


def test_the_plot_turns_a_rivals_shortfall_into_psdcs_lead(scripts):
    rows = scripts.report.rows_of({"jobs": [job("psdc", 50, published=65), job("maml-protonet", 52, published=64)]})
    assert scripts.papers_plot.leads({1: rows}) == {"over maml-protonet": [("S, BERT", (-2, -2, -2), 1)]}


def test_the_plot_ranks_the_systems_of_each_encoder_apart(scripts):
    rows = scripts.report.rows_of({"jobs": [job("psdc", 50), job("rival", 52)]})
    groups = scripts.papers_plot.scores({1: rows, 2: rows[:1], 4: rows})
    ranked = {place: [entry[0] for entry in entries] for place, entries in groups.items()}
    assert ranked == {"S, BERT": ["rival", "psdc"], "S, MiniLM": ["psdc"]}


def test_the_page_shows_the_stored_results(scripts):
    page = (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    tables = scripts.papers_page.read_tables(ROOT / "benchmarks")
    assert page.count("<!-- table ") == len(tables) > 0
    assert scripts.papers_page.filled(page, tables) == page, "run benchmarks/papers_page.py"
