"""Time every command, its Python function and its lower bound.

Requires `core`, `paper`, `full` and `sample`. The first argument is a regular expression that selects cases
by name. The second is the number of runs, of which the fastest is reported.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from timing import CCSBENCH, measure_command, use_local_data

import ccsbench
from ccsbench_baselines.neural.pretraining_data import iter_zinc_smiles

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
ZINC_SIZES = (1, 400, 2_000, 20_000)
WARM_CALL_TEMPLATE = """
import time, ccsbench, ccsbench.leaderboard
for attempt in range({calls}):
    started = time.perf_counter()
    ccsbench.{call}
print(time.perf_counter() - started)
"""
MAX_SECONDS_FOR_WARMUP = 5


class TimingCase(NamedTuple):
    name: str
    command: str
    call: str
    lower_bound: str  # statements that use `lower_bounds.py`


def iter_build_cases() -> Iterator[TimingCase]:
    lower_bound = "build('sample'); train_ridge('sample'); render_figures(4)"
    yield TimingCase("`demo`", "demo --data-dir built", "demo('built')", lower_bound)
    for name in ("core", "full"):
        command, call = f"build --edition {name} --data-dir built", f"build('{name}', data_dir='built')"
        yield TimingCase(f"`build`, `{name}`", command, call, f"build('{name}')")


def iter_structure_cases() -> Iterator[TimingCase]:
    for size in (1, 2_000, 20_000):
        file = f"zinc{size}.csv"
        command, call = f"predict {file} --out out.csv", f"predict_file('{file}', 'out.csv')"
        yield TimingCase(f"`predict`, {size:,}", command, call, f"predict('{file}')")
    command = "predict zinc20000.csv --out out.csv --adduct M+H --workers 1"
    call = "predict_file('zinc20000.csv', 'out.csv', 'M+H', workers=1)"
    yield TimingCase(
        "`predict`, 20,000, one worker and adduct", command, call, "run_minimal_rdkit_calls('zinc20000.csv')"
    )
    for name, command, call in (
        ("name", "captopril", "'captopril'"),
        ("m/z", "--mz 195.0877", "mz=195.0877"),
        ("substructure", "--substructure c1ccsc1", "substructure='c1ccsc1'"),
    ):
        yield TimingCase(
            f"`search` by {name}", f"search {command}", f"search({call})", f"search({name == 'substructure'})"
        )
    for size in (20, 2_000):
        file = f"standards{size}.csv"
        yield TimingCase(
            f"`calibrate`, {size:,}", f"calibrate {file}", f"calibrate('{file}')", f"predict('{file}')"
        )
    for size in (2_000, 20_000):
        command = f"annotate standards2000.csv --candidates zinc{size}.csv --out out.csv"
        call = f"annotate('standards2000.csv', 'zinc{size}.csv')"
        yield TimingCase(f"`annotate`, {size:,}", command, call, call)
    call = "annotate('standards2000.csv')"
    yield TimingCase("`annotate`, measured ions", "annotate standards2000.csv --out out.csv", call, call)
    for size in (400, 20_000):
        file = f"zinc{size}.csv"
        command, call = f"audit {file} --split scaffold", f"audit('{file}', 'scaffold')"
        yield TimingCase(f"`audit`, {size:,}", command, call, f"audit('{file}')")
    for size in (1, 400):
        file = f"zinc{size}.csv"
        call = f"conformers('{file}')"
        yield TimingCase(f"`conformers`, {size:,}", f"conformers {file}", call, f"generate_{call}")


def iter_edition_cases(edition: str) -> Iterator[TimingCase]:
    def create_case(name: str, command: str, call: str, lower_bound: str) -> TimingCase:
        command = f"{command} --split scaffold --edition {edition}"
        return TimingCase(
            f"`{name}`, `{edition}`", command, call.format(f"split='scaffold', {edition=}"), lower_bound
        )

    mass, ridge = f"mass-{edition}", f"ridge-{edition}"
    for model, run in (("mass", mass), ("ridge", ridge)):
        call = f"train('{model}', out='{run}', {{}})"
        yield create_case(f"train {model}", f"train {model} --out {run}", call, f"train_{model}('{edition}')")
    yield create_case("export", "export --out folds", "export(out='folds', {})", f"export('{edition}')")
    file, lower_bound = f"{ridge}/predictions.csv", f"score('{edition}', '{ridge}')"
    yield create_case("evaluate", f"evaluate {file}", f"evaluate('{file}', {{}}).summary", lower_bound)
    command, call = f"evaluate {file} --report out.html", f"evaluate('{file}', report='out.html', {{}})"
    yield create_case("evaluate --report", command, call, f"{lower_bound}; render_figures(4)")
    yield create_case(
        "compare", f"compare {ridge} {mass}", f"compare(['{ridge}', '{mass}'], {{}})", lower_bound
    )
    if edition != "sample":
        command, call = (
            f"submit {ridge} --name Mine --dry-run",
            f"submit('{ridge}', name='Mine', dry_run=True, {{}})",
        )
        yield create_case("submit", command, call, lower_bound)


def iter_leaderboard_cases() -> Iterator[TimingCase]:
    command, call = "benchmark mass --out suite --edition core", "benchmark('mass', edition='core')"
    yield TimingCase("`benchmark mass`", command, call, "train_mass('core'); load_leaderboard(2, 'core')")
    for name, lower_bound in (
        ("check", "load_leaderboard()"),
        ("show", "load_leaderboard(2)"),
        ("site", "load_leaderboard(35)"),
    ):
        yield TimingCase(f"`leaderboard {name}`", f"leaderboard {name}", f"leaderboard.{name}()", lower_bound)


def write_inputs() -> None:
    zinc = list(iter_zinc_smiles())[200_000:]
    for size in ZINC_SIZES:
        pd.DataFrame({"smiles": zinc[:size]}).to_csv(f"zinc{size}.csv", index=False)
    for size in (20, 2_000):
        rows = ccsbench.load("metlin", "test", edition="core")[["smiles", "adduct", "mz", "ccs"]][:size]
        rows.to_csv(f"standards{size}.csv", index=False)


def measure_case(case: TimingCase, env: dict[str, str], repeats: int) -> str:
    usages, lower_bounds = [], []
    for _ in range(repeats):
        shutil.rmtree("cache", ignore_errors=True)
        usages.append(measure_command(*CCSBENCH, *shlex.split(case.command), env=env))
        lower_bounds.append(
            measure_command(
                sys.executable, "-c", f"from lower_bounds import *; {case.lower_bound}", env=env
            ).seconds
        )
    usage, lower_bound = min(usages), min(lower_bounds)
    program = [
        sys.executable,
        "-c",
        WARM_CALL_TEMPLATE.format(call=case.call, calls=1 + (usage.seconds < MAX_SECONDS_FOR_WARMUP)),
    ]
    warm_seconds = float(
        subprocess.run(program, capture_output=True, check=True, env=os.environ | env).stdout
    )
    figures = (
        f"{usage.seconds:.2f} | {lower_bound:.2f} | {usage.seconds / lower_bound:.1f} | {warm_seconds:.2f}"
    )
    return f"| {case.name} | {figures} | {usage.megabytes:,.0f} |"


def main(pattern: str = "", repeats: str = "1") -> None:
    use_local_data()
    env = {"CCSBENCH_CACHE_DIR": "cache", "PYTHONPATH": str(SCRIPT_DIRECTORY)}
    print("| Work | Command, s | Unavoidable, s | Ratio | Function, s | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_inputs()
        editions = (*iter_edition_cases("sample"), *iter_edition_cases("full"))
        for case in (*iter_build_cases(), *iter_structure_cases(), *editions, *iter_leaderboard_cases()):
            if re.search(pattern, case.name):
                print(measure_case(case, env, int(repeats)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
