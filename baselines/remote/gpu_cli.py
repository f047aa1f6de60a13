"""The `ccsbench gpu` commands."""

from pathlib import Path
from typing import Annotated

import typer

from ccsbench.cli.common import BoardOption, CommandLineApp, DataDirOption

app = CommandLineApp("Train the full-size GRACE, GraphCCS and transformer on a GPU machine, in three steps.")


@app.command()
def prepare(
    out: Annotated[Path, typer.Option(help="The directory to copy to the GPU machine.")],
    checkpoint: Annotated[
        str, typer.Option(help="GRACE's encoder: published, a copy of that file, or own.")
    ] = "published",
    model: Annotated[
        list[str] | None, typer.Option(help="grace, graphccs or transformer; may be repeated. Default: all.")
    ] = None,
    rehearse: Annotated[bool, typer.Option("--rehearse", help="Smoke test with tiny models.")] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Write the input arrays of every run, without test labels. It needs core and paper built."""
    from .job_spec import PUBLISHED_SETTINGS, SMOKE_TEST_SETTINGS
    from .prepare import MODELS, prepare_jobs

    settings, encoder = (SMOKE_TEST_SETTINGS, "own") if rehearse else (PUBLISHED_SETTINGS, checkpoint)
    prepare_jobs(out, settings, encoder, data_dir, model or MODELS)
    print(f"Wrote {out}. On the GPU machine: ccsbench gpu run {out} --out returned --minutes 9")


@app.command()
def run(
    prepared: Annotated[Path, typer.Argument(help="The directory that `prepare` wrote.")],
    out: Annotated[Path, typer.Option(help="The directory to copy back. It holds only small files.")],
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long. Default: never.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Runs that share the GPU at a time.")] = 1,
) -> None:
    """Train in order of priority. Run it again to resume."""
    from .run import run_jobs

    finished_count, total_count = run_jobs(prepared, out, minutes, workers)
    next_step = "Run it again to resume, or submit these" if finished_count < total_count else "Submit them"
    print(f"{finished_count} of {total_count} runs are in {out}. {next_step} with: ccsbench gpu submit {out}")


@app.command()
def submit(
    returned: Annotated[Path, typer.Argument(help="The directory that `run` wrote.")],
    board: BoardOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Submit the finished runs to the leaderboard."""
    from .submit import submit_runs

    for line in submit_runs(returned, board, data_dir):
        print(line)


if __name__ == "__main__":
    app.run()
