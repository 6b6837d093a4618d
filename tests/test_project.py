"""Promises about the repository as a whole."""

import ast
import re

import pandas as pd
from click.testing import CliRunner

from svhn_utils.cli import app
from svhn_utils.files import PROJECT
from svhn_utils.reporting.build import with_results
from svhn_utils.results import load_result
from svhn_utils.run import RECORD

# Each part may import those before it.
LAYERS = (
    "errors", "files", "outputs", "machine", "profiles", "images", "corners", "house_number",
    "metrics", "folders", "parallel",
    "preparation", "class_names", "data", "reading", "models", "results", "training", "run_folders",
    "run", "v4_results", "reporting", "cli", "__init__", "__main__",
)  # fmt: skip


def layer(module):
    return min(n for n, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_imports_point_one_way():
    package = PROJECT / "svhn_utils"
    for file in package.rglob("*.py"):
        own = layer(".".join(file.relative_to(package).with_suffix("").parts))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
                    if name.startswith("svhn_utils."):
                        assert layer(name.removeprefix("svhn_utils.")) <= own, (file, name)


def test_the_readme_gives_the_recorded_figures():
    readme = (PROJECT / "README.md").read_text("utf-8")
    assert with_results(readme, RECORD) == readme
    table = pd.read_csv(RECORD / "results.csv", index_col="model")
    assert {f"{share:.2%}" for share in table.accuracy} >= set(re.findall(r"\d+\.\d\d%", readme))
    for name, accuracy in table.accuracy.items():
        assert abs(load_result(RECORD, name).accuracy - accuracy) < 1e-6


def test_every_command_shows_an_example():
    for name in app.commands:
        assert f"Example: svhn {name}" in CliRunner().invoke(app, [name, "--help"]).output
