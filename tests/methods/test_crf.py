import math
from itertools import pairwise, product

import pytest
import torch

from hf_psdc.methods.crf import CollapsedCRF, crf_loss, viterbi
from hf_psdc.methods.metrics import BARRED
from hf_psdc.model.masking import IGNORED


def test_two_words_of_one_type_have_five_legal_paths():
    moves, flat = CollapsedCRF("BIO", edges=False)(1), torch.zeros(2, 3)
    assert crf_loss(flat, torch.tensor([1, 2]), [2], moves).item() == pytest.approx(math.log(5))
    assert crf_loss(flat, torch.tensor([1, IGNORED]), [2], moves).item() == pytest.approx(math.log(5 / 3))


def test_the_collapsed_table_is_copied_out_to_any_types():
    crf = CollapsedCRF("BIO", edges=False)
    crf.table.data = torch.arange(15.0).view(3, 5)
    no = BARRED
    expected = [[0, 1, no, 1, no], [5, 6, 7, 8, no], [10, 11, 12, 13, no], [5, 8, no, 6, 7], [10, 13, no, 11, 12]]
    assert crf(2).between.tolist() == expected


@pytest.mark.parametrize("scheme", ["BIO", "IO"])
@torch.no_grad()
def test_the_loss_and_the_best_path_agree_with_listing_every_path(scheme):
    generator, crf = torch.Generator().manual_seed(0), CollapsedCRF(scheme, edges=True)
    for weight in crf.parameters():
        weight.normal_(generator=generator)
    moves, lengths = crf(2), [3, 1, 2]
    emissions = torch.randn(6, len(moves.start), generator=generator)
    best, losses = [], []
    for words in emissions.split(lengths):
        paths = list(product(range(len(moves.start)), repeat=len(words)))
        steps = [sum(moves.between[pair] for pair in pairwise(p)) + moves.start[p[0]] + moves.end[p[-1]] for p in paths]
        scores = torch.stack(steps) + torch.stack([words[range(len(words)), list(path)].sum() for path in paths])
        best += paths[scores.argmax()]
        losses.append(scores.logsumexp(0) - scores.max())
    assert viterbi(emissions, lengths, moves).tolist() == best
    torch.testing.assert_close(crf_loss(emissions, torch.tensor(best), lengths, moves), torch.stack(losses).mean())
