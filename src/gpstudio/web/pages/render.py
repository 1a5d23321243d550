"""The panel that draws a finished study again, in another language or style."""

from gpstudio.web.checks import Checker
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.settings import SettingsPanel
from gpstudio.web.store import Result
from gpstudio.web.widgets import box, label, link


async def show(context: PageContext, result: Result, templates: list[str]) -> None:
    """`templates` are the addresses of the folder's tables of names."""
    checker = Checker(None, result, context.language)
    panel = SettingsPanel(context, checker, context.state.setdefault("render", {}))
    with box("split"):
        with box("card stack side"):
            panel.draw("render")
        for address in templates[:1]:
            with box("card stack"):
                label(context.text("result.about.names"))
                link(context.text("result.names"), address, "button", "download").props("download")
    await panel.update()
