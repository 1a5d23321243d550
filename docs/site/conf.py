"""The manual as a site: `sphinx-build -W -c docs/site . build/site`.

Its source is the repository itself, so that a link means the same in both places. The READMEs'
tables of pages are its navigation.
"""

import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path

from sphinx.errors import ExtensionError

from gpstudio import __version__

ROOT = Path(__file__).resolve().parents[2]

project, release = "gpstudio", __version__
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = ["docs/site"]
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
myst_heading_anchors = 3
smartquotes = False  # it would make a dash of the two hyphens of a flag
highlight_language = "none"

default_role = "literal"  # docstrings put code between single backticks
templates_path = [str(ROOT / "docs" / "site" / "templates")]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": str(ROOT / "examples" / "gallery"),
    "gallery_dirs": "docs/gallery",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "notebook_extensions": set(),
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
    "image_srcset": ["2x"],
}

html_theme = "furo"
html_title = f"gpstudio {release}"
html_extra_path = ["index.html"]
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False


def listed(readme, folder):
    """The pages of this folder in a README's table, as entries of a table of contents."""
    links = re.findall(rf"(?m)^\| \[(.+?)\]\(/?({folder}/[^)]+)\) \|", readme)
    return [f"{title} <{page}>" for title, page in links]


def contents(caption, entries):
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```"])


def complete_page(app, name, source):
    # In the repository the gallery is its scripts, and here it is their pages.
    page = re.sub(r"\]\([./]*examples/gallery\)", "](/docs/gallery/index.rst)", source[0])
    if name == root_doc:
        chinese = (ROOT / "README.zh-CN.md").read_text(encoding="utf-8")
        page += contents("Manual", [*listed(page, "docs"), "CHANGELOG"])
        page += contents("中文", ["简介 <README.zh-CN>", *listed(chinese, "docs/zh")])
    source[0] = page


def list_fields(app, kind, name, documented, options, lines):
    """A result's fields are explained by the comments beside them."""
    if kind != "class" or not is_dataclass(documented) or "----" in documented.__doc__:
        return
    lines += ["", "Attributes", "----------"]
    for base in filter(is_dataclass, reversed(documented.__mro__)):
        declared = r"(?m)^    ([a-z]\w*): (.+?)(?: = .+?)?(?:  # (.+))?$"
        for field, annotation, comment in re.findall(declared, inspect.getsource(base)):
            lines += [f"{field} : {annotation}", f"    {comment}"]


def mark_language(app, name, template, context, tree):
    if name.startswith("docs/zh/") or name.endswith("zh-CN"):
        context["language"] = "zh-CN"  # or a browser may choose Japanese forms of the characters


def refuse_other_hosts(app, error):
    loading = re.compile(r"""(?:\bsrc=|<link[^>]*href=|url\(|@import )["']?(?:https?:)?//""")
    for path in (path for kind in ("html", "css") for path in app.outdir.rglob(f"*.{kind}")):
        if loading.search(path.read_text(encoding="utf-8")):
            raise ExtensionError(f"{path} loads something from another host")


def setup(app):
    app.connect("source-read", complete_page)
    app.connect("autodoc-process-docstring", list_fields, priority=400)  # before numpydoc
    app.connect("html-page-context", mark_language)
    app.connect("build-finished", refuse_other_hosts)
