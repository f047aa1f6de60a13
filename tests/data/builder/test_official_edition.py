"""The real editions, checked with plain RDKit and pandas."""

import json
import re

import pandas as pd
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors
from rdkit.Chem.Scaffolds import MurckoScaffold

import ccsbench
from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.builder.frozen_splits import load_frozen_folds

CV_SPLITS = [f"cv_{part}" for part in range(5)]
ADDUCT_MASS_SHIFTS = {"[M+H]+": 1.0073, "[M-H]-": -1.0073, "[M+Na]+": 22.9892}


def read_folds_by_id(edition, split):
    ids = json.loads((edition.folder / "splits" / f"{split}.json").read_text("utf-8"))
    return pd.Series({id_: fold for fold, members in ids.items() for id_ in members})


@pytest.fixture(scope="module")
def core_keys(core):
    chain = Chem.MolFromSmarts("[C;!R]~" * 9 + "[C;!R]")
    records, keys = core.records().set_index("id"), {}
    for smiles in records["smiles"].unique():
        mol = Chem.MolFromSmiles(smiles)
        keys[smiles] = {
            "mass": rdMolDescriptors.CalcExactMolWt(mol),
            "skeleton": Chem.MolToInchiKey(mol)[:14],
            "formula": rdMolDescriptors.CalcMolFormula(mol),
            "lipid": rdMolDescriptors.CalcMolFormula(mol) if mol.HasSubstructMatch(chain) else None,
            "scaffold": MurckoScaffold.MurckoScaffoldSmiles(mol=mol) or None,
        }
    return pd.DataFrame([keys[smiles] for smiles in records["smiles"]], records.index)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("core", 10_400, 10_650), ("paper", 9_200, 9_400), ("full", 70_000, 80_000)]
)
def test_build_is_official_with_complete_provenance(request, name, low, high):
    edition = request.getfixturevalue(name)
    records, provenance = edition.records(), edition.provenance()
    assert edition.official, edition.manifest["differences"]
    assert low <= len(records) <= high
    assert set(provenance["status"]) == {"kept", "merged", "rejected"}
    assert (provenance["reason"] != "").all()
    assert not records.duplicated(["smiles", "adduct"]).any()
    source_rows = provenance[provenance["source"].isin(EDITIONS[name].sources)]
    assert sorted(source_rows.loc[source_rows["status"] == "kept", "id"]) == records["id"].tolist()


@pytest.mark.slow
def test_core_splits_have_no_leakage(core, core_keys):
    for split in ("random", "scaffold", "adduct_sensitive", "similarity", *CV_SPLITS):
        folds = read_folds_by_id(core, split)
        assert len(folds) == len(core_keys)
        for key in (
            "skeleton",
            "lipid",
            *["scaffold"] * (split == "scaffold"),
            *["formula"] * (split in CV_SPLITS),
        ):
            assert folds.groupby(core_keys[key]).nunique().max() == 1, (split, key)


@pytest.mark.slow
def test_core_scaffold_and_cv_fold_coverage(core, core_keys):
    folds = read_folds_by_id(core, "scaffold")
    assert core_keys["scaffold"][folds.index[folds != "train"]].notna().all()
    assert folds.value_counts(normalize=True)[["validation", "test"]].between(0.095, 0.105).all()
    assert sorted(id_ for split in CV_SPLITS for id_ in core.fold(split, "test")["id"]) == sorted(
        core_keys.index
    )


def test_core_keeps_only_specified_stereoisomers(core):
    def list_stereo_descriptors(smiles):
        layers = re.findall(r"/([bt])([^/]+)", Chem.MolToInchi(Chem.MolFromSmiles(smiles)).partition("/i")[0])
        return [mark for _, text in layers for mark in text.split(",") if mark[-1] in "+-"]

    family_count = 0
    for _, rows in core.records().groupby(["skeleton", "adduct", "mass"]):
        if len(rows) > 1:
            family_count += 1
            assert all(map(list_stereo_descriptors, rows["smiles"])), rows["name"].tolist()
    assert family_count > 100


def test_external_sets_are_group_disjoint(core, full):
    food_contact, ccsbase2 = (core.fold(name, "test") for name in ("food_contact", "ccsbase2"))
    assert 570 < len(food_contact) < 620 and 1500 < len(ccsbase2) < 1560
    for first, other in (
        (core.records(), food_contact),
        (core.records(), ccsbase2),
        (food_contact, ccsbase2),
        (full.records(), full.fold("food_contact", "test")),
    ):
        assert not set(first["skeleton"]) & set(other["skeleton"])
        assert not set(first["group"]) & set(other["group"])


def test_full_excludes_food_contact_values(full):
    rows = full.provenance().query("id != ''").round({"ccs": 2})
    accepted = rows[(rows["source"] == "ccsbase2") & (rows["status"] != "rejected")]
    assert len(accepted) > 10_000
    assert accepted.merge(rows[rows["source"] == "food_contact"], on=["id", "ccs"]).empty


def test_render_data_report_counts_are_consistent(core):
    page = (core.folder / "report.html").read_text(encoding="utf-8")

    def parse_counts(table):
        rows = [re.findall(r"<td>([0-9,]+)</td>", row) for row in table.split("<tr>")]
        return [[int(cell.replace(",", "")) for cell in row] for row in rows if row]

    *sources, total = parse_counts(re.search(r'(?s)id="sources".*?</table>', page)[0])
    assert [sum(column) for column in zip(*sources, strict=True)] == total
    assert total[0] == sum(total[1:]) and total[1] == len(core.records())
    tables = re.findall(r'(?s)class="external".*?</table>', page)
    for name, table in zip(core.get_test_sets("external"), tables, strict=True):
        (read,), *rejections, (scored,) = parse_counts(table)
        assert read - sum(count for (count,) in rejections) == scored == len(core.fold(name, "test"))


@pytest.mark.slow
def test_core_structures_match_source_mz(core, core_keys, raw_dir):
    provenance, records = core.provenance(), core.records().set_index("id")
    accepted = provenance[
        (provenance["status"] != "rejected") & provenance["source"].isin(EDITIONS["core"].sources)
    ]
    expected = accepted["id"].map(core_keys["mass"] + records["adduct"].map(ADDUCT_MASS_SHIFTS))
    assert (accepted["mz"] - expected).abs().max() <= 0.601

    wrong = provenance[provenance["reason"] == "mz_mismatch"]
    copies = accepted[accepted["source"].isin(["graphccs", "sigmaccs"])].merge(
        wrong, on=["structure", "adduct", "ccs"]
    )
    assert len(wrong) > 600
    assert copies.empty


def test_core_keeps_caffeine(core):
    assert (core.records()["skeleton"] == "RYYVLZVUVIJVGH").any()


@pytest.mark.slow
def test_similarity_split_respects_max_similarity(core):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    train, test = (
        [
            generator.GetSparseCountFingerprint(Chem.MolFromSmiles(smiles))
            for smiles in core.fold("similarity", fold)["smiles"].unique()
        ]
        for fold in ("train", "test")
    )
    # The two exceptions are arginine peptides, whose tautomers differed when the folds were frozen.
    assert sum(max(DataStructs.BulkTanimotoSimilarity(query, train)) > 0.6 for query in test) == 2


def test_external_sets_exclude_training_ions(paper):
    sizes = {name: len(paper.fold(name, "test")) for name in paper.get_test_sets("external")}
    # The paper has 1,163 on TS1: it keeps a sodium salt whose ion is a training record.
    assert sizes == {"ts1": 1162, "ts2": 49, "gpcl": 20, "metlin": 3000}
    train, test = paper.fold("external", "train"), paper.fold("external", "test")
    assert train.merge(test, on=["skeleton", "adduct"]).empty
    assert not set(train["skeleton"]) & set(paper.fold("gpcl", "test")["skeleton"])


@pytest.mark.slow
def test_paper_ridge_reproduces_published_mpd(paper):
    predictions = ccsbench.train("ridge", "random", edition=paper).merge(paper.records(), on="id")
    mpd = 100 * (predictions["ccs_pred"] / predictions["ccs"] - 1).abs().mean()
    assert mpd == pytest.approx(3.04, abs=0.3)  # the choice of test fold alone changes it by about 0.1


def test_transfer_splits_hold_out_expected_records(full):
    assert full.records()["adduct"].nunique() >= 10
    folds = {split: ccsbench.load(split, edition=full) for split in full.splits}
    for split in (
        "random",
        "scaffold",
        "adduct_sensitive",
        "similarity",
        "class",
        "instrument",
        "instrument_control",
    ):
        groups = [set(rows["group"]) for rows in folds[split].values()]
        assert sum(map(len, groups)) == len(set.union(*groups)), split
        assert set(folds[split]["test"]["adduct"]) <= set(folds[split]["train"]["adduct"])

    assert set(folds["class"]["test"]["chemical_class"]) == {"steroid"}
    assert "steroid" not in set(folds["class"]["train"]["chemical_class"])
    assert set(folds["instrument"]["train"]["sources"]) == {"metlin"}
    assert set(folds["instrument"]["test"]["platforms"]) == {"DTIMS", "TWIMS", "DTIMS;TWIMS"}
    assert folds["instrument"]["test"]["mass"].between(234, 499).all()
    training_counts = folds["rare_adduct"]["train"]["adduct"].value_counts().drop(list(MAIN_ADDUCTS))
    assert training_counts.to_dict() == dict.fromkeys(folds["rare_adduct"]["test"]["adduct"], 20)


def test_assign_reproduces_frozen_folds(paper, full):
    for edition, splits in (
        (paper, ("random", "adduct_sensitive")),
        (full, ("class", "instrument", "rare_adduct")),
    ):
        records = edition.records().astype({"group": object, "id": object})
        for rule in EDITIONS[edition.name].splits:
            if rule.name in splits:
                assert (
                    rule.assign(records, {}).tolist() == load_frozen_folds(edition.name)[rule.name].tolist()
                )
