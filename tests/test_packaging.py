import subprocess
import sys
from configparser import ConfigParser

import hf_psdc
from tests.shared_data import ROOT


def test_setup_lists_every_package():
    metadata = ConfigParser()
    metadata.read(ROOT / "setup.cfg")
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("hf_psdc/**/__init__.py")}
    assert set(metadata["options"]["packages"].split()) == folders | {"hf_psdc.datasets_scripts"}


def test_every_public_name_resolves():
    assert [name for name in hf_psdc.__all__ if not hasattr(hf_psdc, name)] == []


def test_the_model_and_trainer_import_without_datasets_or_extras():
    absent = ["datasets", "evaluate", "peft", "spacy", "openpyxl"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); from hf_psdc import PSDCForFewShotNER, PSDCTrainer"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_help_lists_the_commands_without_importing_them():
    code = "import sys; sys.modules.update(dict.fromkeys(['torch', 'hf_psdc.formats'])); import hf_psdc.__main__"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "suggest" in done.stdout, done.stderr


def test_setup_ships_the_files_of_the_page_and_the_report():
    metadata = ConfigParser()
    metadata.read(ROOT / "setup.cfg")
    patterns = metadata["options.package_data"].items()
    shipped = {path for package, pattern in patterns for path in ROOT.joinpath(*package.split(".")).glob(pattern)}
    needed = {path for ending in ("html", "css", "js", "svg") for path in ROOT.glob(f"hf_psdc/**/*.{ending}")}
    assert needed and needed <= shipped
