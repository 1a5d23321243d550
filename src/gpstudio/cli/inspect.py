"""`gpstudio inspect`: how a file is read."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import rich.box
import rich.table

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal, harmless
from gpstudio.locales import Message, message
from gpstudio.options import InspectOptions

if TYPE_CHECKING:
    from gpstudio.tables import Table

_EXAMPLES, _EXAMPLE_LENGTH = 3, 20


def inspect(file: Path, options: InspectOptions, terminal: Terminal) -> None:
    from gpstudio.tables import choose_inputs, read_table
    from gpstudio.tables.names import split_names

    target, categorical = options.target, options.categorical
    table = read_table(
        file, **options.for_reader(), target=target, categorical=categorical, strict=False
    )
    rows, columns = table.frame.shape
    terminal.say(message("cli.inspect.size", name=file.name, rows=rows, columns=columns), "bold")
    for fact in _layout(table):
        terminal.say(fact)
    terminal.console.print(_columns(table, terminal))
    _list(terminal, "changes", table.notes or [message("cli.inspect.unchanged")])
    _list(terminal, "problems", _gathered(table.problems))
    if target:
        targets, labelled = (split_names(table.frame, names) for names in (target, categorical))
        inputs = choose_inputs(table, targets, categorical=labelled)
        chosen = message("cli.inspect.chosen", columns=inputs.names)
        _list(terminal, "inputs", [chosen, *(entry.message for entry in inputs.left_out)])


def _gathered(problems: Mapping[str, Message]) -> Iterator[Message]:
    """One sentence for each question, however many columns it concerns."""
    alike: dict[str, list[str]] = {}
    for name, problem in problems.items():
        alike.setdefault(problem.values.get("code") or str(problem), []).append(name)
    for first, *others in alike.values():
        said = problems[first]
        shared = others and "code" in said.values
        yield message("cli.inspect.also", problem=said, columns=others) if shared else said


def _layout(table: "Table") -> list[Message]:
    facts = []
    if table.sheet is not None:
        facts.append(message("cli.inspect.sheet", sheet=table.sheet, sheets=table.sheets))
    key = "cli.inspect.header" if table.header_row else "cli.inspect.no-header"
    facts.append(message(key, row=table.header_row))
    if table.encoding is not None:
        sep = {"\t": "tab", " ": "space"}.get(table.sep or "", table.sep)
        facts.append(
            message("cli.inspect.text", encoding=table.encoding, sep=sep, decimal=table.decimal)
        )
    if table.encodings:
        choices = [
            message("tables.encodings.choice", encoding=encoding, word=word)
            for encoding, word in table.encodings.items()
        ]
        facts.append(message("tables.encodings.all", choices=choices))
    return facts


def _columns(table: "Table", terminal: Terminal) -> rich.table.Table:
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    for title in ("column", "kind", "blanks", "distinct", "examples"):
        counts = title in ("blanks", "distinct")
        heading = terminal.text(f"cli.inspect.{title}")
        shown.add_column(heading, justify="right" if counts else "left", overflow="fold")
    for column in table.columns:
        first = table.frame[column.name].dropna().head(1000).drop_duplicates().head(_EXAMPLES)
        cells = first.map("{:.10g}".format) if column.kind == "number" else first.astype(str)
        shown.add_row(
            harmless(column.name),
            terminal.text(f"tables.kind.{column.kind}"),
            str(column.blanks),
            str(column.distinct),
            harmless(", ".join(cell[:_EXAMPLE_LENGTH] for cell in cells)),
        )
    return shown


def _list(terminal: Terminal, title: str, sentences: Iterable[Message]) -> None:
    for position, sentence in enumerate(sentences):
        if position == 0:
            terminal.say(message(f"cli.inspect.{title}"), "bold")
        terminal.write(f"  - {sentence.render(terminal.language)}")


COMMAND = Command("cli.inspect", ("file",), InspectOptions, inspect)
