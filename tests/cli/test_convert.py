import os
import subprocess
import sys

from hf_psdc import read_examples
from tests.formats.samples import EXAMPLES, json_lines, save
from tests.shared_data import ROOT


def run(*arguments, python=(), stdin=b""):
    command = [sys.executable, *python, "-m", "hf_psdc", *map(str, arguments)]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=ROOT, env=environment, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_results_go_to_standard_output_as_utf8_and_warnings_to_standard_error():
    status, out, err = run("convert", "-", "--to", "conll", stdin="[[Inès](a) Roy](person) left".encode())
    assert (status, out) == (0, "Inès\tB-person\nRoy\tI-person\nleft\tO\n\n")
    assert err.startswith("warning: standard input: overlapping spans left out")


def test_a_conversion_keeps_other_fields_and_never_replaces_its_input(tmp_path):
    records = [{"id": number, **item} for number, item in enumerate(EXAMPLES)]
    path = save(tmp_path, json_lines(records).encode("cp1252"), "gold.jsonl")
    assert "is the input itself" in run("convert", path, "--encoding", "cp1252", "--out", path)[2]
    out = tmp_path / "out.jsonl"
    assert run("convert", path, "--from", "jsonl", "--encoding", "cp1252", "--out", out) == (0, "", "")
    assert read_examples(out, keep_fields=True) == records


def test_a_mistake_is_one_line_and_leaves_earlier_output_whole(tmp_path):
    source, earlier = save(tmp_path, "Ada\tB-x\nleft\tZ-x\n", "bad.conll"), save(tmp_path, "earlier", "out.jsonl")
    status, out, err = run("convert", source, "--out", earlier)
    assert (status, out, earlier.read_text()) == (1, "", "earlier")
    assert err.startswith(f"error: {source}, line 2: unknown tag 'Z-x'")
    assert err.count("\n") == 1


def test_convert_loads_no_heavy_library():
    status, _, err = run("convert", "-", "--to", "csv", python=["-X", "importtime"], stdin=b"word,tag\nAda,B-x\n")
    imported = {line.rsplit("|", 1)[-1].strip() for line in err.splitlines()}
    assert status == 0
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "datasets", "pandas", "pyarrow", "openpyxl", "numpy"}
