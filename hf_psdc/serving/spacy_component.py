"""`nlp.add_pipe("hf_psdc", config={"model": ...})`. spaCy imports this at every start, so the model loads later."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from ..methods import load_method


class EntityTagger:
    """Fills `doc.ents`, widening entities to spaCy's tokens. Earlier entities stay unless one of ours overlaps them."""

    def __init__(self, source: str, device: str, threshold: float) -> None:
        self.source, self.device, self.threshold = source, device, threshold
        if not Span.has_extension("score"):
            Span.set_extension("score", default=None)

    @cached_property
    def tagger(self) -> Any:
        # A folder may have a starter's name.
        return load_method(Path(self.source) if Path(self.source).is_dir() else self.source).to(self.device)

    @property
    def labels(self) -> tuple[str, ...]:
        # `spacy.load` asks before `from_disk`, when the folder in the config may be long gone.
        return tuple(self.tagger.config.types) if "tagger" in vars(self) else ()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            tagged = self.tagger.predict([doc.text for doc in batch], threshold=self.threshold)
            for doc, entities in zip(batch, tagged, strict=True):
                spans = [doc.char_span(e["start"], e["end"], e["label"], alignment_mode="expand") for e in entities]
                scores = {id(span): entity["score"] for span, entity in zip(spans, entities, strict=True)}
                ours = filter_spans(spans)
                # Spans on the same tokens share their extensions, so only those that stay get a score.
                for span in ours:
                    span._.score = scores[id(span)]
                taken = {token.i for span in ours for token in span}
                doc.ents = [*ours, *(span for span in doc.ents if taken.isdisjoint(range(span.start, span.end)))]
                yield doc

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        self.tagger.save_pretrained(path)

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> "EntityTagger":
        self.tagger = load_method(Path(path)).to(self.device)
        return self


@Language.factory("hf_psdc", assigns=["doc.ents"], default_config={"device": "cpu", "threshold": 0.0})
def make_tagger(nlp: Language, name: str, model: str, device: str, threshold: float) -> EntityTagger:
    return EntityTagger(model, device, threshold)
