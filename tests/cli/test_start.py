import subprocess
import sys

import pytest

# Presses Ctrl-C as a module starts to load. An extension module turns that into an ImportError.
PROGRAM = """
import runpy, signal, sys

module, disguised = sys.argv.pop(1), sys.argv.pop(1) == "True"
signal.signal(signal.SIGINT, signal.default_int_handler)

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("initialization failed") if disguised else error

sys.meta_path.insert(0, Finder())
runpy.run_module("gpstudio", run_name="__main__")
"""


@pytest.mark.parametrize(("module", "disguised"), [("rich", False), ("numpy", True)])
def test_ctrl_c_during_start_up_gives_no_traceback(module, disguised):
    words = [module, str(disguised), "run", "data.csv", "--target", "y"]
    done = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, check=False)
    assert done.returncode == 130
    assert b"Traceback" not in done.stderr
