"""`gpstudio web`: the whole product as a page on this computer."""

import errno
import socket
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Annotated

from pydantic import Field

from gpstudio.atomic_write import check_writable
from gpstudio.cli.arguments import Command
from gpstudio.cli.terminal import Terminal
from gpstudio.errors import GPStudioError
from gpstudio.locales import Language, message
from gpstudio.options import OUTPUT, Options, Stage

PAGE = Stage("page")
_USUAL_PORT = 8642


class WebOptions(Options):
    port: Annotated[int | None, PAGE, Field(ge=0, le=65535)] = None
    browser: Annotated[bool, PAGE] = True
    out: Annotated[Path, OUTPUT] = Path("results")
    lang: Annotated[Language, OUTPUT] = "zh"


def web(options: WebOptions, terminal: Terminal) -> None:
    if find_spec("nicegui") is None:
        raise GPStudioError("web.command.missing")
    check_writable(options.out)
    with _listen(options.port) as listener:
        address = "http://{}:{}/".format(*listener.getsockname())
        terminal.say(message("web.command.address", address=address), "green")
        terminal.say(message("web.command.folder", path=options.out.resolve()))
        if options.browser:
            # The browser starts while the server loads; its request waits in the socket's queue.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        from gpstudio.web.server import serve

        serve(listener, options.out.resolve(), terminal.language)


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        key = "port-taken" if error.errno == errno.EADDRINUSE else "port-refused"
        raise GPStudioError(f"web.command.{key}", port=port) from None
    # Or each small what-if answer may be held back for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


COMMAND = Command("web.command", (), WebOptions, web)
