"""The default pretraining corpus has no molecule of an official edition."""

from itertools import islice

import pytest
from rdkit import Chem

from ccsbench_baselines.neural.pretraining_data import (
    hash_held_out_molecules,
    hash_records,
    iter_zinc_smiles,
    load_excluded_hashes,
)
from ccsbench_baselines.transformer.corpus import load_corpus


@pytest.fixture
def editions(sample, core, paper, full):
    return sample, core, paper, full


def compute_skeletons(smiles):
    return {Chem.MolToInchiKey(Chem.MolFromSmiles(text))[:14] for text in smiles}


def test_load_excluded_hashes_covers_official_editions(editions):
    expected = set().union(
        *(hash_records(edition.records()) | hash_held_out_molecules(edition) for edition in editions)
    )
    assert load_excluded_hashes() == expected


@pytest.mark.slow
def test_load_corpus_excludes_test_molecules(editions, raw_dir, monkeypatch):
    monkeypatch.setenv("CCSBENCH_RAW_DIR", str(raw_dir))
    test_skeletons = {
        skeleton
        for edition in editions
        for split in edition.splits
        for skeleton in edition.fold(split, "test")["skeleton"]
    }
    assert compute_skeletons(islice(iter_zinc_smiles(), 3000)) & test_skeletons
    corpus = load_corpus("", 3000).smiles.astype(str)
    assert len(corpus) == 3000 and not compute_skeletons(corpus) & test_skeletons
