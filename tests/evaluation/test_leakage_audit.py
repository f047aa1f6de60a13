import json

import pandas as pd
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

import ccsbench
from ccsbench.errors import CCSBenchError


def test_audit_counts_overlaps_and_removes_leaks(sample):
    table = pd.DataFrame(
        [
            ("the same ion, as a salt", "Cl.OC(=O)[C@@H](N)Cc1c[nH]c2ccccc12", "M+H"),
            ("another adduct", "OC(=O)c1cccnc1", "[M+K]+"),
            ("the mirror image", "NCCC[C@@H](N)C(=O)O", "[M+H]+"),
            ("a tautomer", "CC1=CC(O)=CC(C)(C)C1(O)C=CC(C)=CC(=O)O", "[M-H]-"),
            ("the same scaffold", "Clc1cccnc1", "[M+H]+"),
            ("unrelated", "FC(F)(F)S(=O)(=O)O", "[M-H]-"),
            ("unreadable", "C1CC", "[M+H]+"),
        ],
        columns=["note", "SMILES", "Adduct"],
    )
    result = ccsbench.audit(table, "gpcl", edition=sample)
    assert [result.overlap[overlap_type] for overlap_type in ("ion", "molecule", "skeleton", "tautomer")] == [
        1,
        2,
        3,
        4,
    ]
    assert result.rows["scaffold"].tolist() == [True, True, False, False, True, False, False]
    assert result.clean["note"].tolist() == ["the same scaffold", "unrelated"]
    assert [unreadable_row["row"] for unreadable_row in result.to_dict()["unreadable_rows"]] == [7]
    assert ccsbench.audit(table, "gpcl", edition=sample, max_similarity=0.3).clean["note"].tolist() == [
        "unrelated"
    ]


def test_audit_similarity_matches_rdkit(sample, tmp_path):
    table_smiles = ["NCCc1c[nH]c2ccccc12", "NCCCCC(N)C(=O)O", "CCCCCCCC(=O)O"]
    (tmp_path / "a.smi").write_text(
        "".join(f"{smiles} compound {index}\n" for index, smiles in enumerate(table_smiles))
    )
    result = ccsbench.audit(tmp_path / "a.smi", "gpcl", edition=sample)
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    table_fingerprints, fold_fingerprints = (
        [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(smiles)) for smiles in smiles_list]
        for smiles_list in (table_smiles, result.test["smiles"])
    )
    matrix = pd.DataFrame(
        [
            DataStructs.BulkTanimotoSimilarity(fingerprint, fold_fingerprints)
            for fingerprint in table_fingerprints
        ]
    )
    assert result.rows["nearest"].tolist() == pytest.approx(matrix.max(axis=1).tolist(), abs=1e-5)
    assert result.test["nearest"].tolist() == pytest.approx(matrix.max(axis=0).tolist(), abs=1e-5)
    assert "ion" not in result.overlap


def test_audit_command_writes_escaped_clean_rows(cli, sample, tmp_path):
    train, test = sample.fold("scaffold", "train")[:100], sample.fold("scaffold", "test")[:30]
    pd.concat([train, test])[["smiles", "adduct", "ccs"]].assign(name="=1+1").to_csv(
        tmp_path / "t.csv", index=False
    )
    options = ("--split", "scaffold", "--edition", sample.folder)
    assert (
        json.loads(cli("audit", "t.csv", *options, "--out", "clean.csv", "--json").stdout)["overlap"]["ion"]
        == 30
    )
    clean = pd.read_csv(tmp_path / "clean.csv")
    assert clean["smiles"].tolist() == train["smiles"].tolist()
    assert set(clean["name"]) == {"'=1+1"}
    with pytest.raises(CCSBenchError, match="also an input"):
        ccsbench.audit(tmp_path / "t.csv", "scaffold", tmp_path / "t.csv", edition=sample)


@pytest.mark.slow
def test_audit_matches_independent_count_on_graphccs(core, raw_dir):
    """Use every tenth row, except those with a mobile hydrogen, whose scaffolds the naive count misses."""
    table, test = pd.read_csv(raw_dir / "graphccs_training.csv")[::10], core.fold("scaffold", "test")
    mobile_hydrogen = Chem.MolFromSmarts(
        "[$([OH,SH][#6]=,:[#7]),$([#7;!H0]~[#6,#7]=,:[#7X2]),$([nH]:*:*:[nX2]),$([NH]=C)]"
    )
    table = table[
        [not Chem.MolFromSmiles(text).HasSubstructMatch(mobile_hydrogen) for text in table["SMILES"]]
    ]

    def compute_keys(smiles, adducts):
        molecules = [
            max(Chem.GetMolFrags(Chem.MolFromSmiles(text), True), key=Chem.Mol.GetNumAtoms) for text in smiles
        ]
        inchikeys = pd.Series([Chem.MolToInchiKey(mol) for mol in molecules])
        scaffolds = pd.Series([MurckoScaffoldSmiles(mol=mol) or None for mol in molecules]).dropna()
        return {
            "ion": inchikeys.str[:25] + list(adducts),
            "skeleton": inchikeys.str[:14],
            "scaffold": scaffolds,
        }

    table_keys, fold_keys = (
        compute_keys(table["SMILES"], table["Adduct"]),
        compute_keys(test["smiles"], test["adduct"]),
    )
    overlap = ccsbench.audit(table, "scaffold", edition=core, workers=1).overlap
    assert {overlap_type: overlap[overlap_type] for overlap_type in fold_keys} == {
        overlap_type: fold_keys[overlap_type].isin(table_keys[overlap_type]).sum()
        for overlap_type in fold_keys
    }


def test_audit_accepts_sdf_and_lipid_names(sample, tmp_path):
    with Chem.SDWriter(tmp_path / "a.sdf") as writer:
        for smiles in ("OC(=O)c1cccnc1", "OS(=O)(=O)C(F)(F)F"):
            writer.write(Chem.MolFromSmiles(smiles))
    ccsbench.audit(tmp_path / "a.sdf", "gpcl", tmp_path / "clean.smi", edition=sample)
    assert ccsbench.audit(tmp_path / "clean.smi", "gpcl", edition=sample).rows["leaks"].tolist() == [False]
    assert (tmp_path / "clean.smi").read_text("utf-8").split()[:3] == [
        "smiles",
        "title",
        "OS(=O)(=O)C(F)(F)F",
    ]

    names = pd.DataFrame({"lipid": sample.fold("random", "test")["name"][:5]})
    assert ccsbench.audit(names, "random", edition=sample).rows["group"].all()


def test_audit_suite_applies_each_split_rule(suite_edition):
    scaffold = "Br" + suite_edition.fold("scaffold", "test")["scaffold"].iloc[0]  # no formula of the edition
    cv_molecule, external_molecule = (
        suite_edition.fold(split, "test")["smiles"][0] for split in ("cv_3", "ts1")
    )
    table = {"smiles": ["C1CC", scaffold, cv_molecule, external_molecule, "FC(F)(F)S(=O)(=O)O"]}
    result = ccsbench.audit(table, "suite", edition=suite_edition, workers=1)
    assert result.rows["leaks"].tolist() == [False, True, True, True, False]
    assert result.clean["smiles"].tolist() == ["FC(F)(F)S(=O)(=O)O"]
    for split in ("cv_3", "scaffold", "similarity"):
        expected = ccsbench.audit(table, split, edition=suite_edition, workers=1)
        pd.testing.assert_frame_equal(result.training_splits[split].rows, expected.rows)
        pd.testing.assert_frame_equal(result.training_splits[split].test, expected.test)
    cv_result = ccsbench.audit(table, "cv", edition=suite_edition, workers=1)
    assert scaffold in cv_result.clean["smiles"].tolist()
