"""What a page is built with: its language, the server's state and the common layout."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nicegui import app, ui

from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.locales import Language, Message, catalogue, text
from gpstudio.options import StudyOptions, catalogue_key
from gpstudio.web.job_messages import JobRequest
from gpstudio.web.jobs import Job
from gpstudio.web.store import Store
from gpstudio.web.widgets import box, label, link

ASSETS = Path(__file__).parent / "assets"

_FLAG = re.compile(r"(?<![-“A-Za-z0-9])--(no-)?([a-z]+(?:-[a-z]+)*)")
_FIELDS = {*StudyOptions.model_fields, *SuggestOptions.model_fields, "level"}


@dataclass(frozen=True)
class PageContext:
    language: Language
    path: str  # after the language
    store: Store
    jobs: dict[str, Job]

    def text(self, key: str, /, **values: object) -> str:
        return text(self.language, f"web.{key}", **values)

    def render(self, sentence: Message | str) -> str:
        """A message, with the name of the form's field wherever it names a flag."""

        def field(flag: re.Match[str]) -> str:
            if (name := flag[2].replace("-", "_")) not in _FIELDS:
                return flag[0]
            return self.text("form.off" if flag[1] else "form.field", label=self.label(name))

        worded = sentence if isinstance(sentence, str) else sentence.render(self.language)
        return _FLAG.sub(field, worded)

    def label(self, name: str) -> str:
        return self.option_text("experiments.command", f"label.{name}")

    def option_text(self, words: str, entry: str) -> str:
        """An option's label or help: the page's own wording if it has one, else the command's."""
        own = f"form.{entry}" in catalogue(self.language, "web")
        return text(self.language, f"web.form.{entry}" if own else catalogue_key(words, entry))

    def url(self, path: str) -> str:
        return f"/{self.language}{path}"

    def start(self, request: JobRequest) -> None:
        job = Job(request, self.store, back=self.path)
        self.jobs[job.key] = job
        ui.navigate.to(self.url(f"/job/{job.key}"))

    def open_table(self, file: Path, **values: Any) -> None:
        app.storage.tab[file.parent.name] = values
        ui.navigate.to(self.url(f"/table/{file.parent.name}"))

    @staticmethod
    def tab_storage(key: str) -> dict[str, Any]:
        """Settings that this browser tab keeps through a reload and a change of language."""
        app.storage.tab.setdefault(key, {})
        values: dict[str, Any] = app.storage.tab[key]
        return values

    @contextmanager
    def layout(self) -> Iterator[None]:
        ui.add_css(ASSETS / "page.css")
        ui.colors(primary="#0b5c8e", negative="#b42318")
        ui.on_exception(
            lambda error: ui.notify(self.text("frame.fault", detail=repr(error)), type="negative")
        )
        other: Language = "en" if self.language == "zh" else "zh"
        with box("bar", "header"):
            with link("", self.url(""), "brand"):
                ui.html((ASSETS / "icon.svg").read_text(encoding="utf-8"), sanitize=False)
                label("gpstudio")
            label(self.text("frame.private"), "private")
            link(self.text("frame.home"), self.url(""), "quiet", "home")
            link(text(other, "web.frame.language"), f"/{other}{self.path}", "quiet", "translate")
        with box("page"):
            yield

    def not_found(self, kind: str) -> None:
        with box("card narrow"):
            label(self.text(f"missing.{kind}"), tag="p")
            link(self.text("frame.home"), self.url(""), "button")
