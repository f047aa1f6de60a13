from itertools import islice
from random import Random

import pytest
from rdkit import Chem

from ccsbench_baselines.grace.synthetic_molecules import (
    generate_derivatives,
    generate_lipids,
    generate_peptides,
)


@pytest.mark.parametrize(
    ("generate", "count"), [(generate_derivatives, 5000), (generate_lipids, 300), (generate_peptides, 100)]
)
def test_generate_molecules_valid_and_diverse(generate, count):
    smiles = set(islice(generate(Random(0)), count))
    assert len(smiles) > 0.8 * count
    assert all(Chem.MolFromSmiles(text) is not None and "." not in text for text in smiles)
