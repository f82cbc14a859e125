"""What the one-stage methods share. Each scores the words of a query against the words of a support set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from itertools import islice
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..evaluation.episodes import labels_whole_words
from ..model.base import EpisodeOutput, FewShotTagger
from ..model.configuration import FewShotConfig
from ..model.examples import Episode, Example, InputError, PredictedEntity, supported_types, types_of
from ..model.losses import mean_cross_entropy
from ..model.masking import IGNORED
from ..model.pieces import AT_SPACE, BETWEEN_WORDS
from ..model.windows import Encode, Rows, joined
from .crf import Moves, crf_loss, viterbi
from .metrics import BARRED
from .words import Labelled, Sentence, Span, Support, Words, tags_to_spans, to_labelled, to_sentences


class WordTaggerConfig(FewShotConfig):
    """The settings of a `WordTagger`, beyond those of `FewShotConfig`.

    Args:
        tagging_scheme: "BIO", or "IO" (which ProtoNER calls "TO"), where touching entities of one type merge.
        layers: A piece's vector is the sum of this many of the encoder's last layers.
        dropout: Dropout on the vectors during training.
        support: The examples that the model has been given. They are saved with it, since it tags by them.
    """

    model_type = "word-tagger"

    tagging_scheme: str = "BIO"
    layers: int = 1
    dropout: float = 0.1
    support: list[Any] = field(default_factory=list)

    def check(self) -> None:
        super().check()
        self._check_choice("tagging_scheme", "BIO", "IO", "TO")
        self._check_positive("layers")
        self._check_share("dropout")

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in super().settings().items() if name != "support"}

    def _check_positive(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) <= 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)}")

    def _check_share(self, *names: str) -> None:
        for name in names:
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must lie in 0..1, not {getattr(self, name)}")


class WordTagger(FewShotTagger):
    """A method that tags whole words. It supplies `scores`, and makes any layers of its own in `build`."""

    config_class: ClassVar[type[WordTaggerConfig]] = WordTaggerConfig
    support_changes_encoder = False

    def __init__(self, config: WordTaggerConfig) -> None:
        super().__init__(config)
        self._support: Support | None = None
        self._support_gap: int | None = None
        self.build()
        self.register_load_state_dict_post_hook(_forget_vectors)
        self.post_init()

    def build(self) -> None:
        """Make the layers outside the encoder."""

    def scores(self, support: Support, query: Words) -> Tensor:
        """A logit for each query word and each tag."""
        raise NotImplementedError

    def moves(self, type_count: int) -> Moves | None:
        """The transitions of a CRF, for both the loss and decoding. Without any, each word is classified alone."""
        return None

    def embed(self, sentences: Sequence[Sentence]) -> Tensor:
        """A vector for each word: that of its first piece."""
        hidden, firsts = self.read_pieces(sentences)
        places = joined([first + sentence.bounds[:-1] for first, sentence in zip(firsts, sentences, strict=True)])
        return functional.dropout(hidden.index_select(0, places.to(hidden.device)), self.config.dropout, self.training)

    def read_pieces(self, sentences: Sequence[Sentence]) -> tuple[Tensor, list[int]]:
        """The encoder's vectors, and the place among them of each sentence's first piece."""
        rows = Rows(self.splitter)
        firsts = [rows.add(sentence.ids) for sentence in sentences]
        return self.encode(self.piece_encoder(), *rows.pack()), firsts

    def piece_encoder(self) -> Encode:
        def encode(ids: Tensor, mask: Tensor) -> Tensor:
            layers = self.config.layers
            output = self.encoder(input_ids=ids, attention_mask=mask, output_hidden_states=layers > 1)
            return torch.stack(output.hidden_states[-layers:]).sum(0) if layers > 1 else output[0]

        return encode if self._row_cache is None or self.training else self._row_cache.around(encode)

    def emissions(self, support: Support, query: Words) -> Tensor:
        """`scores`, with the tags that no support word has ruled out."""
        return self.scores(support, query).float().masked_fill(~self.possible_tags(support), BARRED)

    def possible_tags(self, support: Support) -> Tensor:
        return support.has_tag

    def query_loss(self, support: Support, query: Words, gold: Labelled) -> EpisodeOutput:
        """The loss of the query's tags. Words whose tag the support lacks are left out of it."""
        tags = gold.tags(self.config.tagging_scheme).to(self.device)
        tags = tags.masked_fill(~self.possible_tags(support)[tags], IGNORED)
        return tagging_loss(self.emissions(support, query), tags, query.lengths, self.moves(len(support.types)))

    def find_spans(self, support: Support, query: Words) -> list[list[Span]]:
        """The entities of each query sentence, in order."""
        emissions = self.emissions(support, query).log_softmax(1)
        moves = self.decoding_moves(len(support.types))
        tags = emissions.argmax(1) if moves is None else viterbi(emissions, query.lengths, moves)
        chances = emissions.gather(1, tags[:, None])[:, 0].exp()
        pairs = zip(tags.cpu().split(query.lengths), chances.cpu().split(query.lengths), strict=True)
        return [tags_to_spans(*pair, self.config.tagging_scheme) for pair in pairs]

    def decoding_moves(self, type_count: int) -> Moves | None:
        return self.moves(type_count)

    def labelled(self, examples: Sequence[Example], types: list[str], like: Sequence[Example] = ()) -> Labelled:
        """Examples as words. These end at spaces if the entities of `like` do, and otherwise at punctuation too."""
        whole = labels_whole_words([Episode(support=list(like or examples), query=[], types=types)])
        return to_labelled(examples, types, self.splitter, self.window_width, AT_SPACE if whole else BETWEEN_WORDS)

    def as_support(self, labelled: Labelled) -> Support:
        return Support(labelled, self.embed, self.config.tagging_scheme, self.device)

    def prepare_episode(self, episode: Episode, *, detect_support: bool = True) -> dict[str, Any]:
        types, support = supported_types(episode), episode["support"]
        query = self.labelled(episode["query"], types, like=support)
        return {"support": self.labelled(support, types), "query": query if query.sentences else None}

    def episode_loss(self, episode: dict[str, Any]) -> EpisodeOutput:
        support, gold = self.as_support(episode["support"]), episode["query"]
        if gold is None:
            return self.query_loss(support, support, episode["support"])
        return self.query_loss(support, Words(gold.sentences, self.embed), gold)

    def set_support(self, examples: Sequence[Example]) -> None:
        self.config.support, self.config.types, self._support = list(examples), types_of(examples), None

    def tag(self, texts: Iterable[str], min_gap: int | None, batch_size: int | None) -> Iterator[list[PredictedEntity]]:
        size, texts, types = batch_size or 32, iter(texts), self.config.types
        while batch := list(islice(texts, size)):
            entities: list[list[PredictedEntity]] = [[] for _ in batch]
            owned = (
                (owner, sentence)
                for owner, text in enumerate(batch)
                for sentence in to_sentences(text, self.splitter, self.window_width, min_gap or BETWEEN_WORDS)
            )
            while part := list(islice(owned, size)):
                for (owner, sentence), spans in zip(part, self._find([pair[1] for pair in part], min_gap), strict=True):
                    for span in spans:
                        start, end = int(sentence.starts[span.start]), int(sentence.ends[span.stop - 1])
                        label, text, score = types[span.kind], batch[owner][start:end], round(span.score, 6)
                        entities[owner].append(
                            PredictedEntity(start=start, end=end, label=label, text=text, score=score)
                        )
            yield from entities

    @torch.no_grad()
    def _find(self, sentences: list[Sentence], min_gap: int | None) -> list[list[Span]]:
        self.eval()
        if self._support is None or self._support.tags.device != self.device or self._support_gap != min_gap:
            examples, types = self.config.support, self.config.types
            # Raw queries are split at punctuation too, which then needs its own words in the support.
            if min_gap is None:
                labelled = to_labelled(examples, types, self.splitter, self.window_width, BETWEEN_WORDS)
            else:
                labelled = self.labelled(examples, types)
            self._support, self._support_gap = self.as_support(labelled), min_gap
        return self.find_spans(self._support, Words(sentences, self.embed))

    def train(self, mode: bool = True) -> Any:
        if mode:
            self._support = None  # Its vectors are about to go out of date.
        return super().train(mode)

    def forget_vectors(self) -> None:
        """Drop whatever was computed from weights that have since been replaced."""
        self._support = None

    def _init_weights(self, module: nn.Module) -> None:
        """The layers outside the encoder keep the weights that they were made with."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """As for `FewShotTagger`. A `dtype` applies to the encoder alone, whose vectors are scored in float32."""
        if kwargs.get("backend", "torch") != "torch":
            raise InputError(f"only PSDC runs on ONNX, and this is {cls.config_class.model_type}")
        dtype = kwargs.pop("dtype", None)
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, dtype=torch.float32, **kwargs)
        if dtype not in (None, "auto"):
            model = loaded[0] if isinstance(loaded, tuple) else loaded
            model.encoder.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
        return loaded


def tagging_loss(emissions: Tensor, tags: Tensor, lengths: Sequence[int], moves: Moves | None) -> EpisodeOutput:
    """A CRF's loss where there are `moves`, and cross-entropy otherwise."""
    if moves is None:
        loss = mean_cross_entropy(emissions[tags != IGNORED], tags[tags != IGNORED])
    else:
        loss = crf_loss(emissions, tags, lengths, moves)
    return EpisodeOutput(loss=loss, parts={"tags": loss}, logits=emissions)


def _forget_vectors(model: WordTagger, _: object) -> None:
    model.forget_vectors()
