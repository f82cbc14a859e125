"""spaCy's binary `.spacy` files, read with spaCy itself."""

from collections.abc import Iterator

from ..model.examples import InputError
from .files import Placed
from .options import Options


def read(data: bytes, options: Options) -> Iterator[Placed]:
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise InputError(f"{options.name} is a .spacy file, which needs hf-psdc's extra `spacy`") from None
    try:
        docs = list(DocBin().from_bytes(data).get_docs(Vocab()))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{options.name}: not a whole .spacy file. Is it cut off or damaged?") from None
    # The span categoriser keeps its spans apart from the entities, by default under "sc".
    has_entities = any(doc.ents for doc in docs)
    for number, doc in enumerate(docs, 1):
        spans = doc.ents if has_entities else doc.spans.get("sc", ())
        entities = [{"start": span.start_char, "end": span.end_char, "label": span.label_} for span in spans]
        yield f"{options.name}, document {number}", {"text": doc.text, "entities": entities}
