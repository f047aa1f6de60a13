"""Check `audit`'s counts for GraphCCS's training table against plain RDKit. Requires `core`."""

import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

import ccsbench
from ccsbench.data.sources.catalogue import fetch_raw_files


def compute_rdkit_keys(smiles: pd.Series, adducts: pd.Series) -> pd.DataFrame:
    """Return the overlap keys of the largest fragment, from RDKit alone and without standardisation."""
    keys = {}
    for text in smiles.unique():
        mol = max(Chem.GetMolFrags(Chem.MolFromSmiles(text), asMols=True), key=Chem.Mol.GetNumAtoms)
        keys[text] = Chem.MolToInchiKey(mol), MurckoScaffoldSmiles(mol=mol) or None
    table = pd.DataFrame([keys[text] for text in smiles], columns=["key", "scaffold"])
    return table.assign(ion=table["key"].str[:25] + adducts, skeleton=table["key"].str[:14])


def main() -> None:
    table, test = (
        pd.read_csv(fetch_raw_files(["graphccs"]) / "graphccs_training.csv"),
        ccsbench.load("scaffold", "test"),
    )
    with rdBase.BlockLogs():
        training_keys, test_keys = (
            compute_rdkit_keys(table["SMILES"], table["Adduct"]),
            compute_rdkit_keys(test["smiles"], test["adduct"]),
        )
    audit = ccsbench.audit(table, "scaffold")
    print(audit)
    for overlap_type in ("ion", "skeleton", "scaffold"):
        expected, actual = (
            test_keys[overlap_type].isin(training_keys[overlap_type].dropna()),
            audit.test[overlap_type],
        )
        print(
            f"{overlap_type}: audit {actual.sum()}, plain count {expected.sum()}, "
            f"only plain {(expected & ~actual).sum()}"
        )


if __name__ == "__main__":
    main()
