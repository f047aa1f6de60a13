"""RDKit's fast 2D descriptors: bulk properties, molecular quantum numbers and surface-area bins."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

# Listed by name, so that a stored model is unaffected by properties that a later RDKit adds.
_PROPERTIES = rdMolDescriptors.Properties([
    "exactmw", "lipinskiHBA", "lipinskiHBD", "NumRotatableBonds", "NumHBD", "NumHBA", "NumHeavyAtoms",
    "NumAtoms", "NumHeteroatoms", "NumAmideBonds", "FractionCSP3", "NumRings", "NumAromaticRings",
    "NumAliphaticRings", "NumSaturatedRings", "NumHeterocycles", "NumSpiroAtoms", "NumBridgeheadAtoms",
    "NumAtomStereoCenters", "labuteASA", "tpsa", "CrippenClogP", "CrippenMR", "chi0v", "chi1v", "chi2v",
    "chi0n", "chi1n", "chi2n", "hallKierAlpha", "kappa1", "kappa2", "Phi",
])  # fmt: skip


def compute_descriptor_vector(smiles: str) -> dict[str, np.ndarray]:
    mol = Chem.MolFromSmiles(smiles)
    values = [
        *_PROPERTIES.ComputeProperties(mol),
        *rdMolDescriptors.MQNs_(mol),
        *rdMolDescriptors.SlogP_VSA_(mol),
        *rdMolDescriptors.SMR_VSA_(mol),
        *rdMolDescriptors.PEOE_VSA_(mol),
    ]
    return {"descriptors": np.array(values, np.float32)}
