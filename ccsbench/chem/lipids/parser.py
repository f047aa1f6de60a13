"""Conversion of a lipid shorthand name, such as PC(34:1) or Cer 18:1;O2/24:0, to a structure.

Details that the name does not specify (chain lengths, positions of double bonds and hydroxyls) take their
most common values. The structure always has the formula that the name specifies.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from ccsbench.chem.lipids.chains import Chain, build_chain_smiles, split_sum_composition
from ccsbench.chem.lipids.head_groups import LIPID_CLASS_ALIASES, LIPID_CLASSES, LipidClass
from ccsbench.chem.lipids.normalization import normalize_lipid_name
from ccsbench.errors import CCSBenchError, InputError

MAX_NAME_LENGTH = 300

_CLASS_NAMES = {name.lower(): name for name in LIPID_CLASSES} | {
    k.lower(): v for k, v in LIPID_CLASS_ALIASES.items()
}
_CHAIN_PREFIX = r"[OPop]-?|[edtm]|[ia]-?"
_CLASS_PREFIX = re.compile(
    r"(?P<lyso>(?i:lyso)[ -]?)?(?P<family>[A-Za-z][A-Za-z0-9]*(?=[ (])|[A-Za-z]+?(?=[dt]?[0-9]))"
    rf" *\(?(?=(?:{_CHAIN_PREFIX})?[0-9]{{1,3}}:[0-9])"
)
_HYDROXYLS = r"(?:[0-9]{0,2}OH)(?:,[0-9]{1,2}OH)*"
_CHAIN = re.compile(
    rf"(?P<prefix>{_CHAIN_PREFIX})?(?P<carbons>[0-9]{{1,3}}):(?P<bonds>[0-9]{{1,2}})(?P<suffix>[ep])?"
    r"(?:\((?P<positions>[0-9]{1,2}[EZ]?(?:, ?[0-9]{1,2}[EZ]?)*)\)|(?P<omega>[nw]-?[0-9]+|\([nw]-?[0-9]+\)))?"
    r"(?P<oxygens>;(?:[1-9]?O|O[1-9])(?![0-9H]))?"
    rf"(?P<hydroxyl>;\(OH\)[2-9]|;?\({_HYDROXYLS}\)|;{_HYDROXYLS})?"
    r"(?:\(d(?P<deuteriums>[0-9]{1,2})\))?(?P<separator>[/_-](?=[OPopia0-9]))?"
)
_NAME_SUFFIX = re.compile(
    r"\)? *(?:\[iso[0-9]\]|(?P<hydroxyl>OH)|\(del(?P<position>[0-9]{1,2})-(?P<shape>cis|trans)\))?"
)
_ETHERS = {"o": "alkyl", "e": "alkyl", "p": "alkenyl"}
_BASE_OXYGENS = {"m": 1, "d": 2, "t": 3}
_BRANCHES = {"i": 1, "a": 2}
_MIN_SUM_COMPOSITION_CARBONS = 30  # Lipidyzer writes CER(24:0) for Cer 18:1;O2/24:0


class ChainDetail(IntEnum):
    """The levels of detail of a shorthand name, in ascending order."""

    SUM = auto()  # PC 34:1
    UNORDERED = auto()  # PC 16:0_18:1, or FA 18:1
    ORDERED = auto()  # PC 16:0/18:1
    FULL = auto()  # PC 16:0/18:1(9Z)


@dataclass(frozen=True)
class _ParsedLipidName:
    lipid_class: LipidClass
    chains: tuple[Chain, ...]  # in input order; a chain with 0 carbons is a free hydroxyl
    is_ordered: bool  # whether the chains' sn positions are specified
    unparsed_suffix: str
    ambiguity_reason: str  # why programs disagree on this name's formula; empty if they agree


def is_lipid_name(text: str) -> bool:
    """Check whether `text` starts like a shorthand name of any class, known or not. No SMILES does."""
    return _match_class_prefix(text) is not None


def has_known_lipid_class(text: str) -> bool:
    """Check for a supported class, which separates "PC 34:1" from a titled SMILES like "CCCCCC 6:0"."""
    class_match = _match_class_prefix(text)
    return class_match is not None and class_match["family"].lower() in _CLASS_NAMES


def _match_class_prefix(text: str) -> re.Match[str] | None:
    return _CLASS_PREFIX.match(normalize_lipid_name(text[: 2 * MAX_NAME_LENGTH])[0]) if ":" in text else None


def is_sum_composition(name: str) -> bool:
    """Check whether `name` is a shorthand name that several structures share. False for other text."""
    try:
        parsed = _parse_lipid_name(_select_most_specific_name(normalize_lipid_name(name)))
    except CCSBenchError:
        return False
    chains = [chain for chain in parsed.chains if chain.carbons]
    return (
        len(parsed.chains) < parsed.lipid_class.chain_count
        or not all(chain.is_fully_specified for chain in chains)
        or (not parsed.is_ordered and len(set(chains)) > 1)
    )


def get_chain_detail(name: str) -> ChainDetail:
    """Return how much a valid shorthand name says about its chains."""
    parsed = _parse_lipid_name(_select_most_specific_name(normalize_lipid_name(name)))
    if len(parsed.chains) < parsed.lipid_class.chain_count:
        return ChainDetail.SUM
    if not is_sum_composition(name):
        return ChainDetail.FULL
    return ChainDetail.ORDERED if parsed.is_ordered and len(parsed.chains) > 1 else ChainDetail.UNORDERED


def build_lipid_smiles(name: str) -> str:
    """Return a representative structure as a valid but non-canonical SMILES, or raise `InputError`."""
    try:
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(f"it is longer than {MAX_NAME_LENGTH} characters")
        return _build_smiles(_parse_lipid_name(_select_most_specific_name(normalize_lipid_name(name))))
    except CCSBenchError as error:
        raise InputError(f"lipid name {name[:80]!r}: {error}") from None


def _select_most_specific_name(alternatives: list[str]) -> str:
    """Return the alternative with the most chains. All valid ones must share a class and a formula."""
    classes_and_formulas, chain_counts = set(), {}
    for text in alternatives if len(alternatives) > 1 else ():
        with suppress(CCSBenchError):
            parsed = _parse_lipid_name(text)
            classes_and_formulas.add((parsed.lipid_class, _compute_formula(_build_smiles(parsed))))
            chain_counts[text] = len(parsed.chains)
    if len(classes_and_formulas) > 1:
        raise InputError("its alternatives are different lipids; give each its own row")
    return max(chain_counts, key=chain_counts.__getitem__, default=alternatives[0])


def _compute_formula(smiles: str) -> str:
    from rdkit import Chem  # imported lazily: `is_lipid_name` must not load RDKit
    from rdkit.Chem.rdMolDescriptors import CalcMolFormula

    return CalcMolFormula(Chem.MolFromSmiles(smiles))


def _build_smiles(name: _ParsedLipidName) -> str:
    if name.unparsed_suffix:
        raise InputError(f"{name.unparsed_suffix!r} is not understood")
    if name.ambiguity_reason:
        raise InputError(name.ambiguity_reason)
    chains, template = _assign_chains_to_slots(name), name.lipid_class.template
    if name.lipid_class.estolide:
        acyl, carrier = chains
        positions = carrier.hydroxyl_positions or (carrier.carbons // 2,)
        carrier_smiles = build_chain_smiles(
            replace(carrier, oxygens=carrier.oxygens or 1, hydroxyl_positions=positions)
        )
        return template.format(carrier_smiles.replace("(O)", f"(O{build_chain_smiles(acyl)})", 1))
    if name.lipid_class.sphingoid and chains[0].oxygens == 1:
        if not name.lipid_class.has_free_base:
            raise InputError("a deoxy base cannot carry a head group")
        template = template.replace("C(O)", "C", 1)
    return template.format(*(build_chain_smiles(chain) if chain.carbons else "" for chain in chains))


def _assign_chains_to_slots(name: _ParsedLipidName) -> list[Chain]:
    chains, slot_count = list(name.chains), name.lipid_class.chain_count
    if len(chains) > slot_count:  # as in LPC(16:0/0:0)
        chains = [chain for chain in chains if chain.carbons]
    if len(chains) == 1 < slot_count:
        if chains[0].positions:
            raise InputError("a sum composition has no double-bond positions")
        chains = split_sum_composition(chains[0], slot_count)
        if chains[-1].carbons < 2:
            raise InputError("it has too few carbons for a sum composition; name both chains")
    if len(chains) != slot_count or not any(chain.carbons for chain in chains):
        raise InputError(f"its class has {slot_count} chain{'s' * (slot_count > 1)}")
    if name.lipid_class.sphingoid and (chains[0].link != "sphingoid" or not chains[0].carbons):
        raise InputError("its first chain must be the sphingoid base")
    return chains


def _parse_lipid_name(text: str) -> _ParsedLipidName:
    class_match = _CLASS_PREFIX.match(text) if len(text) <= MAX_NAME_LENGTH else None
    if not class_match:
        raise InputError("it is not written like PC(34:1) or PC 16:0_18:1")
    class_name = ("L" if class_match["lyso"] else "") + class_match["family"]
    if class_name.lower() not in _CLASS_NAMES:
        raise InputError(f"the class {class_name} is unknown; give a SMILES")
    lipid_class = LIPID_CLASSES[_CLASS_NAMES[class_name.lower()]]

    chains: list[Chain] = []
    chain_matches: list[re.Match[str]] = []
    position, separators = class_match.end(), ""
    while len(separators) == len(chains) and (chain_match := _CHAIN.match(text, position)):
        chains.append(_parse_chain(chain_match, lipid_class, is_first=not chains))
        chain_matches.append(chain_match)
        position, separators = chain_match.end(), separators + (chain_match["separator"] or "")
    if len(separators) == len(chains):
        raise InputError("a chain is not written like 18:1")

    suffix = _NAME_SUFFIX.match(text, position)
    assert suffix  # every part of it is optional
    if suffix["hydroxyl"]:
        chains[-1] = replace(chains[-1], oxygens=chains[-1].oxygens + 1)
    if suffix["position"]:
        positions = ((int(suffix["position"]), "Z" if suffix["shape"] == "cis" else "E"),)
        chains = [
            replace(chain, positions=positions) if chain.double_bonds == 1 else chain for chain in chains
        ]
    ambiguity_reason = _get_ambiguity_reason(
        lipid_class, chain_matches, in_brackets=class_match[0].endswith("(")
    )
    return _ParsedLipidName(
        lipid_class, tuple(chains), set(separators) <= {"/"}, text[suffix.end() :], ambiguity_reason
    )


def _get_ambiguity_reason(
    lipid_class: LipidClass, chain_matches: list[re.Match[str]], in_brackets: bool
) -> str:
    """Return why programs disagree on the name's formula, or an empty string."""
    first_chain = chain_matches[0]
    if lipid_class.sphingoid:
        is_sum, is_marked = (
            len(chain_matches) < lipid_class.chain_count,
            bool(first_chain["prefix"] or first_chain["oxygens"]),
        )
        if first_chain["hydroxyl"] and not _has_free_hydroxyl_notation(first_chain, lipid_class):
            return "OH on a sphingoid base can be a count, a place or an extra; count all oxygens, as in ;O2"
        if is_sum and not is_marked and int(first_chain["carbons"]) < _MIN_SUM_COMPOSITION_CARBONS:
            return "it may name only the acyl chain; write both, as in Cer 18:1;O2/24:0, or a sum with ;O2"
    if lipid_class.estolide and len(chain_matches) == 1:
        return "programs differ on whether a FAHFA's sum counts its ester as a double bond; name both chains"
    if not in_brackets and any(chain["suffix"] == "p" and int(chain["bonds"]) for chain in chain_matches):
        return "programs differ on whether p counts the vinyl ether's double bond; write P- or O-"
    return ""


def _has_free_hydroxyl_notation(base: re.Match[str], lipid_class: LipidClass) -> bool:
    """Check whether a sphingoid base lists its free hydroxyls, as in the 2020 shorthand.

    A single `;3OH` can also be a count, unless the rest of the name is equally specific.
    """
    hydroxyl_text = base["hydroxyl"] or ""
    if base["prefix"] or base["oxygens"] or not hydroxyl_text.startswith(";") or hydroxyl_text == ";(OH)":
        return False
    if re.fullmatch(";[0-9]+OH", hydroxyl_text):
        return bool(base["positions"]) or (hydroxyl_text == ";2OH" and not lipid_class.has_free_base)
    return True


def _parse_chain(chain_match: re.Match[str], lipid_class: LipidClass, is_first: bool) -> Chain:
    mark = (chain_match["prefix"] or chain_match["suffix"] or " ")[0].lower()
    oxygens = int(chain_match["oxygens"].strip(";O") or 1) if chain_match["oxygens"] else 0
    hydroxyl_text = chain_match["hydroxyl"] or ""
    hydroxyl_count = int(hydroxyl_text[-1]) if hydroxyl_text[-1:].isdigit() else hydroxyl_text.count("OH")
    if lipid_class.sphingoid and is_first and mark not in _ETHERS:
        link = "sphingoid"
        if _has_free_hydroxyl_notation(chain_match, lipid_class):
            oxygens = int(not lipid_class.has_free_base)
        else:
            oxygens = oxygens or _BASE_OXYGENS.get(mark, 2)
    elif mark in (" ", *_BRANCHES) or (lipid_class.ethers and mark in _ETHERS):
        link = _ETHERS.get(mark, "acyl")
    else:
        raise InputError(
            f"the mark {mark!r} on {chain_match['carbons']}:{chain_match['bonds']} does not suit its class"
        )
    bond_positions = re.findall(r"([0-9]+)([EZ]?)", chain_match["positions"] or "")
    chain = Chain(
        carbons=int(chain_match["carbons"]),
        double_bonds=int(chain_match["bonds"]),
        link=link,
        oxygens=oxygens + hydroxyl_count,
        positions=tuple((int(position), geometry) for position, geometry in bond_positions),
        deuteriums=int(chain_match["deuteriums"] or 0),
        hydroxyl_positions=tuple(map(int, re.findall("([0-9]+)OH", hydroxyl_text))),
        branch=_BRANCHES.get(mark, 0),
        omega=int((chain_match["omega"] or "0").strip("(nw-)")),
    )
    if not chain.carbons and chain != Chain(0, 0):
        raise InputError("an empty position is written 0:0")
    return chain
