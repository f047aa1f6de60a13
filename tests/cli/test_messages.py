import inspect
import logging
import warnings

import pytest
import typer

import ccsbench
from ccsbench.cli.common import CommandLineApp
from ccsbench.cli.main import app
from ccsbench.cli.messages import FlagFormatter
from ccsbench.errors import CCSBenchWarning, InvalidArgumentError

COMMANDS = typer.main.get_command(app).commands
# `resume` and `workers` apply to functions, which the command line cannot be given.
PYTHON_ONLY_KEYWORDS = {"conformers": ["limit"], "benchmark": ["resume", "workers"]}


@pytest.mark.parametrize(
    ("command", "keywords", "expected"),
    [
        ("evaluate", "column=NAME", "--column NAME"),
        ("evaluate", "column='CCS (Å²)'", "--column 'CCS (Å²)'"),
        ("evaluate", "own_labels=True", "--own-labels"),
        ("evaluate", "split='cv_0', fold='train'", "--split cv_0 --fold train"),
        ("evaluate", "edition=core-r1", "--edition core-r1"),
        ("build", "raw_dir=...", "--raw-dir"),
        ("build", "raw_dir=/data/raw", "--raw-dir /data/raw"),
        ("build", "verify=False", "--no-verify"),
        ("build", "columns={'ccs': HEADER}", "--map ccs=HEADER"),
        ("train", "settings={'checkpoint': FILE, 'epochs': 2}", "--set checkpoint=FILE --set epochs=2"),
        ("predict", "adducts=['M+H', 'M+Na']", "--adduct M+H --adduct M+Na"),
        ("export", "format='grace'", "--format grace"),
        ("annotate", "ppm=-1.0", "--ppm -1.0"),
    ],
)
def test_format_message_rewrites_keywords(command, keywords, expected):
    formatter = FlagFormatter(COMMANDS[command].params)
    assert formatter.format_message(f"Pass `{keywords}`.") == f"Pass {expected}."


@pytest.mark.parametrize(
    "text", ["`verify=False`", "`own_labels=False`", "`split=None`", "`split`", "`build(edition='core')`"]
)
def test_format_message_preserves_text_without_flag(text):
    assert FlagFormatter(COMMANDS["evaluate"].params).format_message(text) == text


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() & set(ccsbench.__all__) - {"leaderboard"}))
def test_format_message_covers_every_option(command):
    formatter = FlagFormatter(COMMANDS[command].params)
    parameters = inspect.signature(getattr(ccsbench, command)).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
    names_without_flag = [name for name in names if "--" not in formatter.format_message(f"`{name}=X`")]
    assert names_without_flag == PYTHON_ONLY_KEYWORDS.get(command, [])


@pytest.mark.filterwarnings("always")
def test_run_rewrites_errors_warnings_and_logs(monkeypatch, capsys):
    logger = logging.getLogger("ccsbench.example")
    example_app = CommandLineApp("An example.")

    @example_app.command()
    def raise_error(replace: bool = False):
        logger.info("Log `replace=True`.")
        warnings.warn("Warn `replace=True`.", CCSBenchWarning, stacklevel=1)
        raise InvalidArgumentError("Pass `replace=True`.")

    monkeypatch.setattr("sys.argv", ["example"])
    with pytest.raises(SystemExit, match="2"):
        example_app.run()
    logger.info("Afterwards `replace=True`.")
    assert capsys.readouterr().err.splitlines() == [
        "Log --replace.",
        "Warn --replace.",
        "Error: Pass --replace.",
        "Afterwards `replace=True`.",
    ]
