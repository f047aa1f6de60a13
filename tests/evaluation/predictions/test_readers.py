import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import ccsbench
from ccsbench.errors import PredictionError
from ccsbench.io import write_table
from ccsbench.io.tool_formats import OUTPUT_FORMATS, format_tool_predictions


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_evaluate_reads_each_table_format(evaluate_random_split, predictions, expected_mpd, tmp_path, suffix):
    write_table(predictions[["id", "ccs_pred"]], tmp_path / f"p{suffix}")
    assert evaluate_random_split(tmp_path / f"p{suffix}").metrics["mpd"] == expected_mpd


def test_evaluate_ignores_order_notation_and_locale(evaluate_random_split, predictions, tmp_path):
    adduct_notations = {"[M+H]+": "M+H", "[M-H]-": "[M−H]−", "[M+Na]+": "M+Na]"}
    table = pd.DataFrame(
        {
            "Predicted CCS (Å²)": predictions["ccs_pred"],
            " ADDUCT ": predictions["adduct"].map(adduct_notations),
            "Smiles": [
                Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, 7)[0]
                for smiles in predictions["smiles"]
            ],
        }
    ).sample(frac=1, random_state=0)
    path = tmp_path / "mes prédictions.csv"
    path.write_text(
        "Run 7;;\n\n" + table.to_csv(sep=";", decimal=",", index=False), encoding="utf-8-sig", newline=""
    )
    assert evaluate_random_split(path).to_dict() == evaluate_random_split(predictions).to_dict()


def test_evaluate_resolves_inchi_and_inchikey(evaluate_random_split, fold_records, predictions, expected_mpd):
    table = predictions[["adduct", "ccs_pred"]]
    inchis = [Chem.MolToInchi(Chem.MolFromSmiles(smiles)) for smiles in fold_records["smiles"]]
    assert evaluate_random_split(table.assign(InChI=inchis)).metrics["mpd"] == expected_mpd
    assert (
        evaluate_random_split(table.assign(InChIKey=fold_records["inchikey"])).metrics["mpd"] == expected_mpd
    )


@pytest.mark.parametrize("tool", OUTPUT_FORMATS)
def test_evaluate_ignores_labels_in_tool_output(
    evaluate_random_split, fold_records, predictions, expected_mpd, tool
):
    table = format_tool_predictions(
        fold_records.assign(ccs=predictions["ccs_pred"]), predictions["ccs_pred"], tool
    )
    assert evaluate_random_split(table).metrics["mpd"] == expected_mpd
    assert ccsbench.evaluate(table, own_labels=True).metrics["mpd"] == 0


def test_evaluate_reads_graphccs_multiline_cells(
    evaluate_random_split, fold_records, predictions, expected_mpd, tmp_path
):
    graph = (
        "Graph(num_nodes=9, num_edges=25,\n      ndata_schemes={'h': Scheme(shape=(150,))}\n      edata={})"
    )
    columns = {
        "SMILES": fold_records["smiles"],
        "Label": fold_records["ccs"],
        "Adduct": fold_records["adduct"],
        "id": fold_records.index,
    }
    pd.DataFrame(columns).assign(Graph=graph, predict=predictions["ccs_pred"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert evaluate_random_split(tmp_path / "t.csv").metrics["mpd"] == expected_mpd


def test_evaluate_reads_sigmaccs_wide_table(evaluate_random_split, predictions, expected_mpd):
    wide_table = predictions.pivot(index="smiles", columns="adduct", values="ccs_pred").fillna(200.0)
    wide_table = wide_table.reset_index(names="ISO SMILES").assign(
        **{"Molecular weight": 700.5, "Pubchem ID": 5}
    )
    result = evaluate_random_split(wide_table)
    assert result.metrics["mpd"] == expected_mpd
    assert result.aligned_predictions.ignored_row_count == 3 * len(wide_table) - len(predictions)


def test_evaluate_reads_grace_experiment_directory(evaluate_random_split, sample, fold_records, tmp_path):
    labels = {
        "test": fold_records["ccs"].to_numpy(),
        "train": sample.fold("random", "train")["ccs"].to_numpy(),
    }
    for seed, factors in enumerate([{"test": 1.02, "train": 1.01}, {"test": 0.96, "train": 1.01}]):
        (seed_directory := tmp_path / f"seed_{seed}").mkdir()
        for fold, ccs in labels.items():
            np.save(seed_directory / f"{fold}_preds_best_val.npy", ccs * factors[fold])
            np.save(seed_directory / f"{fold}_targets_best_val.npy", ccs.astype(np.float32))
    result = evaluate_random_split(tmp_path)
    assert (result.seeds, result.metrics["mpd"]) == (2, pytest.approx(3))
    assert result.deviations["mpd"] == pytest.approx(2**0.5)
    assert result.gap["mpd"] == pytest.approx(2)
    with pytest.raises(PredictionError, match="holds labels"):
        evaluate_random_split(seed_directory / "test_targets_best_val.npy")


def test_evaluate_reads_seeds_from_files_columns_rows(evaluate_random_split, fold_records):
    high, low = (
        fold_records[["id"]].assign(ccs_pred=fold_records["ccs"] * factor) for factor in (1.02, 0.96)
    )
    for source in (
        [high, low],
        fold_records[["id"]].assign(seed_0=high["ccs_pred"], seed_1=low["ccs_pred"]),
        fold_records[["id"]].assign(ccs_pred_1=high["ccs_pred"], ccs_pred_2=low["ccs_pred"]),
        pd.concat([high.assign(seed=0), low.assign(seed=1)]),
    ):
        assert evaluate_random_split(source).by_seed["mpd"].tolist() == pytest.approx([2, 4])
