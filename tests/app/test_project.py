import json

import pytest

from hf_psdc import InputError, InputWarning, read_examples
from hf_psdc.app.examples_file import ExamplesFile, digest
from hf_psdc.app.project import ConflictError
from hf_psdc.app.texts import MAX_CHARACTERS, sample_texts

ADA = {"start": 0, "end": 3, "label": "person"}
TURIN = {"start": 9, "end": 14, "label": "city"}
TEXT, KEY = "Ada left Turin.", digest("Ada left Turin.")
BOTH = ["person", "city"]
LINE = json.dumps({"text": TEXT, "entities": [ADA]})


def stored(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_an_accepted_example_is_on_disk_with_the_fields_of_its_record(open_project, path):
    project = open_project({"id": 7, "text": TEXT}, "It rained.", types=BOTH)
    project.accept(KEY, [TURIN, ADA], BOTH, None)
    project.accept(digest("It rained."), [], BOTH, None)
    assert stored(path) == [{"id": 7, "text": TEXT, "entities": [ADA, TURIN]}, {"text": "It rained.", "entities": []}]
    assert project.summary()["types"] == [{"name": "person", "mentions": 1}, {"name": "city", "mentions": 1}]


def test_a_restart_keeps_types_and_skips_and_offers_no_text_twice(open_project):
    texts = [TEXT, "skipped", TEXT, " ", "new", "new"]
    project = open_project(*texts, types=["person", "drug", "city"])
    project.accept(KEY, [ADA], ["person", "drug", "city"], None)
    project.skip(digest("skipped"), True)
    project = open_project(*texts)
    assert [kind["name"] for kind in project.summary()["types"]] == ["person", "drug", "city"]
    assert project.candidates(9) == ["new"]
    project.unskip_all()
    assert sorted(project.candidates(9)) == ["new", "skipped"]


def test_other_lines_and_fields_outlast_an_edit(open_project, path):
    odd = b'{ "entities":[],"text":"caf\\u00e9", "n": 1.10 }\r\n'
    last = {"text": TEXT, "entities": [{**ADA, "wiki": "Q7259"}], "by": "me"}
    path.write_bytes(odd + json.dumps(last).encode())
    project = open_project("new")
    project.accept(KEY, [ADA, {**TURIN, "label": "person"}], ["person"], project.item(KEY)["revision"])
    project.accept(digest("new"), [], ["person"], None)
    assert path.read_bytes().startswith(odd)
    assert stored(path)[1] == {**last, "entities": [{**ADA, "wiki": "Q7259"}, {**TURIN, "label": "person"}]}
    assert len(stored(path)) == 3


def test_a_file_from_a_windows_editor_is_continued(open_project, path):
    broken = {"text": "one\u2028two\x85", "entities": []}
    path.write_bytes(f"\ufeff{LINE}\r\n\r\n{json.dumps(broken, ensure_ascii=False)}".encode())
    open_project("new").accept(digest("new"), [], ["person"], None)
    assert read_examples(path) == [json.loads(LINE), broken, {"text": "new", "entities": []}]


def test_a_correction_goes_to_every_copy_of_an_example_and_not_to_a_line_with_other_labels(open_project, path):
    lines = [{"id": n, "text": TEXT, "entities": entities} for n, entities in enumerate(([TURIN], [ADA], [ADA]))]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    with pytest.warns(InputWarning, match="repeated with other labels.*line 2"):
        project = open_project()
    project.accept(KEY, [ADA, TURIN], BOTH, project.item(KEY)["revision"])
    assert stored(path) == [lines[0], *({**line, "entities": [ADA, TURIN]} for line in lines[1:])]


def test_the_same_command_again_brings_back_no_type_that_was_renamed_or_removed(open_project, path):
    project, given = open_project(TEXT), ["person", " town", "drug"]
    assert project.start_with(given) == []
    project.rename_type("person", "Person")
    project.rename_type("town", "city")
    project.remove_type("drug")
    project.accept(KEY, [TURIN], ["Person", "city"], None)
    project = open_project(TEXT)
    assert project.start_with(given) == ["person", "town", "drug"]
    assert [kind["name"] for kind in project.summary()["types"]] == ["Person", "city"]
    assert stored(path) == [{"text": TEXT, "entities": [TURIN]}]
    project.add_type("drug")
    assert open_project(TEXT).start_with(["drug"]) == []


def test_a_torn_last_line_is_set_aside_and_its_text_offered_again(open_project, path):
    torn = '{"text": "她住'.encode()[:-1]
    path.write_bytes(LINE.encode() + b"\n" + torn)
    with pytest.warns(InputWarning, match="breaks off"):
        project = open_project(TEXT, "她住在上海。")
    assert path.read_text() == LINE + "\n"
    assert path.with_name("examples.jsonl.torn").read_bytes() == torn + b"\n"
    assert project.candidates(9) == ["她住在上海。"]


@pytest.mark.parametrize(
    "content, cause",
    [
        ("Ada\tB-person\n", "line 1.*hf-psdc convert"),
        (f"[{LINE}]", "hf-psdc convert"),
        (json.dumps(json.loads(LINE), indent=1), "hf-psdc convert"),
        ('{"text": "Ada", "label": [[0, 3, "person"]]}\n', "hf-psdc convert"),
        (f"{LINE}\n{LINE[:20]}\n{LINE}\n", "line 2"),
        (f"{LINE}\n{LINE}{LINE}", "line 2"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(path, content, cause):
    path.write_text(content)
    with pytest.raises(InputError, match=cause):
        ExamplesFile(path)
    assert path.read_text() == content


def test_a_second_server_on_the_same_file_is_refused(open_project, path):
    open_project(TEXT)
    path.with_name("link.jsonl").symlink_to(path)
    with pytest.raises(InputError, match="another `hf-psdc label`"):
        ExamplesFile(path.with_name("link.jsonl"))


def test_lines_that_another_program_adds_are_kept(open_project, path):
    project = open_project("one", "two", types=["person"])
    project.accept(digest("one"), [], ["person"], None)
    path.write_text(path.read_text() + LINE + "\n")
    project.accept(digest("two"), [], ["person"], None)
    assert [example["text"] for example in stored(path)] == ["one", TEXT, "two"]


def test_a_failed_write_counts_for_nothing(open_project, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    project = open_project(TEXT, "two", types=BOTH)
    project.accept(KEY, [ADA], BOTH, None)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        project.accept(digest("two"), [], BOTH, None)
    assert project.candidates(9) == ["two"] and path.read_text() == LINE + "\n"


def test_two_tabs_get_different_texts_and_cannot_overwrite_each_other(open_project, path):
    project = open_project(TEXT, "two", types=BOTH)
    assert [project.take(tab, [KEY]) for tab in "aba"] == [KEY, digest("two"), KEY]
    first = project.accept(KEY, [ADA], BOTH, None)["revision"]
    assert project.accept(KEY, [ADA], BOTH, None)["revision"] == first
    project.accept(KEY, [ADA, TURIN], BOTH, first)
    for stale in (None, first):
        with pytest.raises(ConflictError):
            project.accept(KEY, [TURIN], BOTH, stale)
        with pytest.raises(ConflictError):
            project.withdraw(KEY, stale)
    assert stored(path) == [{"text": TEXT, "entities": [ADA, TURIN]}]


def test_a_type_added_midway_is_unknown_in_earlier_examples_until_they_are_checked(open_project, path):
    project = open_project(TEXT, "Oslo", "late", types=["person", "unused"])
    revision = project.accept(KEY, [ADA], ["person", "unused"], None)["revision"]
    project.add_type("city")
    project.remove_type("unused")
    project.accept(digest("Oslo"), [{"start": 0, "end": 4, "label": "city"}], BOTH, None)
    project.accept(digest("late"), [], ["person"], None)  # From a tab that has not heard of the new type.
    assert [example.get("types") for example in read_examples(path)] == [["person"], None, ["person"]]
    assert [item["unchecked"] for item in project.labelled("", True, 9)] == [["city"], ["city"]]
    project.accept(KEY, [ADA, TURIN], BOTH, revision)
    assert stored(path)[0] == {"text": TEXT, "entities": [ADA, TURIN]}


def test_a_type_is_renamed_everywhere_and_removed_only_when_unused(open_project, path):
    project = open_project(TEXT, types=["persn"])
    project.accept(KEY, [{**ADA, "label": "persn"}], ["persn"], None)
    project.add_type("city")
    project.rename_type("persn", "person")
    assert stored(path) == [{"text": TEXT, "entities": [ADA], "types": ["person"]}]
    with pytest.raises(InputError, match="still has mentions"):
        project.remove_type("person")
    with pytest.raises(InputError, match="already a type 'city'"):
        project.add_type("City")


def test_many_texts_give_one_uniform_sample_in_their_order():
    records = [{"text": str(number)} for number in range(1000)]
    with pytest.warns(InputWarning, match="random sample"):
        sample, again = (sample_texts(order, (), 50) for order in (records * 2, records[::-1]))
    numbers = [int(record["text"]) for record in sample.values()]
    assert sample.keys() == again.keys() and len(numbers) == 50 and numbers == sorted(numbers) and numbers[-1] > 900
    with pytest.warns(InputWarning, match="left out: 1"):
        assert sample_texts([{"text": "a" * (MAX_CHARACTERS + 1)}], ()) == {}
