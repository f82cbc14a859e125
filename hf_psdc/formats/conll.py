"""CoNLL columns: a word a line, and an empty line between sentences."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress, count, islice
from operator import itemgetter
from typing import TextIO

from ..model.examples import Example, InputError, Notices, quoted
from .files import Placed, split_lines
from .options import Options
from .tags import (
    OUTSIDE,
    Scheme,
    UnknownTag,
    example_from_spans,
    looks_like_tag,
    scheme_of,
    spells,
    tagged_spans,
    words_and_tags,
)

_TEXT_COMMENT = re.compile(r"# ?text(_json)? ?= ?(.*)")
_TABS = re.compile(r" *\t[ \t]*")
_SPACES = re.compile(" +")
_SAMPLE_ROWS = 5000


@dataclass
class Sentence:
    """Rows of cells on consecutive lines."""

    line: int
    rows: list[tuple[str, ...]] = field(default_factory=list)
    text: str | None = None


def recognises(text: str) -> bool:
    lines = [line for line in split_lines(text[:20_000]) if line.strip()]
    rows = [_cells(line) for line in lines if not line.startswith("# ")]
    if not rows:
        return any(line.startswith("# text") for line in lines)
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    tagged = max(sum(map(looks_like_tag, column)) for column in columns)
    if width < 2 or tagged < len(rows) / 5:
        return False
    # A line or two of prose, with "e-mail" in it or Spanish "o", would pass so far.
    tabbed = 2 * sum("\t" in line for line in lines) >= len(rows)
    surely_tagged = sum("O" in row[1:] or row[-1].startswith(("B-", "I-", "S-", "U-")) for row in rows)
    marked_up = sum("](" in line for line in lines)
    return (tabbed and tagged >= marked_up) or (tagged > 2 * marked_up and (tagged > 4 or surely_tagged == len(rows)))


def read(text: str, options: Options) -> Iterator[Placed]:
    lines = split_lines(text)
    if _is_title(lines[0], lines[1:20]):
        options.notices.add("titles left out", options.line(1))
        lines[0] = ""
    return read_sentences(_sentences(lines, options), options)


def read_sentences(sentences: list[Sentence], options: Options) -> Iterator[Placed]:
    """Examples from rows without a header. Their content tells which column is which."""
    _check_widths(sentences, options)
    word_column, tag_column = _columns(sentences, options)
    try:
        scheme = scheme_of(frozenset(map(itemgetter(tag_column), _rows(sentences))))
    except UnknownTag as error:
        line = next(s.line + i for s in sentences for i, row in enumerate(s.rows) if row[tag_column] == error.tag)
        raise InputError(f"{options.line(line)}: {error}") from None
    for sentence in sentences:
        place = options.line(sentence.line)
        yield place, _example(sentence, word_column, tag_column, scheme, place, options.notices)


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    for number, example in enumerate(examples, 1):
        text = example["text"]
        words, tags = words_and_tags(example)
        if any(re.search(r"[\t\r\n]", entity["label"]) for entity in example["entities"]):
            raise InputError(f"example {number}: CoNLL cannot hold a label with a tab or a line break")
        if not text or text != text.strip() or not text.isprintable():
            file.write(f"# text_json = {json.dumps(text)}\n")
        elif text != " ".join(words) or "-DOCSTART-" in words:
            file.write(f"# text = {text}\n")
        file.writelines(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
        file.write("\n")


def _cells(line: str) -> tuple[str, ...]:
    line = line.rstrip(" \t")
    if "\t" in line:
        return tuple(_TABS.split(line.lstrip(" ")) if " " in line or "\t\t" in line else line.split("\t"))
    # Label Studio writes labels with spaces in them after these two empty columns.
    word, filler, tag = line.partition(" -X- _ ")
    return (word, "-X-", "_", tag) if filler else tuple(_SPACES.split(line.lstrip(" ")))


def _is_title(line: str, following: list[str]) -> bool:
    """Whether `line` is several words without a tag, above columns that are separated by tabs."""
    words = line.split()
    if len(words) < 2 or "\t" in line or line.startswith(("#", "-DOCSTART-")) or looks_like_tag(words[-1]):
        return False
    rows = [row for row in following if row.strip()]
    return bool(rows) and all("\t" in row and _cells(row)[-1] != words[-1] for row in rows)


def _sentences(lines: list[str], options: Options) -> list[Sentence]:
    # A corpus repeats its lines many times over, so each is split once.
    distinct = set(lines)
    split = {line: _cells(line) for line in distinct if line.strip()}
    special = {line for line in distinct if line not in split or line.startswith(("#", "-DOCSTART-"))}
    plain = [cells for line, cells in split.items() if line not in special]
    widths, last_cells = set(map(len, plain)), {cells[-1] for cells in plain}

    def is_comment(line: str, cells: tuple[str, ...], inside: bool) -> bool:
        if len(cells) < 2 or (widths and len(cells) not in widths):
            return not inside
        return not (inside or "\t" in line.strip() or cells[-1] in last_cells or looks_like_tag(cells[-1]))

    sentences = [Sentence(1)]

    def add_rows(start: int, stop: int) -> None:
        if not sentences[-1].rows and start < stop:
            sentences[-1].line = start + 1
        sentences[-1].rows += map(split.__getitem__, lines[start:stop])

    start = 0
    for index in compress(count(), map(special.__contains__, lines)):
        add_rows(start, index)
        line, current, start = lines[index], sentences[-1], index + 1
        if line not in split or (split[line][0] == "-DOCSTART-" and current.text is None):
            sentences.append(Sentence(index + 1))
        elif not current.rows and (comment := _TEXT_COMMENT.fullmatch(line)):
            current.line, current.text = index + 1, _comment_text(comment, options.line(index + 1))
        elif line[0] != "#" or not is_comment(line, split[line], bool(current.rows)):
            start = index
    add_rows(start, len(lines))
    return [sentence for sentence in sentences if sentence.rows or sentence.text is not None]


def _comment_text(comment: re.Match[str], place: str) -> str:
    if not comment[1]:
        return comment[2].strip()
    try:
        if comment[2].startswith('"'):
            return str(json.loads(comment[2]))
    except ValueError:
        pass
    raise InputError(f"{place}: text_json must be a JSON string")


def _rows(sentences: list[Sentence]) -> Iterator[tuple[str, ...]]:
    return chain.from_iterable(sentence.rows for sentence in sentences)


def _check_widths(sentences: list[Sentence], options: Options) -> None:
    widths = Counter(map(len, _rows(sentences)))
    usual = max(widths, key=lambda width: (width > 1, widths[width]), default=2)
    if len(widths) <= 1 < usual:
        return
    for sentence in sentences:
        for index, row in enumerate(sentence.rows):
            if len(row) != usual or len(row) < 2:
                cause = "a word without a tag" if len(row) == 1 else f"{len(row)} columns where others have {usual}"
                raise InputError(f"{options.line(sentence.line + index)}: {cause}: {quoted(' '.join(row))}")


def _columns(sentences: list[Sentence], options: Options) -> tuple[int, int]:
    """The indices of the words' column and the tags' column."""
    rows = list(islice(_rows(sentences), _SAMPLE_ROWS))
    columns = list(zip(*rows, strict=True))
    if not columns:
        return 0, 1
    if options.tag_column is None:
        tags = _tag_column(columns, options)
    elif options.tag_column in map(str, range(1, len(columns) + 1)):
        tags = int(options.tag_column) - 1
    else:
        raise InputError(f"{options.name} has no header, so --tag-column must be a number from 1 to {len(columns)}")
    others = [index for index in range(len(columns)) if index != tags]
    words = next((i for i in others if not all(re.fullmatch(r"\d+([-.]\d+)?", cell) for cell in columns[i])), others[0])
    return words, tags


def _tag_column(columns: list[tuple[str, ...]], options: Options) -> int:
    shares = [sum(map(looks_like_tag, column)) / len(column) for column in columns]
    found = [index for index, share in enumerate(shares) if share >= 0.5 or (share and index == len(columns) - 1)]
    if len(found) > 1 and found[0] == 0:
        found.pop(0)
    if len(found) > 1:
        found = [index for index in found if not {"B-NP", "I-NP"} & set(columns[index])] or found
    if not found:
        return len(columns) - 1
    counts = {index: sum(tag not in OUTSIDE for tag in columns[index]) for index in found}
    if len(labelled := [index + 1 for index in found if counts[index]]) > 1:
        raise InputError(
            f"{options.name}: columns {' and '.join(map(str, labelled))} each hold tags. "
            f"Choose one, as in --tag-column {labelled[0]}"
        )
    return max(found, key=counts.__getitem__)


def _example(
    sentence: Sentence, word_column: int, tag_column: int, scheme: Scheme, place: str, notices: Notices
) -> Example:
    words = list(map(itemgetter(word_column), sentence.rows))
    spans = tagged_spans(map(itemgetter(tag_column), sentence.rows), scheme)
    text = sentence.text
    if text is not None and not spells(words, text):
        if not words:
            raise InputError(f"{place}: a text comment without the words that should follow it. Is the file cut off?")
        notices.add("sentences whose text comment differs from their words, which were joined by spaces instead", place)
        text = None
    return example_from_spans(words, spans, text)
