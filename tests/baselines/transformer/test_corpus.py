import pytest
from rdkit import Chem

pytest.importorskip("torch")

from ccsbench_baselines.transformer.corpus import load_corpus


def test_load_corpus_defaults_to_zinc(raw_dir, monkeypatch):
    monkeypatch.setenv("CCSBENCH_RAW_DIR", str(raw_dir))
    corpus = load_corpus("", 50)
    assert (corpus.source, corpus.properties.shape) == ("ZINC", (50, 4))
    assert not any(Chem.GetFormalCharge(Chem.MolFromSmiles(s)) for s in corpus.smiles.astype(str))


def test_load_corpus_screens_user_file(tmp_path, capsys):
    (tmp_path / "mine.smi").write_text("CN1C=NC2=C1C(=O)N(C)C(=O)N2C\nCCC(F)I\n")
    assert list(load_corpus(str(tmp_path / "mine.smi"), 10).smiles) == [b"CCC(F)I"]
    assert "row 1 (held out)" in capsys.readouterr().err
