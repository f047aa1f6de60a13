"""Published results, shown separately because they are not comparable row for row with an entry."""

import pandas as pd

from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.predictions.alignment import align_predictions
from ccsbench.evaluation.predictions.ion_id_resolver import IonIdResolver
from ccsbench.evaluation.predictions.readers import PredictionReader
from ccsbench.evaluation.results import Evaluation
from ccsbench.utils.files import PathLike

PAPER_NOTE = (
    "As reported by the GRACE paper (arXiv:2609.12223; Tables 2 to 5 and 7), on its own unreleased data and "
    "folds. Its pooling modes and training splits were picked on test scores. Not comparable row for row."
)
TOOLS_NOTE = (
    "Scored on our labels from the predictions published with SigmaCCS2. Each tool was trained on its own "
    "data, which may hold these ions, and covers only some rows. Not comparable row for row."
)
_PAPER_SPLITS = ("random", "scaffold", "adduct_sensitive", "ts1", "ts2", "ts3", "gpcl")
# Mean MPD and deviation over five seeds. GRACE's GPCL score is the one with those molecules withheld.
_PAPER_SCORES: dict[str, list[tuple[float, float | None]]] = {
    "GRACE": [
        (1.670, 0.023),
        (2.113, 0.042),
        (2.363, 0.032),
        (2.138, 0.035),
        (3.021, 0.141),
        (2.150, 0.082),
        (1.74, None),
    ],
    "GraphCCS": [
        (1.766, 0.050),
        (2.278, 0.182),
        (2.512, 0.038),
        (2.280, 0.046),
        (3.390, 0.278),
        (2.249, 0.045),
        (1.798, 0.184),
    ],
    "SigmaCCS": [
        (1.950, 0.051),
        (2.795, 0.416),
        (2.756, 0.193),
        (2.342, 0.110),
        (3.386, 0.304),
        (2.819, 0.197),
        (1.836, 0.145),
    ],
    "Ridge": [(3.04, None)],
}
_TOOLS_SOURCE, _TOOLS_FILENAME = "ts1_predictions", "sigmaccs2_external1_predictions.csv"


def published(
    *, edition: EditionLike = None, data_dir: PathLike | None = None, raw_dir: PathLike | None = None
) -> pd.DataFrame:
    """Score the downloaded predictions of nine published tools on `ts1`, and list the GRACE paper's scores.

    Args:
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        raw_dir: Local copies of the raw files. Default: `CCSBENCH_RAW_DIR`, or download them.

    Returns:
        A row for each tool, with `origin` set to `published_predictions`, then a row for each model and
        split of the paper, with `origin` set to `grace_paper`.

    Raises:
        CCSBenchError: The edition is not built or has no `ts1`, or the predictions cannot be downloaded.

    Example:
        >>> ccsbench.leaderboard.published()["origin"].unique().tolist()
        ['published_predictions', 'grace_paper']
    """
    tool_scores = score_published_tools(open_edition(edition, data_dir), raw_dir)
    return pd.concat([tool_scores, get_paper_results()], ignore_index=True)


def get_paper_results() -> pd.DataFrame:
    """Return the MPD and its deviation for each model and split, as the GRACE paper reports them."""
    rows = [
        (name, split, mpd, deviation)
        for name, scores in _PAPER_SCORES.items()
        for split, (mpd, deviation) in zip(_PAPER_SPLITS, scores, strict=False)
    ]
    return pd.DataFrame(rows, columns=["name", "split", "mpd", "deviation"]).assign(origin="grace_paper")


def score_published_tools(edition: Edition, raw_dir: PathLike | None = None) -> pd.DataFrame:
    """Return each tool's MPD, interval and coverage on the edition's `ts1`, by ascending MPD."""
    from ccsbench.data.sources.catalogue import fetch_raw_files

    evaluation_set = EvaluationSet.from_edition(edition, "ts1")
    id_resolver, rows = IonIdResolver(evaluation_set.rows), []
    path = fetch_raw_files([_TOOLS_SOURCE], raw_dir) / _TOOLS_FILENAME
    for name, runs in PredictionReader().read_models(path).items():
        result = Evaluation(align_predictions(runs, evaluation_set, allow_partial=True, resolver=id_resolver))
        rows.append((name, result.metrics["mpd"], *result.intervals["mpd"], result.n, result.coverage))
    table = pd.DataFrame(rows, columns=["name", "mpd", "low", "high", "n", "coverage"]).sort_values("mpd")
    return table.assign(
        origin="published_predictions", edition=edition.name, revision=edition.revision, split="ts1"
    )
