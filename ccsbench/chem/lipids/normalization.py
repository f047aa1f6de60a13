"""Normalization of the lipid name variants of databases and programs to standard shorthand."""

import re

_CHAIN = r"([0-9]{1,3}):([0-9]{1,2})"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)^(w/o MS2|no MS2|low score): ?", ""),  # MS-DIAL's low-confidence prefixes
        (r"(;? ?\[[0-9]?M[+-][^\]]*\][0-9]?[+-]|[+-](H|Na|K|NH4|HCOO|CH3COO|H-H2O))$", ""),  # an adduct
        (r"\[(rac|U|[0-9]'(,[0-9]')*|[RS])\]|(?i:[ _-]sn-?[12]$)", ""),
        (r"^CL\(1'-\[(.*)\],3'-\[(.*)\]\)", r"CL(\1/\2)"),
        (r"^(?i:(PE|PI|CDP|LPE)-(Cer|NMe2?|DA?G))", r"\1\2"),
        (rf"^(TA?G[ (]*{_CHAIN})-FA ?{_CHAIN}", r"\1"),  # a sum composition with one known chain
        (r"(?<=[0-9)])\+([1-9]?O)(?=[/_)]|$)", r";\1"),
        (r"\bDM(?=[0-9]+:)", "P-"),
        (r"\bh([0-9]+:[0-9]+)", r"\1(OH)"),
        (r"(?<=/)([0-9]{1,2})-O-([0-9]+:[0-9]+(?:\([^)]*\))?)", r"\2;\1OH"),  # an estolide's ester position
    )
]
_ALTERNATIVE_SEPARATOR = re.compile(r" ?[|;] ?(?=[A-Za-z][A-Za-z0-9-]+[ (]+[A-Za-z-]{0,3}[0-9]+:[0-9])")
_PARTIAL_SUMS = re.compile(rf"(TA?G|CL)[ (]+{_CHAIN}[_/-]([2-9][0-9]):([0-9]{{1,2}})\)?")
_MIN_TWO_CHAIN_CARBONS = 26


def normalize_lipid_name(name: str) -> list[str]:
    """Return the standard shorthand of each alternative in `name`; `PE 36:2|PE 18:1_18:1` has two."""
    return [
        _rewrite_name(alternative) for alternative in _ALTERNATIVE_SEPARATOR.split(" ".join(name.split()))
    ]


def _rewrite_name(name: str) -> str:
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name)
    if (match := _PARTIAL_SUMS.fullmatch(name)) and int(match[4]) >= _MIN_TWO_CHAIN_CARBONS:
        return f"{match[1]} {int(match[2]) + int(match[4])}:{int(match[3]) + int(match[5])}"
    return name
