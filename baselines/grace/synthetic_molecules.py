"""Generate random lipids, peptides and metabolite-like molecules, of which ZINC has almost none."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from rdkit import Chem

from ccsbench.chem.lipids.head_groups import LIPID_CLASSES
from ccsbench.chem.lipids.parser import build_lipid_smiles
from ccsbench.errors import CCSBenchError

_MAX_CHAINS = 3  # a cardiolipin's conformer takes seconds
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_PYRANOSE = "C1OC(CO)C(O)C(O)C1O"
_CORES = (
    "CC", "CCC", "CCCC", "CCCCCC", "CC=CCC", "CCOCC", "CCN(C)C", "CCSC", "NCC(=O)O", "CC(=O)NC",
    "O=P(OC)(OC)OC", "NC(=O)N", "CCOC(=O)C", "CC(C)=CCCC(C)=CCCC(C)=CC", "CCC=CCC=CCC=CCCCCC(=O)O",
    "c1ccccc1", "c1ccccc1", "c1ccncc1", "c1cncnc1", "c1ncncn1", "c1c[nH]cn1", "c1nc[nH]n1", "c1ccoc1",
    "c1cscn1", "C1CCCCC1", "C1CCCC1", "C1CCNCC1", "C1CCNC1", "O=C1CCCO1", "C1CC2CCC1C2",
    "c1ccc2ccccc2c1", "c1ccc2[nH]ccc2c1", "c1ccc2ncccc2c1", "c1ncc2[nH]cnc2n1", "c1cnc2ncncc2n1",
    "c1ccc(cc1)c1ccccc1", "c1ccc(cc1)Oc1ccccc1", "c1ccc(cc1)Cc1ccccc1", "c1ccc(cc1)C=Cc1ccccc1",
    "c1ccc2cc3ccccc3cc2c1", "c1ccc2c(c1)Nc1ccccc1S2", "O=C1c2ccccc2C(=O)c2ccccc12", "O=c1ccc2ccccc2o1",
    "O=c1cc(oc2ccccc12)c1ccccc1", "C1CCC2CCCCC2C1", "C1CCN2CCc3ccccc3C2C1", "O=C1CC2SCCN12",
    "CC12CCC3C(CCC4CCCCC34C)C1CCC2", "CC12CCC3C(CCC4=CC(=O)CCC34C)C1CCC2", "CC12CCC3c4ccccc4CCC3C1CCC2",
    "CC1(C)CCC2CCC3(C)C(=CCC4C5(C)CCCC(C)(C)C5CCC34C)C2C1", "O=C1CCCCCCCCCCCCO1",
    f"O{_PYRANOSE}", "OCC1OCC(O)C1O", "OCC(O)C(O)CO", "Nc1ncnc2c1ncn2C1OC(CO)C(O)C1O",
    "O=c1ccn(C2CC(O)C(CO)O2)c(=O)[nH]1",
)  # fmt: skip
# A substituent is bonded through its first atom.
_CARBON_SUBSTITUENTS = (
    "C", "C", "CC", "C(C)C", "C(C)(C)C", "CCCC", "CCCCCCCC", "C(=O)O", "CC(=O)O", "CCC(=O)O", "C(C)=O",
    "C(N)=O", "CO", "CCN", "CCN(C)C", "CC(N)C(=O)O", "C(=O)NCC(=O)O", "CC=C(C)C", "c1ccccc1", "Cc1ccccc1",
    "C(=O)C=Cc1ccc(O)cc1", "C(=O)CCCCCCCCCCC", "C(F)(F)F", "C(F)(F)C(F)(F)C(F)(F)C(F)(F)F", "CCOCCOCCO",
    "CC[N+](C)(C)C", "S(=O)(=O)O", "P(=O)(O)O", "P(=O)(O)OP(=O)(O)O", _PYRANOSE,
    "C1OC(C(=O)O)C(O)C(O)C1O",
)  # fmt: skip
_HETERO_SUBSTITUENTS = (
    "O", "O", "O", "O", "OC", "OC(C)=O", "N", "N", "NC(C)=O", "NC(N)=N", "F", "Cl", "Cl", "Br", "I", "SC",
    "C#N", "[N+](=O)[O-]", "S(N)(=O)=O", "OP(=O)(O)O", f"O{_PYRANOSE}", "[Si](C)(C)C",
)  # fmt: skip


def generate_lipids(rng: Random) -> Iterator[str]:
    """Yield the SMILES of shorthand names with a random class and random chains, without end."""
    names = [name for name, lipid_class in LIPID_CLASSES.items() if lipid_class.chain_count <= _MAX_CHAINS]
    while True:
        name = rng.choice(names)
        lipid_class = LIPID_CLASSES[name]
        carbon_counts = [rng.randint(8, 24) for _ in range(lipid_class.chain_count)]
        chains = [
            f"{count}:{min(rng.choice((0, 0, 1, 1, 2, 3, 4, 6)), count // 4)}" for count in carbon_counts
        ]
        prefix = "d" if lipid_class.sphingoid else "O-" if lipid_class.ethers and rng.random() < 0.2 else ""
        with suppress(CCSBenchError):  # not every chain exists in every class
            yield build_lipid_smiles(f"{name} {prefix}{'/'.join(chains)}")


def generate_peptides(rng: Random) -> Iterator[str]:
    """Yield the SMILES of random linear peptides of 2 to 6 residues, without end."""
    while True:
        sequence = "".join(rng.choices(_AMINO_ACIDS, k=rng.choice((2, 3, 3, 3, 4, 4, 5, 6))))
        yield Chem.MolToSmiles(Chem.MolFromSequence(sequence))


def generate_derivatives(rng: Random) -> Iterator[str]:
    """Yield the SMILES of common cores with 1 to 5 random substituents, without end."""
    while True:
        mol = Chem.MolFromSmiles(rng.choice(_CORES))
        for _ in range(rng.choice((1, 2, 2, 3, 3, 4, 5))):
            sites = [a for a in mol.GetAtoms() if a.GetNumImplicitHs() and a.GetSymbol() in ("C", "N", "O")]
            if not sites:
                break
            site = rng.choice(sites)
            accepts_heteroatom = site.GetSymbol() == "C" and rng.random() < 0.55
            substituent = rng.choice(_HETERO_SUBSTITUENTS if accepts_heteroatom else _CARBON_SUBSTITUENTS)
            combined = Chem.RWMol(Chem.CombineMols(mol, _parse_substituent(substituent)))
            combined.AddBond(site.GetIdx(), mol.GetNumAtoms(), Chem.BondType.SINGLE)
            mol = combined.GetMol()
            Chem.SanitizeMol(mol)
        yield Chem.MolToSmiles(mol)


def _parse_substituent(smiles: str) -> Chem.Mol:
    return Chem.MolFromSmiles(smiles, sanitize=False)  # its first atom lacks a bond
