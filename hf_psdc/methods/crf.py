"""Linear chains of tags: transition scores that suit any set of types, the CRF's loss, and Viterbi decoding."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ..model.masking import IGNORED
from .metrics import BARRED
from .words import tag_count

# A tag's role. Without B tags, every entity word is INSIDE.
OUTSIDE, BEGIN, INSIDE = range(3)
# The last two columns of a collapsed table, after the three roles: B and I of another type than the word before.
OTHER_BEGIN, OTHER_INSIDE = 3, 4


class Moves(NamedTuple):
    """The scores of starting on a tag, of going from one tag (row) to another (column), and of ending on a tag."""

    start: Tensor
    between: Tensor
    end: Tensor


def collapsed_places(type_count: int, scheme: str, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each tag's role, which is its row in a 3 x 5 collapsed table, and the column there of each move."""
    tags = torch.arange(tag_count(type_count, scheme), device=device)
    kinds = (tags + 1) // 2 if scheme == "BIO" else tags
    roles = torch.where(tags > 0, INSIDE - tags % 2 * (scheme == "BIO"), OUTSIDE)
    changes_type = (kinds[:, None] != kinds) & (kinds[:, None] > 0) & (kinds > 0)
    return roles, roles + 2 * changes_type


class CollapsedCRF(nn.Module):
    """Learned transitions between O, B and I, of the same type or another, so that they carry over to new types."""

    def __init__(self, scheme: str, *, edges: bool) -> None:
        super().__init__()
        self.scheme = scheme
        self.table = nn.Parameter(torch.zeros(3, 5))
        self.edges = nn.Parameter(torch.zeros(2, 3)) if edges else None

    def forward(self, type_count: int) -> Moves:
        roles, columns = collapsed_places(type_count, self.scheme, self.table.device)
        between = self.table[roles[:, None], columns]
        start, end = self.table.new_zeros(2, len(roles)) if self.edges is None else self.edges[:, roles]
        if self.scheme == "BIO":
            continues_nothing = (columns == OTHER_INSIDE) | ((roles[:, None] == OUTSIDE) & (columns == INSIDE))
            start, between = start.masked_fill(roles == INSIDE, BARRED), between.masked_fill(continues_nothing, BARRED)
        return Moves(start, between, end)


def _padded(emissions: Tensor, lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Steps by sentences by tags, and whether each sentence reaches each step."""
    steps = pad_sequence(list(emissions.float().split(list(lengths))))
    reached = torch.arange(len(steps))[:, None] < torch.tensor(lengths)
    return steps, reached.to(steps.device)[..., None]


def _log_sum_exp(scores: Tensor) -> Tensor:
    """Over dimension 1. Terms too small to count are held at e**-50: a CPU is far slower where `exp` underflows."""
    top = scores.detach().amax(1)
    return (scores - top[:, None]).clamp(min=-50).exp().sum(1).log() + top


def _log_partition(emissions: Tensor, lengths: Sequence[int], moves: Moves) -> Tensor:
    steps, reached = _padded(emissions, lengths)
    first, *later = steps.unbind()
    totals = moves.start + first
    for step, live in zip(later, reached[1:], strict=True):
        totals = torch.where(live, _log_sum_exp(totals[..., None] + moves.between) + step, totals)
    return (totals + moves.end).logsumexp(1)


def crf_loss(emissions: Tensor, tags: Tensor, lengths: Sequence[int], moves: Moves) -> Tensor:
    """The negative log-likelihood of the tags, as a mean over sentences. An `IGNORED` word may take any tag."""
    is_gold = functional.one_hot(tags.clamp(min=0), emissions.shape[1]).bool() | (tags == IGNORED)[:, None]
    both = torch.cat([emissions.float(), emissions.float().masked_fill(~is_gold, BARRED)])
    every_path, gold_path = _log_partition(both, [*lengths, *lengths], moves).chunk(2)
    # An ignored B can leave its I with no legal path. Such a sentence teaches nothing.
    return torch.where(gold_path > BARRED / 2, every_path - gold_path, 0).mean()


def viterbi(emissions: Tensor, lengths: Sequence[int], moves: Moves) -> Tensor:
    """The tags on each sentence's best path, end to end."""
    steps, reached = _padded(emissions, lengths)
    stay = torch.arange(emissions.shape[1], device=emissions.device)
    best, came_from = moves.start + steps[0], []
    for step, live in zip(steps[1:], reached[1:], strict=True):
        scores, previous = (best[..., None] + moves.between).max(1)
        best = torch.where(live, scores + step, best)
        came_from.append(torch.where(live, previous, stay))
    path = [(best + moves.end).argmax(1, keepdim=True)]
    for previous in reversed(came_from):
        path.append(previous.gather(1, path[-1]))
    return torch.cat(path[::-1], 1)[reached[..., 0].T]
