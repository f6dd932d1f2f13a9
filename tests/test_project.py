"""The project as a whole: its layers and its packaging."""

import ast
import graphlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from gradio_client import Client, handle_file
from huggingface_hub import SpaceCard

from tests.helpers import ROOT, serving

LAYERS = """hub signal birdnet frontends nn checkpoint predict data plots evaluate survey adaptation train web
cli""".split()
CONFINED = {"gradio": "web", "spaces": "web", "lightning": "train", "optuna": "train", "typer": "cli"}


def imports_of(file):
    """Every module that a file may import as it runs, inside its functions too."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    files, graph = list((ROOT / "uaf" / layer).rglob("*.py")), {}
    assert files
    for file in files:
        names = graph[".".join(file.relative_to(ROOT).with_suffix("").parts)] = set(imports_of(file))
        for package, inner, *_ in (f"{name}.".split(".") for name in names):
            assert CONFINED.get(package, layer) == layer, f"{file} imports {package}"
            assert package != "uaf" or inner not in LAYERS[LAYERS.index(layer) + 1 :], (
                f"{file} imports {inner}"
            )
    graphlib.TopologicalSorter(graph).prepare()  # raises on files that import each other in a circle


def test_the_space_front_matter_matches_the_requirements():
    card = SpaceCard((ROOT / "README.md").read_text()).data
    assert f"gradio=={card.sdk_version}\n" in (ROOT / "requirements.txt").read_text()
    assert len(card.short_description) <= 60


def test_a_git_url_installs_a_wheel_that_works_outside_the_checkout(tmp_path, pig_file):
    """pip builds a wheel from the URL and installs that, so this covers both."""
    source, site = tmp_path / "source", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__", "cross-validation")
    shutil.copytree(ROOT, source, ignore=unwanted)
    git = (
        "git init -q && git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm test"
    )
    subprocess.run(git, shell=True, cwd=source, check=True)
    install = [
        "install",
        "-q",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        f"git+{source.as_uri()}",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    environment = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    command = [sys.executable, "-S", site / "bin" / "uaf"]
    predict = [*command, "predict", pig_file, "--model", "pig-valence", "--format", "jsonl"]
    assert json.loads(subprocess.check_output(predict, cwd=tmp_path, env=os.environ | environment))["label"]
    assert (site / "uaf/train/recipes/default.toml").exists() and (site / "uaf/evaluate/report.html").exists()
    with serving(*command, "app", cwd=tmp_path, env=environment) as url:
        assert Client(url).predict(audio=handle_file(pig_file), api_name="/predict")["label"]
