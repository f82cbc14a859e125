"""Three sentences, and small helpers, that the format tests share."""

import json

import openpyxl

from hf_psdc import read_examples


def example(text, *spans):
    return {"text": text, "entities": [{"start": start, "end": end, "label": label} for start, end, label in spans]}


EXAMPLES = [
    example(
        "Inès Roy left Lyon , then Nice Pau .", (0, 8, "person"), (14, 18, "city"), (26, 30, "city"), (31, 34, "city")
    ),
    example("It rained ."),
    example("We like Oslo", (8, 12, "city")),
]
WORDS = [item["text"].split() for item in EXAMPLES]
TAGS = [
    ["B-person", "I-person", "O", "B-city", "O", "O", "B-city", "B-city", "O"],
    ["O", "O", "O"],
    ["O", "O", "B-city"],
]


def triples(item):
    return [[entity["start"], entity["end"], entity["label"]] for entity in item["entities"]]


def mentions(examples):
    return [(item["text"][e["start"] : e["end"]], e["label"]) for item in examples for e in item["entities"]]


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def save(folder, content, name="input"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, name="input", **options):
    return read_examples(save(folder, content, name), **options)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"
