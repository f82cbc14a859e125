import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_psdc.model.masking import owned_mentions, to_passages
from hf_psdc.model.pieces import AT_SPACE, BETWEEN_WORDS, INSIDE_WORD, Pieces, Splitter
from hf_psdc.model.windows import plan_batches, sentence_windows, windows
from tests.tiny import marked

AWKWARD = st.text(st.characters() | st.sampled_from("Ada e\u0301\u200b\u200d\xa0\n\ud800上海.😀\ufb01"), max_size=30)


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def split(request, encoders):
    return Splitter(AutoTokenizer.from_pretrained(encoders(request.param)))


def words(split, text, gap=BETWEEN_WORDS):
    pieces = split(text)
    cuts = np.flatnonzero(pieces.gaps >= gap)
    return [text[pieces.starts[a] : pieces.ends[b - 1]] for a, b in pairwise(cuts)]


def test_entities_may_end_at_punctuation_and_between_chinese_characters(split):
    assert words(split, "(Ada), Turin-based") == ["(", "Ada", ")", ",", "Turin", "-", "based"]
    assert words(split, "她住在上海。") == list("她住在上海。")
    assert words(split, "(Ada), Turin-based", AT_SPACE) == ["(Ada),", "Turin-based"]
    assert len(words(split, "Turinx", INSIDE_WORD)) == 2


def test_offsets_survive_accents_and_odd_spaces(split):
    assert words(split, "\ufeffAde\u0301\xa0le\xadft\u200bTurin\r\n") == ["Ade\u0301", "le\xadft", "Turin"]


def test_wrapping_and_spacing_do_not_change_what_the_encoder_reads(split):
    assert split("  Ada\r\n left\t\xa0Turin. ").ids.tolist() == split("Ada left Turin.").ids.tolist()


def test_special_tokens_in_the_text_are_text(split):
    special = {split.mask_id, split.pad_id, *split.prefix, *split.suffix}
    for splitter in (split, pickle.loads(pickle.dumps(split))):
        assert not special & set(splitter("[MASK] [SEP] [PAD] <s> </s> <mask> <pad>").ids)


def test_a_long_text_is_split_like_its_parts(split):
    one, many = split("Ada left Turin."), split("Ada left Turin. " * 3000)
    assert many.ids.tolist() == one.ids.tolist() * 3000
    assert many.ends[-1] == 16 * 3000 - 1


@settings(derandomize=True, deadline=None, max_examples=300)
@given(text=AWKWARD)
def test_pieces_lie_in_order_inside_any_text(split, text):
    ids, starts, ends, gaps, _ = split(text)
    assert len(ids) + 1 == len(gaps)
    assert ((starts >= 0) & (starts < ends) & (ends <= len(text))).all()
    assert (np.diff(starts) >= 0).all()
    assert (starts[1:] >= ends[:-1])[gaps[1:-1] > 0].all()
    assert not any(text[start].isspace() or text[end - 1].isspace() for start, end in zip(starts, ends, strict=True))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 500), st.integers(4, 64))
def test_windows_own_every_piece_once_with_context_around_it(length, width):
    cut = list(windows(length, width))
    assert [piece for w in cut for piece in range(w.own_start, w.own_stop)] == list(range(length))
    for window in cut:
        assert window.stop - window.start <= width
        assert window.start == 0 or window.own_start - window.start == width // 8
        assert window.stop == length or window.stop - window.own_stop == width // 8


@pytest.mark.parametrize(
    ("text", "openings"),
    [
        ('Ada left. "Why?"\nAl saw it!  We flew .', ['"Wh', "Al ", "We "]),
        ("Dr. Ada and Mrs. J. Roy paid 3.5 to the U.S. Mint, etc. and left.", []),
        ("Gen. Lee read Roe v. Wade, para. 5, on Jan. 5.", []),
        ("她住在上海。她住", ["她住"]),
    ],
)
def test_sentences_open_after_full_stops_but_not_after_titles(split, text, openings):
    pieces = split(text)
    assert [text[start : start + 3] for start in pieces.starts[pieces.breaks]] == openings


def test_a_labelled_mention_is_never_cut_at_a_sentence_end(split):
    example = marked("It rained. " * 20 + "We saw [Yahoo! Turin](company) and it rained. " + "It rained. " * 20)
    passages = to_passages([example], split, 40, "BIO")
    ((index, mention),) = owned_mentions(passages)
    assert passages[index].ids[mention.start : mention.stop].tolist() == split("Yahoo! Turin").ids.tolist()


def with_breaks(length, breaks):
    return Pieces(np.zeros(length), None, None, None, np.array(sorted(breaks)))


def test_a_long_text_is_read_by_sentences_and_a_short_one_whole():
    pieces = with_breaks(40, [10, 13, 20, 37])
    assert list(sentence_windows(pieces, 32)) == [(0, 10, 0, 10), (10, 20, 10, 20), (20, 40, 20, 40)]
    assert list(sentence_windows(pieces, 40)) == [(0, 40, 0, 40)]


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 200)), st.integers(4, 64), st.integers(0, 100), st.integers(100, 200))
def test_sentence_windows_own_every_piece_of_a_stretch_once(breaks, width, start, stop):
    cut = list(sentence_windows(with_breaks(200, breaks), width, start, stop))
    assert [piece for w in cut for piece in range(w.own_start, w.own_stop)] == list(range(start, stop))
    assert all(0 <= w.start <= w.own_start < w.own_stop <= w.stop <= min(200, w.start + width) for w in cut)


def test_batches_group_rows_of_like_length():
    assert plan_batches([10, 50, 10, 48, 9], budget=160) == [[1, 3], [0, 2, 4]]
    assert plan_batches([10] * 5, budget=30) == [[0, 1, 2], [3, 4]]
    assert plan_batches([10] * 3, budget=160, max_rows=2) == [[0, 1], [2]]
