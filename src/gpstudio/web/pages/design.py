"""The first experiments of a campaign, which need no table."""

from nicegui import ui

from gpstudio.web.checks import Checker
from gpstudio.web.commands import COMMANDS
from gpstudio.web.page_context import PageContext
from gpstudio.web.pages.settings import SettingsPanel
from gpstudio.web.widgets import box, label


async def show(context: PageContext, _: str) -> None:
    context.command = COMMANDS["design"]
    ui.page_title(f"{context.text('home.design')} · gpstudio")
    panel = SettingsPanel(context, Checker(None, None, context.language), context.state)
    with box("card narrow stack side"):
        label(context.text("home.design"), tag="h1")
        panel.draw("design")
    await panel.update()
