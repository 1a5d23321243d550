"""The manual's examples run, and its links lead somewhere."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import gpstudio
from gpstudio import kernels
from gpstudio.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("docs/zh/*.md"))
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
LANGUAGE = re.compile(r" --lang (en|zh)|, lang='(en|zh)'|\.render\('(en|zh)'\)")


def name(page):
    return page.relative_to(ROOT).as_posix()


def program(page):
    return "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", TEXTS[page]))


def once_each(examples, code):
    """A translation that differs only in its comments and its language is not run again."""
    distinct = {}
    for example in examples:
        distinct.setdefault(LANGUAGE.sub("", code(example)), example)
    return list(distinct.values())


PROGRAMS = once_each(filter(program, PAGES), lambda page: ast.unparse(ast.parse(program(page))))
COMMANDS = once_each(re.findall(r"(?m)^gpstudio (\w+ examples/.*)", "\n".join(TEXTS.values())), str)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize("page", PROGRAMS, ids=name)
def test_python_examples_run(page):
    exec(compile(program(page), page, "exec"), {"__name__": "__main__"})


@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize("command", COMMANDS)
def test_commands_on_the_examples_succeed(command):
    # The README's study runs just as written. The others spare the pixels and the workers.
    spared = command.startswith("run ") and command not in TEXTS[ROOT / "README.md"]
    assert main(shlex.split(command + " --dpi 50 --jobs 1" * spared)) == 0


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", TEXTS[page])
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        linked = (page.parent / file).resolve() if file else page
        assert linked.exists()
        assert not heading or heading in anchors(linked)


def shell_blocks(text):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    return [code for language, code in blocks if language in ("", "sh", "powershell")]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_need_nothing_that_powershell_5_lacks(page):
    assert not re.findall(r"(?m)^.*(?:&&|\\$).*", "".join(shell_blocks(TEXTS[page])))


@pytest.mark.parametrize("script", [".ci/run", ".github/workflows/tests.yml"])
def test_ci_calls_the_test_commands_of_the_readme(script):
    first, _, tests, *_ = shell_blocks(TEXTS[ROOT / "README.md"])
    lines = [line.strip() for line in (ROOT / script).read_text(encoding="utf-8").splitlines()]
    assert "\n".join([*first.splitlines()[:2], *tests.splitlines()]) in "\n".join(lines)


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"~(\S+)", (ROOT / "docs/reference.rst").read_text(encoding="utf-8")))
    ours = [k for k in kernels.__all__ if getattr(kernels, k).__module__.startswith("gpstudio")]
    assert {f"gpstudio.{name}" for name in gpstudio.__all__} <= listed
    assert {f"gpstudio.kernels.{name}" for name in ours} <= listed
