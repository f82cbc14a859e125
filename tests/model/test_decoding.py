import itertools
import re

import numpy as np
import pytest

from hf_psdc.model.decoding import decode, span_tags


def run(logits, gaps=None, firsts=(0,)):
    logits = np.array(logits, float)
    gaps = np.ones(len(logits) + 1, bool) if gaps is None else gaps
    starts, stops, confidence = decode(logits, gaps[:-1], gaps[1:], np.isin(np.arange(len(logits)), firsts))
    return list(zip(starts.tolist(), stops.tolist(), strict=True)), confidence


def test_tags_in_both_schemes():
    assert span_tags(6, [(0, 1), (1, 4)], "BIOES").tolist() == [4, 1, 2, 3, 0, 0]
    assert span_tags(6, [(0, 1), (1, 4)], "BIO").tolist() == [1, 1, 2, 2, 0, 0]


def test_the_best_tags_one_by_one_lose_to_the_best_legal_path():
    # O then I would score 1 + 3, but is illegal; B then I scores 0 + 3.
    spans, confidence = run([[1, 0, 0], [0, 0, 3]])
    assert spans == [(0, 2)]
    assert confidence == pytest.approx([1 / (np.e + 2)])


def test_an_entity_does_not_run_into_the_next_text():
    assert run([[0, 2, 0], [0, 1, 5]])[0] == [(0, 2)]
    assert run([[0, 2, 0], [0, 1, 5]], firsts=(0, 1))[0] == [(0, 1), (1, 2)]


def test_an_entity_may_be_any_length():
    assert run([[0, 1, 0]] + [[0, 0, 1]] * 4999)[0] == [(0, 5000)]


@pytest.mark.parametrize("letters, entity", [("OBI", "BI*"), ("OBIES", "BI*E|S")])
def test_it_agrees_with_trying_every_path(letters, entity):
    rng = np.random.default_rng(0)
    for _ in range(60):
        length = rng.integers(1, 6)
        logits, gaps = rng.normal(size=(length, len(letters))), rng.random(length + 1) < 0.75
        candidates = []
        for tags in itertools.product(range(len(letters)), repeat=length):
            path = "".join(letters[tag] for tag in tags)
            spans = [match.span() for match in re.finditer(entity, path)]
            if re.fullmatch(f"(O|{entity})*", path) and all(gaps[a] and gaps[b] for a, b in spans):
                candidates.append((logits[range(length), tags].sum(), spans))
        assert run(logits, gaps)[0] == max(candidates)[1]
