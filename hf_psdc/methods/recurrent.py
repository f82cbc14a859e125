"""ProtoNER's word encoder: a mix of frozen layers and a character LSTM, read by a BiLSTM."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence, pad_sequence

from ..model.windows import plan_batches

_CHARACTER_SIZE = 16
_MOST_BYTES = 32


def read_padded(lstm: nn.LSTM, sentences: list[Tensor]) -> Tensor:
    """What a BiLSTM gives for a packed batch: sentences by words by states, with any values in the padding.

    On a CPU only padded batches get torch's fast LSTM. Each direction is run apart, so that both meet the padding last.
    """
    states = pad_sequence(sentences, batch_first=True)
    rows, places = torch.arange(len(sentences))[:, None], torch.arange(states.shape[1])
    mirrored = (torch.tensor([len(words) for words in sentences])[:, None] - 1 - places) % len(places)
    start = [states.new_zeros(1, len(sentences), lstm.hidden_size)] * 2

    def run(inputs: Tensor, weights: Any) -> Tensor:
        return torch.lstm(inputs, start, weights, True, 1, 0.0, lstm.training, False, True)[0]

    for layer in range(lstm.num_layers):
        states = functional.dropout(states, lstm.dropout if layer else 0.0, lstm.training)
        forward, backward = lstm.all_weights[2 * layer : 2 * layer + 2]
        states = torch.cat([run(states, forward), run(states[rows, mirrored], backward)[rows, mirrored]], 2)
    return states


class RecurrentEncoder(nn.Module):
    """Gives each word a vector of `2 * config.lstm_size`."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.mix, self.gain = nn.Parameter(torch.zeros(config.layers)), nn.Parameter(torch.ones(1))
        self.letters = nn.Embedding(256, _CHARACTER_SIZE)
        self.spelling = nn.LSTM(_CHARACTER_SIZE, config.character_lstm_size, bidirectional=True)
        width = config.encoder_config.hidden_size + 2 * config.character_lstm_size
        between = config.dropout if config.lstm_layers > 1 else 0.0
        self.context = nn.LSTM(width, config.lstm_size, config.lstm_layers, dropout=between, bidirectional=True)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, layers: Tensor, words: Sequence[str], lengths: list[int]) -> Tensor:
        """`layers` is words by layers by width, and `lengths` says how many of the words each sentence has."""
        mixed = self.gain * (self.mix.softmax(0)[:, None] * layers).sum(1)
        sentences = self.dropout(torch.cat([mixed, self.spell(words)], 1)).split(lengths)
        read: dict[int, Tensor] = {}
        for batch in plan_batches(lengths, 1024 if layers.is_cpu else 16384):
            own = [sentences[row] for row in batch]
            if layers.is_cpu:
                output = read_padded(self.context, own)
            else:
                output = pad_packed_sequence(self.context(pack_sequence(own))[0], True)[0]
            read.update({row: states[: lengths[row]] for row, states in zip(batch, output.unbind(), strict=True)})
        return self.dropout(torch.cat([read[row] for row in range(len(lengths))]))

    def spell(self, words: Sequence[str]) -> Tensor:
        """The character LSTM's last states. It reads UTF-8 bytes, so no letter is unknown."""
        spellings = [word.encode(errors="replace")[:_MOST_BYTES] for word in words]
        by_length: dict[int, list[bytes]] = {}
        for spelling in dict.fromkeys(spellings):
            by_length.setdefault(len(spelling), []).append(spelling)
        device, states = self.gain.device, []
        for group in by_length.values():
            letters = self.letters(torch.tensor([list(spelling) for spelling in group], device=device).T)
            states.append(self.spelling(letters)[1][0].transpose(0, 1).flatten(1))
        places = {spelling: place for place, spelling in enumerate(s for group in by_length.values() for s in group)}
        return torch.cat(states).index_select(0, torch.tensor([places[s] for s in spellings], device=device))
