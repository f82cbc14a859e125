"""An encoder's outputs, kept for rows that come up again."""

from collections import OrderedDict
from functools import partial

import torch
from torch import Tensor

from .windows import Encode


class RowCache:
    """The vectors of the rows last read, up to `megabytes`. They hold only while the encoder stays as it is."""

    def __init__(self, megabytes: int) -> None:
        self._capacity, self._size = megabytes * 2**20, 0
        self._rows: OrderedDict[bytes, Tensor] = OrderedDict()

    def around(self, encode: Encode) -> Encode:
        """`encode` without gradients, run only on the rows that are not kept."""
        return partial(self._encode, encode)

    @torch.no_grad()
    def _encode(self, encode: Encode, ids: Tensor, mask: Tensor) -> Tensor:
        real = mask.bool()
        keys = [row[own].tobytes() for row, own in zip(ids.cpu().numpy(), real.cpu().numpy(), strict=True)]
        if missing := list({key: row for row, key in enumerate(keys) if key not in self._rows}.values()):
            for row, hidden in zip(missing, encode(ids[missing], mask[missing]), strict=True):
                self._rows[keys[row]] = hidden[real[row]]
                self._size += self._rows[keys[row]].nbytes
        for key in keys:
            self._rows.move_to_end(key)
        vectors = torch.cat([self._rows[key].to(ids.device) for key in keys])
        while self._size > self._capacity:
            self._size -= self._rows.popitem(last=False)[1].nbytes
        padded = vectors.new_zeros(*ids.shape, vectors.shape[1])
        padded[real] = vectors
        return padded
