from ccsbench.data.curation.lipid_names import is_structure_inferred
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.sources.rows import RawRow


def make_row(structure, ccs, **fields):
    return RawRow("lab", "lab.csv", 2, ccs, "[M+H]+", structure, **fields)


def test_infer_structures_from_names_requires_matching_mz():
    rows = make_row("CCO", 285, name="PC(34:1)", mz=760.585), make_row("", 285, name="PC(36:1)", mz=760.585)
    curator = Curator(None, infer_lipid_structures=True)
    curated_rows = curator.check_rows(rows)
    records = curator.build_records(curated_rows)
    assert records[["formula", "inferred"]].to_numpy().tolist() == [["C42H82NO8P", True]]
    assert curated_rows[1].reason == "needs_structure"


def test_is_structure_inferred_detects_other_chains():
    smiles = "CCCCCCCCCCCC(=O)OCC(CO)OC(=O)CCCCCCCCCCCCCCCCCCC"
    assert is_structure_inferred(smiles, ["DG(16:0/16:0)"]) and not is_structure_inferred(
        smiles, ["DG(20:0/12:0)"]
    )
