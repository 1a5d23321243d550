"""The `gpstudio` command.

Each command is the module of its name in this package, which holds a `COMMAND`. Those modules
import their work only when it runs, so that `--help` answers at once.
"""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from gpstudio import __version__
from gpstudio.cli.arguments import Command, asked_language, parse, unknown_command
from gpstudio.cli.help import show_command, show_overview
from gpstudio.cli.terminal import Terminal, system_language
from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.options import Options

COMMANDS = ("run", "render", "evaluate", "predict", "design", "suggest", "inspect", "web")
_WORKERS_LOAD = {
    "run": ("gpstudio.study.run", "gpstudio.report.folder"),
    "render": ("gpstudio.report.folder",),
    "evaluate": ("gpstudio.report.evaluation",),
}

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    terminal = Terminal(asked_language(words) or system_language())
    code = MISUSED
    try:
        if "--version" in words:
            terminal.write(f"gpstudio {__version__}")
        elif (name := _command_name(words)) is None:
            show_overview({name: _load(name) for name in COMMANDS}, terminal)
        elif {"-h", "--help"} & set(words) or (words == [name] and _load(name).positionals):
            show_command(name, _load(name), terminal)
            return MISUSED if words == [name] else 0
        else:
            words.remove(name)
            command = _load(name)
            positionals, options = parse(command, words)
            if "lang" in options.model_fields_set:
                terminal.language = dict(options)["lang"]
            code = FAILED
            with _own_process(name, options) if argv is None else nullcontext():
                command.action(*positionals, options, terminal)
    except GPStudioError as error:
        terminal.fail(error.message)
        return code
    except MemoryError:
        terminal.fail(message("cli.out-of-memory"))
        return FAILED
    except KeyboardInterrupt:
        terminal.say(message("cli.interrupted"))
        return INTERRUPTED
    return 0


@contextmanager
def _own_process(name: str, options: Options) -> Iterator[None]:
    """Tune the process for the command. Its workers load their modules while it loads its own."""
    from gpstudio.processes import collect_less, process_count, processes

    collect_less()
    modules = _WORKERS_LOAD.get(name, ())
    with processes(process_count(options) if modules else 1, modules):
        yield
    gc.freeze()  # Python would scan every object several times more as it exits


def _load(name: str) -> Command:
    command: Command = import_module(f"{__name__}.{name}").COMMAND
    return command


def _command_name(words: list[str]) -> str | None:
    """The first word that is neither a flag nor a language."""
    for before, word in zip(["", *words], words, strict=False):
        if not word.startswith("-") and before != "--lang":
            if word not in COMMANDS:
                raise unknown_command(word, COMMANDS)
            return word
    return None
