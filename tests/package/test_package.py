"""What an installed package holds and offers."""

import ast
import re
import runpy
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

import radarmotion

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src" / "radarmotion"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_the_wheel_holds_every_file_that_the_package_reads(tmp_path):
    [path] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        held = {name.removeprefix("radarmotion/") for name in wheel.namelist()}
    files = (p for p in SOURCE.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    assert {p.relative_to(SOURCE).as_posix() for p in files if p.name[0] != "."} <= held
    assert {
        "py.typed",
        "__init__.pyi",
        "capture/configs/whole-body-60ghz.cfg",
        "methods/default/shipped/micro-doppler.safetensors",
        "evaluate/report/templates/evaluation.html",
        "web/static/index.html",
    } <= held


def test_the_dependencies_are_the_packages_that_are_imported():
    text = "\n".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    modules = set(re.findall(r"^ *(?:from (?=[\w.]+ import )|import )(\w+)", text, re.M))
    modules -= {"radarmotion", *sys.stdlib_module_names}
    homes = packages_distributions()
    imported = {homes.get(module, [module])[0].lower().replace("_", "-") for module in modules}
    required = {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"]}
    from_extras = {"distributed", "onnx", "torch", "accelerate", "scikit-learn", "paho-mqtt"}
    with_fastapi = {"starlette"}
    assert imported - required <= from_extras | with_fastapi
    # uvicorn imports websockets, for the page's live view, and xarray imports pandas.
    assert required - imported - {"pandas"} == {"websockets"}


def test_every_public_name_loads_from_where_type_checkers_look():
    imports = ast.parse((SOURCE / "__init__.pyi").read_text(encoding="utf-8")).body
    seen = {alias.asname: f"radarmotion.{node.module}" for node in imports for alias in node.names}
    assert seen == {name: getattr(radarmotion, name).__module__ for name in radarmotion.__all__}


def test_importing_the_package_loads_nothing_else():
    code = "import sys, radarmotion; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in loaded if name.startswith(("radarmotion.", "numpy", "torch"))]


@pytest.mark.parametrize(
    ("command", "project"),
    [
        ("demo", "."),
        ("enroll train --out m", "."),
        ("train --help", "."),
        ("evaluate data --steps=0", "."),
        ("evaluate data", ".[train]"),
        ("train data --out m", ".[train]"),
        ("export m --out m.onnx", ".[export]"),
    ],
)
def test_only_commands_that_train_make_run_py_install_pytorch(command, project):
    assert runpy.run_path(str(ROOT / "run.py"))["project_for"](command.split()) == project


def test_the_version_is_the_same_everywhere():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    newest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)
    assert citation["version"] == newest[1] == PROJECT["version"] == version("radarmotion")
