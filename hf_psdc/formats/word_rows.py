"""Tables with a word and its tag on each row. A sentence column, or else an empty row, separates sentences."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ..model.examples import InputError, quoted
from .files import Placed
from .options import Options
from .tables import cell_text, find_column, is_empty, key_of, split_line
from .tags import OUTSIDE, UnknownTag, example_from_words, looks_like_tag, scheme_of

_WORDS = ("word", "token", "words", "tokens", "form")
_TAGS = ("fine_ner_tags", "ner_tag", "ner_tags", "ner", "ner_label", "bio", "iob", "bio_tag", "iob_tag")
_VAGUE_TAGS = ("tag", "tags", "label", "labels", "entity", "entity_type")
_GROUP = re.compile(r"(sent(ence)?|doc(ument)?|text|utterance|review|tweet|file)(id|idx|index|no|nr|num|number|name)?")


def recognises(header: Sequence[str], options: Options) -> bool:
    return find_column(header, _word_names(options)) is not None and bool(_tag_columns(header, options))


def read(header: list[str], rows: list[Placed], options: Options) -> Iterator[Placed]:
    word_column = find_column(header, _word_names(options))
    assert word_column is not None
    tags = _tags(header, rows, options)
    groups = _group_columns(header, rows, word_column)
    try:
        scheme = scheme_of(frozenset(tags) - {""})
    except UnknownTag as error:
        raise InputError(f"{rows[tags.index(error.tag)][0]}: {error}") from None
    # People who mark only the entities leave the other cells empty; beside O tags, an empty cell is a slip.
    empty_is_outside = OUTSIDE.isdisjoint(tags)
    sentences: list[tuple[str, list[str], list[str]]] = []
    names: dict[int, str] = {}
    is_open = False
    for (place, cells), tag in zip(rows, tags, strict=True):
        word = cell_text(cells[word_column]).strip(" \t")
        given = {column: name for column in groups if (name := cell_text(cells[column]).strip())}
        if any(names.get(column) != name for column, name in given.items()) or word == "-DOCSTART-":
            is_open = False
        names |= given
        if word == "-DOCSTART-" or not (word or tag):
            is_open = is_open and bool(groups)
            continue
        if not tag and not empty_is_outside:
            raise InputError(f"{place}: the word {quoted(word)} has no tag")
        if not word:
            if tag not in OUTSIDE:
                raise InputError(f"{place}: the tag {quoted(tag)} has no word")
            options.notices.add("rows without a word left out", place)
            continue
        if isinstance(cells[word_column], datetime.date | datetime.time):
            options.notices.add("words that the spreadsheet had turned into dates or times", place)
        if not is_open:
            sentences.append((place, [], []))
            is_open = True
        sentences[-1][1].append(word)
        sentences[-1][2].append(tag or "O")
    if len(sentences) == 1 and "." in sentences[0][1][:-1]:
        options.notices.add("texts made of all rows, since no column or empty row separates sentences", sentences[0][0])
    for place, words, sentence_tags in sentences:
        yield place, example_from_words(words, sentence_tags, scheme)


def split_rows(lines: Iterable[str], delimiter: str, name: str, first_line: int) -> Iterator[Placed]:
    """A row for each line. No word spans lines, so a lone quotation mark is a word and opens no quoted cell."""
    for number, line in enumerate(lines, first_line):
        line = line.rstrip("\r\n")
        cells = [cell for cell in line.split(" ") if cell] if delimiter == " " else line.split(delimiter)
        if any(len(cell.strip()) > 1 and cell.lstrip()[0] == '"' for cell in cells) or line.count('"') == 2:
            quoted_cells = split_line(line, delimiter)
            cells = quoted_cells if delimiter not in "\t " or len(quoted_cells) == len(cells) else cells
        yield f"{name}, line {number}", cells


def _word_names(options: Options) -> Sequence[str]:
    return (options.column,) if options.column else (*_WORDS, "text")


def _tag_columns(header: Sequence[str], options: Options) -> list[int]:
    names = (options.tag_column,) if options.tag_column else (*_TAGS, *_VAGUE_TAGS)
    return [column for name in names if (column := find_column(header, [name])) is not None]


def _tags(header: list[str], rows: list[Placed], options: Options) -> list[str]:
    """The tag on each row. A column named "tag" may hold parts of speech, so the content has a say."""
    columns = [[cell_text(cells[column]).strip() for _, cells in rows] for column in _tag_columns(header, options)]
    tags = next((tags for tags in columns if any(map(looks_like_tag, tags))), columns[0])
    named = options.column or find_column(header, _WORDS) is not None
    if not any(map(looks_like_tag, tags)) and not (named and (options.tag_column or "" in tags)):
        raise InputError(
            f"{options.name}: no column of {quoted(header)} holds tags such as O and B-city. A table needs a word and "
            "its tag on each row, or a text with an entity's start, end and label"
        )
    return tags


def _group_columns(header: list[str], rows: list[Placed], word_column: int) -> list[int]:
    """The columns that name a word's sentence or document."""
    groups = []
    for column, name in enumerate(header):
        values = [cell_text(cells[column]).strip() for _, cells in rows if not is_empty(cells)]
        # Unlike a word's own number, a sentence's is repeated or left out on the next row.
        repeats = any(values) and any(value in ("", last) for last, value in pairwise(values))
        if column != word_column and repeats and (_GROUP.fullmatch(key_of(name)) or key_of(name) == "id"):
            groups.append(column)
    has_empty_rows = any(is_empty(cells) for _, cells in rows)
    by_sentence = any(not re.match("doc|file", key_of(header[column])) for column in groups)
    return groups if by_sentence or not has_empty_rows else []
