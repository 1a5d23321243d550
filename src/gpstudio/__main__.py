"""The start of the `gpstudio` command, which imports nothing before it can catch Ctrl-C."""

import signal
import sys

INTERRUPTED = 130


def main() -> int:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from gpstudio import cli

        return cli.main()
    except BaseException:
        # An extension module that is interrupted as it loads raises ImportError, or another.
        if not interrupted:
            raise
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
