"""Lipid chains: splitting of sum compositions, default double-bond positions, and SMILES generation."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ccsbench.errors import InputError

_CHAINS_BY_FREQUENCY = (
    (16, 0), (18, 1), (18, 0), (18, 2), (20, 4), (22, 6), (16, 1), (14, 0), (20, 3), (18, 3), (20, 5),
    (22, 5), (22, 4), (20, 1), (20, 0), (15, 0), (17, 0), (20, 2), (12, 0), (17, 1),
)  # fmt: skip
_DEFAULT_OMEGAS = {(14, 1): 5, (16, 1): 7, (18, 3): 3}


@dataclass(frozen=True)
class Chain:
    """One chain of a lipid, or the sum composition of several."""

    carbons: int
    double_bonds: int
    link: str = "acyl"  # or "alkyl", "alkenyl" (a plasmalogen, whose 1Z bond is not counted), "sphingoid"
    oxygens: int = 0  # hydroxyls, counting those on a sphingoid base's first and third carbons
    positions: tuple[tuple[int, str], ...] = ()  # of the double bonds, each with "E", "Z" or ""
    deuteriums: int = 0
    hydroxyl_positions: tuple[int, ...] = ()
    branch: int = 0  # a methyl branch's distance from the end: 1 for an iso chain, 2 for an anteiso one
    omega: int = 0  # the last double bond's distance from the end, if the name gives it

    @property
    def is_fully_specified(self) -> bool:
        """Whether the name determines this chain's structure."""
        if self.link == "sphingoid":
            return self.oxygens <= 3 and len(self.positions) == self.double_bonds
        return not self.oxygens and len(self.positions) == self.double_bonds


def split_sum_composition(total: Chain, chain_count: int) -> list[Chain]:
    """Return the most common chains that sum to `total`. The first keeps the link type of `total`."""
    if total.link == "sphingoid":
        base = Chain(18, int(total.double_bonds > 0 and total.oxygens < 3), total.link, min(total.oxygens, 3))
        acyl = Chain(total.carbons - 18, total.double_bonds - base.double_bonds)
        return [base, replace(acyl, oxygens=total.oxygens - base.oxygens, deuteriums=total.deuteriums)]
    _, sizes = _find_lowest_cost_sizes(total.carbons, total.double_bonds, chain_count)
    if not sizes:
        raise InputError(f"{chain_count} chains cannot add up to {total.carbons}:{total.double_bonds}")
    chains = [Chain(*size) for size in sorted(sizes, key=lambda size: size[::-1])]
    chains[0] = replace(chains[0], link=total.link)
    chains[-1] = replace(chains[-1], oxygens=total.oxygens, deuteriums=total.deuteriums)
    return chains


@lru_cache(maxsize=65536)
def _find_lowest_cost_sizes(
    carbons: int, bonds: int, chain_count: int
) -> tuple[float, tuple[tuple[int, int], ...]]:
    """Return the minimum total rarity cost and its `(carbons, double bonds)` pairs; none if infeasible."""
    if chain_count == 1:
        is_possible = carbons >= 2 and 3 * bonds < carbons
        return (
            (_compute_rarity_cost(carbons, bonds), ((carbons, bonds),)) if is_possible else (float("inf"), ())
        )
    best: tuple[float, tuple[tuple[int, int], ...]] = float("inf"), ()
    for length in range(max(2, carbons // chain_count - 3), carbons // chain_count + 2):
        for first_bonds in range(min(bonds, 8) + 1):
            cost, first = _find_lowest_cost_sizes(length, first_bonds, 1)
            rest_cost, rest = _find_lowest_cost_sizes(carbons - length, bonds - first_bonds, chain_count - 1)
            best = min(best, (cost + rest_cost, first + rest))
    return best


def _compute_rarity_cost(carbons: int, bonds: int) -> float:
    if (carbons, bonds) in _CHAINS_BY_FREQUENCY:
        return _CHAINS_BY_FREQUENCY.index((carbons, bonds))
    return 25 + 5 * (carbons % 2) + (carbons - 18) ** 2 / 4 + bonds**2


def build_chain_smiles(chain: Chain) -> str:
    """Return the SMILES fragment of a chain, starting at C1, or at C4 for a sphingoid base."""
    first_carbon = 4 if chain.link == "sphingoid" else 1
    if chain.carbons < first_carbon + 1:
        raise InputError(f"a chain of {chain.carbons} carbons is too short")
    if chain.branch:  # `carbons` includes the methyl
        chain = replace(chain, carbons=chain.carbons - 1)
    atoms = dict.fromkeys(range(first_carbon, chain.carbons + 1), "C")
    if chain.branch:
        if chain.carbons - chain.branch <= first_carbon:
            raise InputError("a chain is too short to branch")
        atoms[chain.carbons - chain.branch] = "C(C)"
    if chain.link == "acyl":
        atoms[1] = "C(=O)"

    bonds: dict[int, str] = {}  # keyed by the bond's second carbon
    for position, geometry in _resolve_double_bonds(chain):
        if atoms.get(position) != "C" or position >= chain.carbons or bonds.get(position) == "=":
            raise InputError(f"a double bond cannot start at carbon {position}")
        bonds[position + 1] = "="
        if geometry and position + 1 < chain.carbons:
            previous_direction = bonds.setdefault(position, "/")
            bonds[position + 2] = (
                previous_direction if geometry == "E" else {"/": "\\", "\\": "/"}[previous_direction]
            )

    saturated = [
        carbon
        for carbon in atoms
        if carbon > 1 and atoms[carbon] == "C" and "=" not in (bonds.get(carbon), bonds.get(carbon + 1))
    ]
    hydroxyl_count = max(chain.oxygens - 2, 0) if chain.link == "sphingoid" else chain.oxygens
    if not 0 <= hydroxyl_count <= len(saturated):
        raise InputError(f"a chain cannot have {chain.oxygens} oxygens")
    # A ceramide's third hydroxyl is on C4 or the acyl's C2; oxidation of other chains is near a double bond.
    start = min((carbon for carbon in bonds if chain.link != "sphingoid"), default=0)
    for carbon in sorted(
        saturated, key=lambda carbon: (carbon not in chain.hydroxyl_positions, carbon < start)
    )[:hydroxyl_count]:
        atoms[carbon] = "C(O)"
    _add_terminal_deuteriums(atoms, saturated, chain.deuteriums)
    return "".join(bonds.get(carbon, "") + atom for carbon, atom in atoms.items())


def _add_terminal_deuteriums(atoms: dict[int, str], saturated: list[int], deuteriums: int) -> None:
    for carbon in reversed(saturated):
        if atoms[carbon] == "C":
            label_count = min(deuteriums, 3 if carbon == max(atoms) else 2)
            atoms[carbon] += "([2H])" * label_count
            deuteriums -= label_count
    if deuteriums:
        raise InputError("a chain cannot hold that many deuterium atoms")


def _resolve_double_bonds(chain: Chain) -> list[tuple[int, str]]:
    vinyl_ether = [(1, "Z")] if chain.link == "alkenyl" else []
    if chain.positions:
        if len(dict(chain.positions)) != chain.double_bonds or len(chain.positions) != chain.double_bonds:
            raise InputError(f"it lists {len(chain.positions)} positions for {chain.double_bonds} bonds")
        if vinyl_ether and 1 in dict(chain.positions):
            raise InputError("P- already stands for the double bond at carbon 1")
        return vinyl_ether + sorted(chain.positions)
    if chain.link == "sphingoid" and chain.double_bonds and chain.oxygens < 3:
        return [(4, "E"), *_compute_default_positions(chain.carbons, chain.double_bonds - 1, min_position=6)]
    min_position = {"acyl": 2, "sphingoid": 6}.get(chain.link, 3)
    return vinyl_ether + _compute_default_positions(
        chain.carbons, chain.double_bonds, min_position, chain.omega
    )


def _compute_default_positions(
    carbons: int, count: int, min_position: int, omega: int = 0
) -> list[tuple[int, str]]:
    """Return methylene-interrupted cis bonds in the n-9, n-6 or n-3 series; closer in a short chain."""
    omega = omega or _DEFAULT_OMEGAS.get((carbons, count), 9 if count == 1 else 6 if count < 5 else 3)
    for step, from_end in ((3, omega), (3, 3), (3, 2), (2, 2), (2, 1)):
        first_position = carbons - from_end - step * (count - 1)
        if first_position >= min_position or not count:
            return [(first_position + step * n, "Z") for n in range(count)]
    raise InputError(f"{count} double bonds do not fit a chain of {carbons} carbons")
