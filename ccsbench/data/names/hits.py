"""The evidence that a name denotes a molecule, and the vote between conflicting evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.errors import format_truncated_list

MIN_VOTE_RATIO = 1.25  # a structure wins only if its score exceeds every other's by this factor


class Evidence(Enum):
    """A type of link from a name to a molecule. Of one skeleton's hits, the lowest `tier` sets the isomer."""

    USER_NAME = 0, 1000.0
    PREFERRED_NAME = 1, 3.0  # the dictionary's main name or CAS number
    SOURCE_NAME = 1, 2.0
    COPIED_NAME = 1, 0.5  # in a table that republishes other sources
    COMMON_SYNONYM = 2, 1.5  # early in the dictionary's list
    RARE_SYNONYM = 2, 1.0
    LISTED_SYNONYM = 2, 0.9  # in a source's list of several names, which often mixes up related compounds
    PARTIAL_NAME = 3, 0.75  # equal apart from a prefix such as L-
    CONTRADICTED_SYNONYM = 4, 0.0  # listed with a name of another compound

    def __init__(self, tier: int, weight: float) -> None:
        self.tier = tier
        self.weight = weight


class NameHit(NamedTuple):
    """One source's statement that `name` denotes a molecule."""

    smiles: str
    molecule: str  # the InChIKey without its protonation flag
    name: str  # as the source has it; for the dictionary, the compound's main name
    source: str
    evidence: Evidence

    @property
    def skeleton(self) -> str:
        """The InChIKey's connectivity block."""
        return self.molecule[SKELETON_SLICE]


def lacks_main_name(hits: list[NameHit]) -> bool:
    """Check whether `hits` has only synonyms and partial names, or is empty."""
    return all(hit.evidence.tier > Evidence.SOURCE_NAME.tier for hit in hits)


def describe_weak_evidence(hits: list[NameHit]) -> str:
    """Return a note if only partial names or a source's lists of synonyms support `hits`, or else ""."""
    evidence_types = {hit.evidence for hit in hits}
    if evidence_types == {Evidence.PARTIAL_NAME}:
        return f"a partial match to {format_truncated_list(sorted({repr(hit.name) for hit in hits}), 3)}"
    if evidence_types <= {Evidence.LISTED_SYNONYM, Evidence.PARTIAL_NAME}:
        return "only a source's list of synonyms has this name, so check the structure"
    return ""


def select_winning_hits(hits: Iterable[NameHit], get_key: Callable[[NameHit], str]) -> list[NameHit]:
    """Return the hits of the key with the highest score, and of each key that is too close to it to lose.

    A key's score is the sum, over sources, of the source's strongest evidence.
    """
    hits = [hit for hit in hits if hit.evidence.weight]
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for hit in sorted(hits, key=lambda hit: hit.evidence.weight):
        weights[get_key(hit)][hit.source] = hit.evidence.weight
    scores = {key: sum(source_weights.values()) for key, source_weights in weights.items()}
    min_score = max(scores.values(), default=0) / MIN_VOTE_RATIO
    return [hit for hit in hits if scores[get_key(hit)] >= min_score]
