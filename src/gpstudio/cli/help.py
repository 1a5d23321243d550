"""`--help`, from the options models and the catalogues."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.options import catalogue_key, choices, flag, is_list, is_switch

_NAME_WIDTH = 26


def show_overview(commands: Mapping[str, Command], terminal: Terminal) -> None:
    say = terminal.text
    terminal.write(say("cli.about"))
    _section(terminal, say("cli.heading.usage"), "gpstudio COMMAND ...")
    summaries = [(name, say(f"{command.words}.summary")) for name, command in commands.items()]
    _section(terminal, say("cli.heading.commands"), summaries)
    flags = [("--help", "cli.help"), ("--lang zh|en", "cli.lang"), ("--version", "cli.version")]
    _section(terminal, say("cli.heading.options"), [(name, say(key)) for name, key in flags])
    _section(terminal, say("cli.heading.example"), say(f"{commands['run'].words}.example"))


def show_command(name: str, command: Command, terminal: Terminal) -> None:
    say, fields = terminal.text, command.options.model_fields
    terminal.write(say(f"{command.words}.summary"))
    required = [f"{flag(n)} {n.upper()}" for n, field in fields.items() if field.is_required()]
    usage = ["gpstudio", name, *map(str.upper, command.positionals), *required, "[OPTIONS]"]
    _section(terminal, say("cli.heading.usage"), " ".join(usage))
    _section(terminal, say("cli.heading.example"), say(f"{command.words}.example"))
    arguments = [(p.upper(), say(f"{command.words}.argument.{p}")) for p in command.positionals]
    _section(
        terminal, say("cli.heading.arguments"), [*arguments, ("--config FILE", say("cli.config"))]
    )
    for stage, names in command.options.stages().items():
        rows = [(_spelling(n, fields[n]), _explanation(command, n, terminal)) for n in names]
        _section(terminal, say(catalogue_key(command.words, f"stage.{stage}")), rows)


def _spelling(name: str, field: FieldInfo) -> str:
    if is_switch(field.annotation):
        return flag(name) if field.default is False else f"{flag(name)}, {flag(f'no_{name}')}"
    return f"{flag(name)} X{' ...' if is_list(field.annotation) else ''}"


def _explanation(command: Command, name: str, terminal: Terminal) -> str:
    field = command.options.model_fields[name]
    parts = [terminal.text(catalogue_key(command.words, f"help.{name}"))]
    if listed := choices(field.annotation):
        parts.append(f"[{' | '.join(listed)}]")
    default: Any = None if field.is_required() or is_switch(field.annotation) else field.default
    if default not in (None, ()):
        parts.append(terminal.text("cli.default", value=default))
    return " ".join(parts)


def _section(terminal: Terminal, title: str, body: str | Iterable[tuple[str, str]]) -> None:
    terminal.write(f"\n{title}", style="bold")
    if isinstance(body, str):
        terminal.write(f"  {body}")
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", width=_NAME_WIDTH)
    table.add_column(overflow="fold")
    for name, explanation in body:
        table.add_row(Text(name), Text(explanation))
    terminal.console.print(Padding.indent(table, 2))
