import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from statistics import mean

import pytest

from hf_psdc import EpisodeSampler, InputError, InputWarning, read_episodes, read_examples
from tests.shared_data import DATA, ROOT, needs_data


def corpus(*sentences):
    """One example for each string, with one entity for each letter. A number at the end makes every text differ."""
    return [
        {
            "text": f"{' '.join(letters)} {number}",
            "entities": [{"start": 2 * i, "end": 2 * i + 1, "label": letter} for i, letter in enumerate(letters)],
        }
        for number, letters in enumerate(sentences)
    ]


MIXED = corpus(*["a", "b", "c", "d", "e", "ab", "aa", "bcd", "aaab", "de", "", ""] * 12)


def mentions(examples):
    return Counter(entity["label"] for example in examples for entity in example["entities"])


def texts(episode):
    return [example["text"] for example in episode["support"] + episode["query"]]


@pytest.mark.parametrize(("n_way", "k_shot", "k_query"), [(1, 1, 1), (3, 1, 1), (3, 5, 5), (5, 4, 1)])
def test_both_sets_hold_k_to_2k_mentions_of_exactly_the_episodes_types(n_way, k_shot, k_query):
    for episode in EpisodeSampler(MIXED, n_way, k_shot, k_query=k_query, count=100):
        assert len(set(episode["types"])) == n_way
        assert len(set(texts(episode))) == len(texts(episode))
        for side, k in (("support", k_shot), ("query", k_query)):
            counts = mentions(episode[side])
            assert set(counts) == set(episode["types"])
            assert all(k <= count <= 2 * k for count in counts.values())
            assert all(example["entities"] for example in episode[side])


def test_a_sentence_with_two_wanted_types_is_no_likelier_than_one_with_one():
    sampler = EpisodeSampler(corpus(*["a", "b", "ab"] * 20), 2, 1, count=1500)
    share = mean(len(episode["support"][0]["entities"]) == 2 for episode in sampler)
    assert share == pytest.approx(1 / 3, abs=0.04)


def test_an_episode_follows_from_the_seed_and_its_index_alone():
    short, long = (EpisodeSampler(MIXED, 2, 1, count=count, seed=4) for count in (10, 10**12))
    assert len(long) == 10**12
    assert [long[index] for index in (7, 2, 7)] == [short[7], short[2], short[-3]]
    assert short[2:5] == list(short)[2:5] == pickle.loads(pickle.dumps(short))[2:5]
    assert list(short) != list(EpisodeSampler(MIXED, 2, 1, count=10, seed=5))
    with pytest.raises(IndexError):
        short[10]


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_draws_the_same_episodes_without_torch_or_datasets(hash_seed):
    code = (
        "import json, sys; from hf_psdc import EpisodeSampler; examples = json.load(sys.stdin)\n"
        "print(json.dumps([list(EpisodeSampler(examples, 3, 2, count=9, realistic=r)) for r in (False, True)]))\n"
        "assert not {'torch', 'datasets'} & set(sys.modules)"
    )
    env = {**os.environ, "PYTHONHASHSEED": hash_seed}
    output = subprocess.check_output([sys.executable, "-c", code], input=json.dumps(MIXED).encode(), env=env, cwd=ROOT)
    assert json.loads(output) == [list(EpisodeSampler(MIXED, 3, 2, count=9, realistic=r)) for r in (False, True)]


def test_each_episode_comes_from_one_corpus_picked_by_weight():
    corpora = {"early": corpus(*"ab" * 5), "late": corpus(*"yz" * 5), "unused": []}
    sampler = EpisodeSampler(corpora, 2, 1, count=600, weights={"late": 3, "early": 1, "unused": 0})
    drawn = Counter("".join(sorted(episode["types"])) for episode in sampler)
    assert set(drawn) == {"ab", "yz"}
    assert drawn["yz"] / 600 == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        (corpus(*"a" * 10, *"bbb"), {"k_shot": 5}, "'b' has 3 of the 10 mentions needed"),
        (corpus("a", "a", "bbb", "bbb"), {}, r"'b' has 0 of the 2 mentions needed \(6 more"),
        (corpus("a", "a", "bb"), {}, "'b' is in 1 sentence of the 2 needed"),
        (corpus(*"abab"), {"n_way": 3}, "2 usable types of the 3 needed"),
        (corpus("ab", "bc", "ac"), {}, "'[abc]' got 1 of the 2 mentions needed"),
        ([], {}, "0 usable types"),
        ({"news": MIXED, "tiny": corpus("a")}, {}, "tiny cannot give 2-way 1-shot"),
        (MIXED, {"k_shot": 0}, "k_shot must be at least 1"),
        (MIXED, {"query_size": 4}, "only to realistic"),
        ({"news": MIXED}, {"weights": {"nwes": 1}}, "one weight for each corpus"),
        (MIXED, {"weights": [float("nan")]}, "weights must be finite"),
    ],
)
def test_an_impossible_request_fails_on_creation(examples, options, message):
    with pytest.raises(InputError, match=message):
        EpisodeSampler(examples, **{"n_way": 2, "k_shot": 1, "count": 1, **options})


def test_a_rare_type_is_named_and_left_out_when_enough_others_remain():
    with pytest.warns(InputWarning, match="'c' has 1 of the 2"):
        sampler = EpisodeSampler(corpus(*"ababc"), 2, 1, count=20)
    assert {label for episode in sampler for label in episode["types"]} == {"a", "b"}


def test_types_that_never_stand_alone_are_drawn_together():
    families = [[chr(0x4E00 + 4 * family + member) for member in range(4)] for family in range(30)]
    drawn = {frozenset(episode["types"]) for episode in EpisodeSampler(corpus(*families * 2), 4, 1, count=40)}
    assert drawn <= set(map(frozenset, families))
    assert len(drawn) > 10


def test_realistic_queries_hold_empty_sentences_and_other_types_with_their_true_labels():
    episodes = list(EpisodeSampler(MIXED, 2, 1, count=50, realistic=True, query_size=6))
    for episode in episodes:
        assert len(episode["query"]) == 6
        assert len(set(texts(episode))) == len(texts(episode))
        assert all(1 <= mentions(episode["support"])[label] <= 2 for label in episode["types"])
        assert set(episode["types"]) <= set(mentions(episode["query"]))
        assert all(example in MIXED for example in episode["query"])
    assert sum(any(not example["entities"] for example in episode["query"]) for episode in episodes) > 15
    assert sum(bool(set(mentions(episode["query"])) - set(episode["types"])) for episode in episodes) > 40


@needs_data
@pytest.mark.parametrize("name", ["sources/snips.conll", "sources/craft.conll"])
def test_realistic_episodes_use_every_type_of_a_densely_labelled_corpus(name):
    examples = read_examples(DATA / name)
    episodes = list(EpisodeSampler(examples, 5, 5, count=150, realistic=True))
    assert {label for episode in episodes for label in episode["types"]} == set(mentions(examples))
    assert all(5 <= mentions(e["support"])[label] <= 10 for e in episodes for label in e["types"])


@needs_data
@pytest.mark.parametrize("side", ["support", "query"])
def test_statistics_agree_with_the_official_dev_episodes(side, official_and_sampled):
    def statistics(episodes):
        return [
            mean(len(episode[side]) for episode in episodes),
            mean(mentions(episode[side]).total() for episode in episodes),
            mean(len(example["text"].split()) for episode in episodes for example in episode[side]),
        ]

    official, sampled = official_and_sampled
    assert statistics(sampled) == pytest.approx(statistics(official), rel=0.025)
    assert {t for e in sampled for t in e["types"]} == {t for e in official for t in e["types"]}


@pytest.fixture(scope="module")
def official_and_sampled():
    sampler = EpisodeSampler(read_examples(DATA / "few-nerd/inter/dev.txt"), 5, 1, count=1000)
    return read_episodes(DATA / "few-nerd/episodes/inter/dev_5_1.jsonl"), list(sampler)
