"""The supported lipid classes, each a SMILES template with one slot per chain."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LipidClass:
    """A lipid class: its SMILES template, and the kinds of chain that it accepts."""

    template: str
    sphingoid: bool = False  # the first slot takes a sphingoid base from its fourth carbon on
    ethers: bool = False  # the first chain may be an alkyl or alkenyl ether
    estolide: bool = False  # the first chain is esterified to a hydroxyl of the second

    @property
    def chain_count(self) -> int:
        return self.template.count("{") + self.estolide

    @property
    def has_free_base(self) -> bool:
        """Whether nothing is bound to the first carbon's oxygen of a sphingoid base."""
        return self.sphingoid and self.template.startswith("C(O)")


_GLUCOSE = "[C@@H]1O[C@H](CO)[C@@H](O)[C@H](O)[C@H]1O"
_GALACTOSE = "[C@@H]1O[C@H](CO)[C@H](O)[C@H](O)[C@H]1O"
_LACTOSE = f"[C@@H]2O[C@H](CO)[C@@H](O{_GALACTOSE})[C@H](O)[C@H]2O"
_PHOSPHATE = "P(=O)(O)O"
_CHOLINE = "P(=O)([O-])OCC[N+](C)(C)C"
_GLYCEROL = f"{_PHOSPHATE}CC(O)CO"
_CHOLESTERYL = "CC(C)CCC[C@@H](C)[C@H]1CC[C@H]2[C@@H]3CC=C4C[C@@H](O{0})CC[C@]4(C)[C@H]3CC[C@]12C"

# Head groups at sn-3 of glycerol. Each also has a lyso class, whose name starts with L.
_GLYCEROL_HEADS = {
    "PA": _PHOSPHATE,
    "PC": _CHOLINE,
    "PE": f"{_PHOSPHATE}CCN",
    "PG": _GLYCEROL,
    "PI": f"{_PHOSPHATE}C1C(O)C(O)C(O)C(O)C1O",
    "PS": f"{_PHOSPHATE}C[C@H](N)C(=O)O",
    "PIP": f"{_PHOSPHATE}C1C(O)C(O)C(O{_PHOSPHATE})C(O)C1O",
    "PIP2": f"{_PHOSPHATE}C1C(O)C(O)C(O{_PHOSPHATE})C(O{_PHOSPHATE})C1O",
    "PIP3": f"{_PHOSPHATE}C1C(O)C(O{_PHOSPHATE})C(O{_PHOSPHATE})C(O{_PHOSPHATE})C1O",
    "PENMe": f"{_PHOSPHATE}CCNC",
    "PENMe2": f"{_PHOSPHATE}CCN(C)C",
    "PGP": f"{_GLYCEROL}P(=O)(O)O",
    "CDPDG": f"{_PHOSPHATE}{_PHOSPHATE}C[C@H]1O[C@@H](n2ccc(N)nc2=O)[C@H](O)[C@@H]1O",
    "DGCC": "C(C(=O)[O-])OCC[N+](C)(C)C",
    "PEtOH": f"{_PHOSPHATE}CC",
    "PMeOH": f"{_PHOSPHATE}C",
    "AlaPG": f"{_GLYCEROL}C(=O)C(N)C",
    "LysylPG": f"{_GLYCEROL}C(=O)C(N)CCCCN",
    "MGDG": _GALACTOSE,
    "DGDG": "C2OC(COC1OC(CO)C(O)C(O)C1O)C(O)C(O)C2O",
    "SQDG": "C1OC(CS(=O)(=O)O)C(O)C(O)C1O",
    "DGGA": "C1OC(C(=O)O)C(O)C(O)C1O",
    "DGTS": "CCC(C(=O)[O-])[N+](C)(C)C",
}
_SPHINGOID_HEADS = {
    "Cer": "",
    "CerP": _PHOSPHATE,
    "SM": _CHOLINE,
    "EPC": f"{_PHOSPHATE}CCN",
    "IPC": _GLYCEROL_HEADS["PI"],
    "HexCer": "C1OC(CO)C(O)C(O)C1O",
    "GlcCer": _GLUCOSE,
    "GalCer": _GALACTOSE,
    "LacCer": _LACTOSE,
    "SHexCer": "C1OC(CO)C(O)C(OS(=O)(=O)O)C1O",
}


def _create_glycerolipid(head: str, sn2_chain: str = "{1}") -> LipidClass:
    return LipidClass(f"C(O{{0}})[C@H](CO{head})O{sn2_chain}", ethers=True)


def _create_sphingolipid(head: str, acyl: str = "{1}") -> LipidClass:
    return LipidClass(f"C(O{head})[C@H](N{acyl})[C@H](O){{0}}", sphingoid=True)


LIPID_CLASSES = {
    **{name: _create_glycerolipid(head) for name, head in _GLYCEROL_HEADS.items()},
    **{f"L{name}": _create_glycerolipid(head, "") for name, head in _GLYCEROL_HEADS.items()},
    **{name: _create_sphingolipid(head) for name, head in _SPHINGOID_HEADS.items()},
    "SPB": _create_sphingolipid("", ""),
    "SPBP": _create_sphingolipid(_PHOSPHATE, ""),
    "LSM": _create_sphingolipid(_CHOLINE, ""),
    "MG": _create_glycerolipid("", ""),
    "DG": _create_glycerolipid(""),
    "TG": _create_glycerolipid("{2}"),
    "AcylPE": _create_glycerolipid(f"{_PHOSPHATE}CCN{{2}}"),
    "AcylPG": _create_glycerolipid(f"{_GLYCEROL}{{2}}"),
    "CL": _create_glycerolipid(f"{_GLYCEROL}{_PHOSPHATE}CC(O{{3}})CO{{2}}"),
    "MLCL": _create_glycerolipid(f"{_GLYCEROL}{_PHOSPHATE}CC(O)CO{{2}}"),
    "DLCL": _create_glycerolipid(f"{_GLYCEROL}{_PHOSPHATE}CC(O)CO{{1}}", ""),
    "BMP": LipidClass(f"OCC(O{{0}})CO{_PHOSPHATE}CC(CO)O{{1}}"),
    "FA": LipidClass("O{0}"),
    "FAHFA": LipidClass("O{0}", estolide=True),
    "NAE": LipidClass("OCCN{0}"),
    "CAR": LipidClass("C[N+](C)(C)C[C@@H](CC(=O)[O-])O{0}"),
    "CE": LipidClass(_CHOLESTERYL),
}

LIPID_CLASS_ALIASES = {
    "MAG": "MG", "DAG": "DG", "TAG": "TG", "FFA": "FA", "ChE": "CE", "ACar": "CAR", "AcCa": "CAR",
    "Carnitine": "CAR", "LysPG": "LysylPG", "GlcADG": "DGGA", "NAPE": "AcylPE", "Hex1Cer": "HexCer",
    "Hex2Cer": "LacCer", "Ceramide": "Cer", "Glucosylceramide": "GlcCer", "Galactosylceramide": "GalCer",
    "Lactosylceramide": "LacCer", "C1P": "CerP", "Sph": "SPB", "S1P": "SPBP", "LBPA": "BMP",
    "PECer": "EPC", "CerPE": "EPC", "PICer": "IPC", "CDPDAG": "CDPDG", "MMPE": "PENMe", "DMPE": "PENMe2",
    "GPCho": "PC", "GPEtn": "PE", "GPSer": "PS", "GPIns": "PI", "GPGro": "PG", "GPA": "PA",
}  # fmt: skip
