import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from gpstudio import __version__, load_model
from gpstudio.cli import COMMANDS, main, run
from gpstudio.cli.arguments import parse
from gpstudio.study.regression import RegressionTask

FEW_FITS = "--kernel=matern --cv-folds=2 --curve-points=2 --jobs=1 --dpi=50 --quick".split()  # noqa: SIM905
CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.fixture(autouse=True)
def workplace(clean_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "en_GB.UTF-8")
    clean_table(40).rename(columns={"y": "strength"}).to_csv("data.csv", index=False)
    clean_table(6).to_csv("tiny.csv", index=False)
    Path("broken.toml").write_text("kernel = ")


def script_exit(path, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    with pytest.raises(SystemExit) as caught:
        runpy.run_path(str(path), run_name="__main__")
    return caught.value.code


@pytest.mark.parametrize("classes", [0, 2])
def test_a_moved_folder_still_predicts_and_repeats(clean_table, classes, capsys, monkeypatch):
    frame = clean_table(40, classes=classes)
    frame.to_csv("data.csv", index=False)
    assert main(["run", "data.csv", "--target", "y", *FEW_FITS]) == 0
    (folder,) = Path("results").iterdir()
    shown = capsys.readouterr().out
    assert shown.index("Inputs (3): a, b, c") < shown.index("Accuracy") < shown.index(str(folder))
    moved = Path(shutil.move(folder, "别处 moved")).resolve()
    Path("data.csv").unlink()

    frame[["c", "b", "a"]].assign(extra="x").to_csv("new.csv", index=False)
    template = moved / "predict_template.py"
    assert script_exit(template, "new.csv", "--out", "p.csv", monkeypatch=monkeypatch) == 0
    expected = load_model(moved / "gaussian_process_model.pkl").predict(frame).tolist()
    assert pd.read_csv("p.csv")["y（预测）"].tolist() == pytest.approx(expected)

    (repro,) = moved.glob("repro_template_*.py")
    assert script_exit(repro, monkeypatch=monkeypatch) == 0
    assert json.loads((moved / "results.json").read_bytes())["rows"]["test"] == 8


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("run absent.csv --target y", 1, "absent.csv"),
        ("run data.csv --target strenght", 1, "Did you mean “strength”"),
        ("run tiny.csv --target y", 1, "at least 10"),
        ("run data.csv --target strength --out data.csv/results", 1, "data.csv"),
        ("run data.csv", 2, "--target is required"),
        ("run --target y", 2, "FILE is missing"),
        ("run data.csv --target", 2, "--target needs a value"),
        ("run data.csv more.csv --target y", 2, "“more.csv” was not expected"),
        ("run data.csv --target y --cv-folds 1", 2, "at least 2"),
        ("run data.csv --target y --kernal rbf", 2, "Did you mean --kernel"),
        ("run data.csv --target y --random-state 1", 2, "Did you mean --seed"),
        ("run data.csv --target y --quick=yes", 2, "takes no value"),
        ("run data.csv --config broken.toml", 2, "not valid"),
        ("run data.csv --config absent.toml", 2, "cannot be opened"),
        ("predict data.csv data.csv", 1, "data.csv"),
        ("predict model.pkl data.csv --out p.doc", 1, ".xlsx or .csv"),
        ("predcit", 2, "Did you mean “predict”"),
    ],
)
def test_bad_input_gets_one_line_before_any_fit(line, code, words, capsys, monkeypatch):
    monkeypatch.setattr(RegressionTask, "fit", lambda task: pytest.fail("fitted first"))
    assert main(line.split()) == code
    (error,) = capsys.readouterr().err.splitlines()
    assert words in error
    assert main([*line.split(), "--lang", "zh"]) == code
    assert capsys.readouterr().err.startswith("错误：")
    assert not Path("results").exists()


def test_ctrl_c_while_writing_leaves_nothing(capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gpstudio.report.folder.save_chart", interrupt)
    assert main(["run", "data.csv", "--target", "strength", *FEW_FITS]) == 130
    assert "Stopped" in capsys.readouterr().out
    assert not list(Path().glob("results/*"))


def test_flags_become_options():
    line = "--no-ard --missing -200 --missing -1 --kernel=rbf --no-priors --target y z data.csv"
    (file,), options = parse(run.COMMAND, line.split())
    assert (file.name, options.target, options.missing) == ("data.csv", ("y", "z"), ("-200", "-1"))
    assert (options.ard, options.priors, options.kernel) == (False, False, "rbf")


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_follows_the_system_unless_told(command, capsys, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert main([*command, "--help"]) == 0
    assert "用法" in capsys.readouterr().out
    assert main(["--lang", "en", *command, "--help"]) == 0
    assert not CHINESE.search(capsys.readouterr().out)


def test_help_imports_no_numerics_and_survives_a_western_code_page():
    command = [sys.executable, "-X", "importtime", "-m", "gpstudio", "--help", "--lang", "zh"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", check=True
    )
    assert "用法" in done.stdout
    assert not re.search(r"\b(numpy|scipy|pandas)\b", done.stderr)


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"gpstudio {__version__}\n"


def test_inspect_shows_the_layout_and_keeps_users_text_as_text(capsys):
    rows = "".join(f"{n},5;\x1b[2J{n % 2}\n" for n in range(12))
    Path("odd.csv").write_text(f"A title\n\n[bold]x;:smile:\n{rows}")
    assert main(["inspect", "odd.csv", "--encoding", "utf-8"]) == 0
    shown = capsys.readouterr().out
    for words in ("12 rows, 2 columns", "Header: row 3", "“;”", "[bold]x", ":smile:", "0.5, 1.5"):
        assert words in shown
    assert "\x1b" not in shown


def test_inspect_names_a_missing_value_code_once(clean_table, capsys):
    frame = clean_table(40)
    frame.loc[[3, 9], ["a", "b", "c"]] = -200
    frame.to_csv("data.csv", index=False)
    assert main(["inspect", "data.csv"]) == 0
    shown = capsys.readouterr().out
    assert shown.count("--missing -200") == 1
    assert "b, c." in shown


def test_flags_may_be_spelt_as_in_python():
    line = "data.csv --target y --test_size 0.3 --leave_one_out --kernel Matérn --scaling min-max"
    _, options = parse(run.COMMAND, line.split())
    assert (options.test_size, options.leave_one_out) == (0.3, True)
    assert (options.kernel, options.scaling) == ("matern", "minmax")
