import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def canonical(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-").removesuffix("-cpu")


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    declared = {canonical(name) for names in (project["dependencies"], *extras) for name in names}
    modules = {name for path in ROOT.glob("src/**/*.py") for name in imported(path)}
    homes = packages_distributions()
    needed = {
        canonical(homes.get(module, [module])[0])
        for module in modules - sys.stdlib_module_names - {"gpstudio"}
    }
    assert "numpy" in needed
    assert needed <= declared
