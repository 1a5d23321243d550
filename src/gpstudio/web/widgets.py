"""Widgets that the pages share.

Users' text enters a page only as an element's text or as a value in `props[...]`. The one table
that is written as HTML escapes every cell.
"""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from gpstudio.report.page_data import TextTable

FIELD = "outlined dense"
_TYPING_MILLISECONDS = 400


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def label(text: str = "", classes: str = "", tag: str = "div") -> TextElement:
    return TextElement(tag=tag, text=text).classes(classes)


def link(text: str, href: str, classes: str = "", icon: str | None = None) -> ui.element:
    with box(classes, "a") as anchor:
        anchor.props["href"] = href
        if icon:
            ui.icon(icon)
        if text:
            label(text, tag="span")
    return anchor


def button(
    text: str, on_click: Callable[[], object], icon: str | None = None, main: bool = False
) -> ui.button:
    look = "unelevated" if main else "outline"
    return ui.button(text, on_click=on_click, icon=icon).props(f"{look} no-caps")


def select(
    offered: dict[Any, str],
    title: str,
    value: Any,
    several: bool = False,
    optional: bool = False,
    open_ended: bool = False,
) -> ui.select:
    """A value that is not on offer is not shown. An `open_ended` select also takes typed ones."""
    shown = [each for each in (value or () if several else [value]) if each in offered]
    return ui.select(
        offered,
        label=title,
        value=shown if several else next(iter(shown), None),
        multiple=several,
        clearable=optional and not several,
        with_input=len(offered) > 20,
        new_value_mode="add-unique" if open_ended else None,
    ).props(FIELD + " options-dense" + " use-chips" * several)


def typed(control: ui.input) -> ui.input:
    """A text field that reports once the typing pauses."""
    return control.props(f"{FIELD} debounce={_TYPING_MILLISECONDS} spellcheck=false")


def reveal(element: ui.element) -> None:
    """Open the fold that holds an element, and scroll to it."""
    for ancestor in element.ancestors():
        if isinstance(ancestor, ui.expansion):
            ancestor.open()
    scroll = f"getHtmlElement({element.id})?.scrollIntoView({{block: 'nearest'}})"
    element.client.run_javascript(f"setTimeout(() => {scroll}, 400)")  # once the fold is open


def alert() -> TextElement:
    """An error message, hidden while it is empty."""
    return label(classes="notice fault").props("role=alert")


def bullet_list(lines: Iterable[str], classes: str = "") -> None:
    with box(f"sentences {classes}", "ul"):
        for line in lines:
            label(line, tag="li")


def table_body(table: TextTable, classes: Iterable[str]) -> None:
    """The rows as one HTML element, as thousands of cell elements take seconds to build."""
    openings = [f'<td class="{each}">' for each in classes]
    rows = ("".join(map(str.__add__, openings, map(escape, row))) for row in table.rows)
    ui.html("".join(f"<tr>{row}</tr>" for row in rows), sanitize=False, tag="tbody")


def text_table(table: TextTable) -> None:
    with box("card", "figure"):
        label(table.caption, tag="figcaption")
        with box("scroll").props("tabindex=0"), box(tag="table"):
            with box(tag="thead"), box(tag="tr"):
                for header, align in zip(table.headers, table.aligns, strict=False):
                    label(header, align, "th")
            table_body(table, table.aligns)
        label(table.note, "note")
