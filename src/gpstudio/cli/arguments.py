"""From the words of a command line to an options model. pydantic checks every value."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gpstudio.errors import GPStudioError
from gpstudio.locales import Language
from gpstudio.options import Options, flag, is_list, is_switch, unknown_option


@dataclass(frozen=True)
class Command:
    """`words` is the catalogue prefix of `summary`, `example` and `argument.<positional>`.

    Under it, `help.<field>` and `stage.<stage>` add to or replace those of options.toml.
    """

    words: str
    positionals: tuple[str, ...]  # paths
    options: type[Options]
    action: Callable[..., None]  # called with the positionals, the options and the Terminal


def asked_language(words: Sequence[str]) -> Language | None:
    """Found before parsing, so that a fault in the command line is told in that language."""
    pairs = [*words, *map("{}={}".format, words, words[1:])]
    asked: dict[str, Language] = {"--lang=zh": "zh", "--lang=en": "en"}
    return next((asked[pair] for pair in reversed(pairs) if pair in asked), None)


def unknown_command(word: str, commands: Sequence[str]) -> GPStudioError:
    for nearest in get_close_matches(word, commands, n=1):
        return GPStudioError("cli.unknown-command-near", command=word, nearest=nearest)
    return GPStudioError("cli.unknown-command", command=word, commands=commands)


def parse(command: Command, words: list[str]) -> tuple[list[Path], Options]:
    try:
        namespace, rest = _parser(command.options).parse_known_args(words)
    except argparse.ArgumentError as error:  # only "--switch=value" is left to cause one
        raise GPStudioError("cli.takes-no-value", option=error.argument_name) from None
    values = vars(namespace)
    for name, value in values.items():
        if value in (None, []):
            raise GPStudioError("cli.needs-value", option=flag(name))
    positionals = _positionals(command, rest, values)
    config = values.pop("config", None)
    return positionals, command.options.parse(values, config)


def _parser(options: type[Options]) -> argparse.ArgumentParser:
    """A parser that only gathers words: argparse's own complaints would be in English."""
    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False, argument_default=argparse.SUPPRESS
    )
    # As from Python 3.14, "-5:5" and "-1e3" are values, not flags.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.add_argument("--config", nargs="?")
    for name, field in options.model_fields.items():
        spellings = dict.fromkeys([flag(name), f"--{name}"])  # --test_size, as in Python
        if is_switch(field.annotation):
            parser.add_argument(*spellings, action=argparse.BooleanOptionalAction)
        elif is_list(field.annotation):
            parser.add_argument(*spellings, action="extend", nargs="*")
        else:
            parser.add_argument(*spellings, nargs="?")
    return parser


def _positionals(command: Command, rest: list[str], values: dict[str, Any]) -> list[Path]:
    rest = [word for word in rest if word != "--"]
    for word in rest:
        if word.startswith("-") and not Path(word).exists():
            known = [*command.options.model_fields, "config"]
            raise unknown_option(word.lstrip("-").partition("=")[0].replace("-", "_"), known)
    wanted = len(command.positionals)
    # In "--target y data.csv", the list of targets has swallowed the file.
    for listed in (value for value in values.values() if isinstance(value, list)):
        spare = min(wanted - len(rest), len(listed) - 1)
        if spare > 0 and all(Path(word).suffix for word in listed[-spare:]):
            rest += listed[-spare:]
            del listed[-spare:]
    if len(rest) > wanted:
        raise GPStudioError("cli.extra-argument", word=rest[wanted])
    if len(rest) < wanted:
        raise GPStudioError("cli.missing-argument", name=command.positionals[len(rest)].upper())
    return [Path(word) for word in rest]
