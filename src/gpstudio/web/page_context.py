"""What a page is built with: its language, its saved state and the common layout."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nicegui import ui

from gpstudio.locales import Language, Message, text
from gpstudio.web.advice import reword
from gpstudio.web.commands import Command, Values
from gpstudio.web.job_messages import JobRequest
from gpstudio.web.jobs import Job
from gpstudio.web.store import Store
from gpstudio.web.widgets import box, label, link

ASSETS = Path(__file__).parent / "assets"


class PageContext:
    """One load of one page.

    Whatever the user enters is in `state`, which is saved under a key in the page's address. Each
    load copies it under a new key. So it survives a reload, a new tab, a change of language and a
    restart; two tabs never change each other's; and a job's stays as it was run.
    """

    def __init__(
        self, language: Language, path: str, state_key: str, store: Store, jobs: dict[str, Job]
    ) -> None:
        self.language, self.store, self.jobs = language, store, jobs
        self.command: Command | None = None  # whose fields a message may name
        self.state: Values = store.load_state(state_key)
        self._key = _new_key()
        self._address = f"{path}?state={self._key}"  # after the language
        self._client, self._saved = ui.context.client, False
        if self.state:
            self.save_state()

    def save_state(self) -> None:
        self.store.save_state(self._key, self.state)
        if not self._saved:
            self._saved = True
            address = json.dumps(self.url(self._address))
            self._client.run_javascript(f"history.replaceState(history.state, '', {address})")

    def text(self, key: str, /, **values: object) -> str:
        return text(self.language, f"web.{key}", **values)

    def render(self, sentence: Message | str) -> str:
        return reword(sentence, self.language, self.command)

    def url(self, path: str) -> str:
        return f"/{self.language}{path}"

    def start(self, request: JobRequest, back: str | None = None) -> None:
        job = Job(request, self.store, back or self._address)
        self.jobs[job.key] = job
        self._client.open(self.url(f"/job/{job.key}"))

    def address(self, path: str, state: Values) -> str:
        """The address of a page that starts in this state."""
        self.store.save_state(key := _new_key(), state)
        return f"{path}?state={key}"

    def open(self, path: str, state: Values) -> None:
        self._client.open(self.url(self.address(path, state)))

    def open_table(self, file: Path, /, **values: object) -> None:
        self.open(f"/table/{file.parent.name}", values)

    @contextmanager
    def layout(self) -> Iterator[None]:
        ui.add_css(ASSETS / "page.css")
        ui.add_head_html(f"<script>{(ASSETS / 'drops.js').read_text(encoding='utf-8')}</script>")
        ui.colors(primary="#0b5c8e", negative="#b42318")
        ui.on_exception(
            lambda error: ui.notify(self.text("frame.fault", detail=repr(error)), type="negative")
        )
        ui.on("stray-drop", lambda: ui.notify(self.text("drop.outside"), timeout=10_000))
        other: Language = "en" if self.language == "zh" else "zh"
        with box("bar", "header"):
            with link("", self.url(""), "brand"):
                ui.html((ASSETS / "icon.svg").read_text(encoding="utf-8"), sanitize=False)
                label("gpstudio")
            label(self.text("frame.private"), "private")
            link(self.text("frame.home"), self.url(""), "quiet", "home")
            name = text(other, "web.frame.language")
            link(name, f"/{other}{self._address}", "quiet", "translate")
        with box("page"):
            yield

    def not_found(self, kind: str) -> None:
        with box("card narrow"):
            label(self.text(f"missing.{kind}"), tag="p")
            link(self.text("frame.home"), self.url(""), "button")


def _new_key() -> str:
    return secrets.token_hex(6)
