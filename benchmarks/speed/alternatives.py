"""Time `predict`, `build` and `evaluate` against alternative tools. Requires `core`.

GraphCCS and SigmaCCS are this project's, at their published sizes. One epoch of training does not change
their speed.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize
from timing import CCSBENCH, measure_command, use_local_data

MOLECULE_COUNT = 600


def standardize_with_rdkit(path: str) -> None:
    with rdBase.BlockLogs():
        for text in pd.read_csv(path)["structure"]:
            if mol := Chem.MolFromInchi(text) if text.startswith("InChI=") else Chem.MolFromSmiles(text):
                Chem.MolToInchiKey(rdMolStandardize.ChargeParent(mol))


def score_with_scipy(path: str) -> None:
    """Compute the same metrics without slices, and SciPy's bootstrap over the same groups."""
    from scipy import stats

    rows = pd.read_csv(path)
    groups, pairs = list(rows.groupby("split_group").indices.values()), rows[["ccs", "ccs_pred"]].to_numpy().T

    def compute_metrics(group_indices: np.ndarray) -> list[float]:
        measured, predicted = pairs[:, np.concatenate([groups[n] for n in group_indices])]
        error = predicted - measured
        percent, squared = 100 * abs(error) / measured, (error**2).mean()
        error_metrics = [
            percent.mean(),
            np.median(percent),
            squared**0.5,
            abs(error).mean(),
            (error / measured).mean(),
        ]
        fit_metrics = [1 - squared / measured.var(), np.corrcoef(measured, predicted)[0, 1]]
        return [*error_metrics, *((percent <= n).mean() for n in (1, 2, 3, 5)), *fit_metrics]

    stats.bootstrap(
        [range(len(groups))], compute_metrics, n_resamples=2000, method="percentile", vectorized=False
    )
    stats.spearmanr(*pairs), stats.kendalltau(*pairs)


def write_inputs() -> None:
    import ccsbench
    from ccsbench.data.builder.edition_specs import EDITIONS
    from ccsbench_baselines.neural.pretraining_data import iter_zinc_smiles

    pd.DataFrame({"smiles": list(iter_zinc_smiles())[-MOLECULE_COUNT:], "adduct": "[M+H]+"}).to_csv(
        "zinc.csv", index=False
    )
    core = ccsbench.open_edition("core")
    small = core.records().query("adduct == '[M+H]+' and 200 < mass < 300")
    for name in ("graphccs", "sigmaccs"):
        folds = {"train": small[:8], "validation": small[8:10], "test": small[10:12]}
        ccsbench.train(name, folds, name, settings={"epochs": 1})
    rows = core.provenance().query("structure != '' and reason != 'other_adduct'")
    rows.loc[rows["source"].isin(EDITIONS["core"].sources), ["structure"]].to_csv("raw.csv")
    predicted = ccsbench.train("ridge", "scaffold", "ridge", edition=core)
    core.fold("scaffold", "test").merge(predicted[["id", "ccs_pred"]]).to_csv("scored.csv")


def main() -> None:
    use_local_data()
    env = {"CCSBENCH_CACHE_DIR": "cache", "PYTHONPATH": str(Path(__file__).parent.resolve())}
    predict = (*CCSBENCH, "predict", "zinc.csv", "--out", "out.csv", "--no-measured")

    def build_python_command(call: str) -> tuple[str, ...]:
        return sys.executable, "-c", f"from alternatives import *; {call}"

    pairs = {
        f"`predict`, {MOLECULE_COUNT} molecules | GraphCCS": (predict, (*predict, "--model", "graphccs")),
        f"`predict`, {MOLECULE_COUNT} molecules | SigmaCCS": (predict, (*predict, "--model", "sigmaccs")),
        "`build`, `core` | An RDKit loop that only standardises each row": (
            (*CCSBENCH, "build", "--data-dir", "built"),
            build_python_command("standardize_with_rdkit('raw.csv')"),
        ),
        "`evaluate`, `scaffold` | A SciPy script with the same intervals": (
            (*CCSBENCH, "evaluate", "ridge", "--edition", "core", "--json"),
            build_python_command("score_with_scipy('scored.csv')"),
        ),
    }
    print("| Work | Alternative | CCSBench, s | Alternative, s | Times as fast |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_inputs()
        for title, commands in pairs.items():
            ccsbench_seconds, alternative_seconds = (
                measure_command(*command, env=env).seconds for command in commands
            )
            print(
                f"| {title} | {ccsbench_seconds:.1f} | {alternative_seconds:.1f} | "
                f"{alternative_seconds / ccsbench_seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
