"""The report as one HTML page that needs no other file."""

import base64
from functools import cache
from pathlib import Path

import jinja2

from gpstudio.report import formatting
from gpstudio.report.assets import ASSETS
from gpstudio.report.document import Document, caption_tail, text_columns
from gpstudio.report.mathml import mathml


def write_html(path: Path, document: Document, pictures: Path) -> None:
    """`pictures` is the folder that holds each chart's PNG."""

    def picture(name: str) -> str:
        return base64.b64encode((pictures / f"{name}.png").read_bytes()).decode("ascii")

    page = _template().render(document=document, say=document.say, picture=picture)
    path.write_text(page, encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        printable=formatting.printable, kind=lambda item: type(item).__name__
    )
    environment.globals.update(
        caption_tail=caption_tail, mathml=mathml, text_columns=text_columns, zip=zip
    )
    return environment.get_template("report.html")
