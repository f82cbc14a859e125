"""Label Studio's JSON and JSON-MIN exports, and pre-annotations to import into it.

It counts code points, though early versions counted UTF-16 units. Each span repeats its text, which settles that.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from ..model.examples import Example, InputError, Notices, as_list, as_offset, check_text, quoted
from .files import Placed
from .json_values import dumps, field
from .offsets import Span, by_mentions
from .options import Options


def recognises(record: Any) -> bool:
    if not isinstance(record, Mapping):
        return False
    if isinstance(record.get("data"), Mapping):
        return any(key in record for key in ("annotations", "completions", "predictions"))
    return bool(_flat_regions(record))


def read(records: list[Placed], options: Options) -> Iterator[Placed]:
    notices = options.notices
    full = any(isinstance(record, Mapping) and isinstance(record.get("data"), Mapping) for _, record in records)
    if not full:
        yield from _read_flat(records, options)
        return
    submitted = [_submitted(task, place) for place, task in records]
    if not any(submitted):
        submitted = [as_list(task.get("predictions") or [], "predictions", place) for place, task in records]
        notices.add("no task is annotated, so predictions were read", records[0][0], sum(map(bool, submitted)))
    for (place, task), versions in zip(records, submitted, strict=True):
        if not versions:
            notices.add("tasks that were skipped or not yet annotated left out", place)
            continue
        notices.add(
            "tasks with several annotations, read by the ground truth or else the last", place, len(versions) > 1
        )
        chosen = next((v for v in versions if isinstance(v, Mapping) and v.get("ground_truth")), versions[-1])
        regions = [r for r in as_list(field(chosen, "result", place), "result", place) if _is_region(r, place)]
        targets = sorted({str(region.get("to_name")) for region in regions})
        if len(targets) > 1:
            raise InputError(f"{place}: the spans are on several texts, {quoted(targets)}. Export one text a task")
        yield place, _example(task["data"], targets, [region["value"] for region in regions], place, options)


def write(examples: Iterable[Example], file: TextIO, notices: Notices) -> None:
    """Tasks for the stock named-entity template, whose tags are named "label" and "text"."""
    file.write("[")
    for number, example in enumerate(examples):
        result = [_region(example["text"], entity, f"e{index}") for index, entity in enumerate(example["entities"])]
        prediction: dict[str, Any] = {"model_version": "hf-psdc", "result": result}
        if scores := [region["score"] for region in result if "score" in region]:
            prediction["score"] = min(scores)
        data = {key: value for key, value in example.items() if key != "entities"}
        file.write((",\n" if number else "\n") + dumps({"data": data, "predictions": [prediction]}))
    file.write("\n]\n")


def _region(text: str, entity: Mapping[str, Any], name: str) -> dict[str, Any]:
    start, end = entity["start"], entity["end"]
    value = {"start": start, "end": end, "text": text[start:end], "labels": [entity["label"]]}
    region = {"id": name, "from_name": "label", "to_name": "text", "type": "labels", "value": value}
    return {**region, "score": entity["score"]} if isinstance(entity.get("score"), int | float) else region


def _submitted(task: Any, place: str) -> list[Any]:
    field(task, "data", place)
    versions = as_list(task.get("annotations") or task.get("completions") or [], "annotations", place)
    return [v for v in versions if not (isinstance(v, Mapping) and (v.get("was_cancelled") or v.get("skipped")))]


def _is_region(result: Any, place: str) -> bool:
    """Comments, choices and relations share the list with the spans."""
    if not isinstance(result, Mapping):
        raise InputError(f"{place}: each result must be an object, not {quoted(result)}")
    kind = str(result.get("type", "labels")).lower()
    if kind != "labels" and kind.endswith("labels"):
        raise InputError(f"{place}: {kind!r} are not offsets into plain text. Label with the <Text> and <Labels> tags")
    return kind == "labels" and field(result, "value", place) is not None


def _flat_regions(record: Mapping[str, Any]) -> list[Any]:
    lists = [value for value in record.values() if isinstance(value, list)]
    return [item for items in lists for item in items if isinstance(item, Mapping) and "labels" in item]


def _read_flat(records: list[Placed], options: Options) -> Iterator[Placed]:
    for place, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{place}: expected a task, got {quoted(record)}")
        regions = _flat_regions(record)
        if regions or record.get("annotation_id", True) not in (None, ""):
            yield place, _example(record, [], regions, place, options)
        else:
            options.notices.add("tasks that were skipped or not yet annotated left out", place)


def _example(data: Any, targets: list[str], values: list[Any], place: str, options: Options) -> Example:
    strings = [key for key in data if isinstance(data[key], str)] if isinstance(data, Mapping) else []
    key = options.column or next((key for key in (*targets, "text") if key in strings), None)
    if key is None and len(strings) != 1:
        raise InputError(f"{place}: which of the fields {quoted(strings)} is the text? Name it with --column")
    text = check_text(field(data, key or strings[0], place), place)
    spans = []
    for value in values:
        start, end = (as_offset(field(value, edge, place), place) for edge in ("start", "end"))
        labels = as_list(value.get("labels", []), "labels", place)
        options.notices.add("spans without a label left out", place, not labels)
        mention = value.get("text") if isinstance(value.get("text"), str) else None
        spans += [Span(start, end, label, mention) for label in labels]
    return {"text": text, "entities": by_mentions(text, spans, place, options.notices)}
