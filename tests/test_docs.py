"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from gpstudio.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
PROGRAMS = {
    page.name: "\n".join(blocks)
    for page, text in TEXTS.items()
    if (blocks := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
}
COMMANDS = sorted(
    {
        line
        for text in TEXTS.values()
        for line in re.findall(r"(?m)^gpstudio (\w+ examples/.*)", text)
    }
)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize("page", PROGRAMS)
def test_python_examples_run(page):
    exec(compile(PROGRAMS[page], page, "exec"), {"__name__": "__main__"})


@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize("command", COMMANDS)
def test_commands_on_the_examples_succeed(command):
    assert main(shlex.split(command)) == 0


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", TEXTS[page])
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        linked = (page.parent / file).resolve() if file else page
        assert linked.exists()
        assert not heading or heading in anchors(linked)


def shell_blocks(text):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    return [code for language, code in blocks if language in ("", "sh", "powershell")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_need_nothing_that_powershell_5_lacks(page):
    assert not re.findall(r"(?m)^.*(?:&&|\\$).*", "".join(shell_blocks(TEXTS[page])))


@pytest.mark.parametrize("script", [".ci/run", ".github/workflows/tests.yml"])
def test_ci_calls_the_test_commands_of_the_readme(script):
    first, _, tests, *_ = shell_blocks(TEXTS[ROOT / "README.md"])
    lines = [line.strip() for line in (ROOT / script).read_text(encoding="utf-8").splitlines()]
    assert "\n".join([*first.splitlines()[:2], *tests.splitlines()]) in "\n".join(lines)
