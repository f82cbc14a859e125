"""Text to word pieces, each with its place in the text as it was given."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from .examples import InputError

_SPACE, _HIDDEN, _MARK, _LETTER, _OTHER = range(5)
# Scripts in which an entity may start or end between two letters: they have no spaces, or attach particles to names.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "IDEO")
# Tokenizers merge neighbours such as `),` and `在中国`, which would hide an entity's edge inside a piece.
_KEPT_APART = r"[▁Ġ]?[!-&(-/:-@\[-`{-~\p{Han}]"
_HAN_AS_BYTES = "|Ġ?[ä-é].."
# Tokenizers need about a hundred bytes a character, so long texts go through in slices that end before a space.
_SLICE = re.compile(r".{1,20000}(?= |$)|.{20000}")
# A missed end only joins two sentences, so whatever may be an initial or a title such as "Gen." is passed over.
_NO_ABBREVIATION = r"(?<!\b[A-Zv]\.)(?<!\b[A-Zv][a-z]\.)(?<!\b[A-Z][a-z]{2}\.)(?<!Prof\.|Sept\.|Corp\.)"
_SENTENCE_END = re.compile(rf"""[.!?]{_NO_ABBREVIATION}["'”)]* (?![a-z\d,;:)])|。(?!$)""")


class _CharacterKinds(dict[int, int]):
    def __missing__(self, code: int) -> int:
        character = chr(code)
        category = unicodedata.category(character)
        if character.isspace() or category == "Cc" or character == "\u200b":
            kind = _SPACE
        elif category in ("Cf", "Cs"):
            kind = _HIDDEN
        elif category[0] == "M" or 0x1160 <= code <= 0x11FF:  # The range is the later parts of a Hangul syllable.
            kind = _MARK
        elif character.isalnum() and not unicodedata.name(character, "").startswith(_UNSPACED):
            kind = _LETTER
        else:
            kind = _OTHER
        self[code] = kind
        return kind


_KINDS = _CharacterKinds()


class Pieces(NamedTuple):
    """The word pieces of one text.

    `gaps` has one more entry than there are pieces, and ranks the place before each: 0 inside a character,
    1 inside a word, 2 between words with no space there, 3 at a space or at either end of the text.
    `breaks` holds the pieces that seem to open a new sentence.
    """

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    gaps: np.ndarray
    breaks: np.ndarray

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The range of pieces that overlap the characters from `start` to `end`."""
        first = int(np.searchsorted(self.ends, start, side="right"))
        return first, max(first, int(np.searchsorted(self.starts, end, side="left")))


INSIDE_WORD, BETWEEN_WORDS, AT_SPACE = 1, 2, 3


class Splitter:
    """Cuts texts into pieces with a private copy of a fast tokenizer. Safe to share between threads.

    The encoder sees every run of white space as one space, no invisible characters, and a literal `[MASK]` or `<s>`
    as ordinary text.
    """

    def __init__(self, tokenizer: Any) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise InputError(f"{type(tokenizer).__name__} is not a fast tokenizer, so it cannot give offsets")
        backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        backend.no_truncation()
        backend.no_padding()
        probe = backend.encode("a")
        inside = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        self.prefix = np.array(probe.ids[: inside[0]], dtype=np.int64)
        self.suffix = np.array(probe.ids[inside[-1] + 1 :], dtype=np.int64)
        self.pad_id: int = tokenizer.pad_token_id or 0
        self.mask_id: int = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        if self.mask_id is None:
            raise InputError("the tokenizer has neither a mask token nor an unknown token to mask entities with")

        backend.post_processor = None
        backend.encode_special_tokens = True
        backend.normalizer = normalizers.Sequence([normalizers.NFC(), *filter(_is_set, [backend.normalizer])])
        in_bytes = "ByteLevel" in str(backend.pre_tokenizer)
        apart = pre_tokenizers.Split(Regex(_KEPT_APART + (_HAN_AS_BYTES if in_bytes else "")), "isolated")
        backend.pre_tokenizer = pre_tokenizers.Sequence([*filter(_is_set, [backend.pre_tokenizer]), apart])
        self._backend = backend

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._backend.encode_special_tokens = True  # A tokenizer's pickle leaves this out.

    def __call__(self, text: str) -> Pieces:
        clean, kinds, origin = _clean(text)
        ids, offsets = [np.empty(0, np.int64)], [np.empty((0, 2), np.int64)]
        for part in _SLICE.finditer(clean):
            encoding = self._backend.encode(part.group(), add_special_tokens=False)
            ids.append(np.array(encoding.ids, np.int64))
            offsets.append(np.array(encoding.offsets, np.int64).reshape(-1, 2) + part.start())
        starts, ends = np.concatenate(offsets).T

        # A piece sheds its leading space; one that is only a space joins the character after it.
        starts = starts + (kinds[starts] == _SPACE)
        ends = np.maximum(ends, starts + 1)
        # A combining mark stays with the character that it sits on.
        bases = np.flatnonzero(np.append((kinds != _MARK) | (np.roll(kinds, 1) == _SPACE), True))
        starts = bases[np.searchsorted(bases, starts, side="right") - 1]
        ends = np.maximum.accumulate(bases[np.searchsorted(bases, ends)])
        last_bases = bases[np.searchsorted(bases, ends) - 1]

        gaps = np.full(len(starts) + 1, AT_SPACE, np.int8)
        touching = starts[1:] <= ends[:-1]
        gaps[1:-1][touching] = BETWEEN_WORDS
        gaps[1:-1][touching & (kinds[last_bases[:-1]] == _LETTER) & (kinds[starts[1:]] == _LETTER)] = INSIDE_WORD
        gaps[1:-1][starts[1:] < ends[:-1]] = 0
        breaks = np.searchsorted(starts, [end.end() for end in _SENTENCE_END.finditer(clean)])
        return Pieces(np.concatenate(ids), origin[starts], origin[ends - 1] + 1, gaps, breaks)


def _is_set(step: object) -> bool:
    return step is not None


def _clean(text: str) -> tuple[str, np.ndarray, np.ndarray]:
    """`text` with one space before each word and nothing invisible; each character's kind and original offset."""
    text = " " + text
    kinds = np.frombuffer(text.translate(_KINDS).encode("ascii"), np.uint8)
    kept = np.flatnonzero(kinds != _HIDDEN)
    spaces = kinds[kept] == _SPACE
    kept = kept[~(spaces & np.append(spaces[1:], True))]
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)[kept]
    codes[kinds[kept] == _SPACE] = ord(" ")
    return codes.tobytes().decode("utf-32-le"), kinds[kept], kept - 1
