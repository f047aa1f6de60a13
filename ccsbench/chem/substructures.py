"""Substructure search."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

from rdkit import Chem, rdBase

from ccsbench.errors import InvalidArgumentError
from ccsbench.utils.parallel import map_batches_parallel

MAX_PATTERN_LENGTH = 500
MAX_PATTERN_FRAGMENTS = 3  # the time to match is exponential in their count


def filter_by_substructure(smiles: list[str], pattern: str) -> list[str]:
    """Return the SMILES that contain `pattern`.

    `pattern` is parsed as a SMILES, so that Kekulé and aromatic rings both match, or else as a SMARTS.
    """
    _parse_pattern(pattern)  # fail before starting workers
    return list(
        compress(
            smiles, map_batches_parallel(partial(_match_batch, pattern), smiles, "Searching", None, 2000)
        )
    )


def _match_batch(pattern: str, smiles: Sequence[str]) -> list[bool]:
    query = _parse_pattern(pattern)
    fragments = Chem.GetMolFrags(query, asMols=True, sanitizeFrags=False)
    # Most molecules lack one fragment, which is much faster to establish than that no placement exists.
    queries = [*fragments, query] if len(fragments) > 1 else [query]
    return [all(map(mol.HasSubstructMatch, queries)) for mol in map(Chem.MolFromSmiles, smiles)]


def _parse_pattern(pattern: str) -> Chem.Mol:
    if pattern.count(".") >= MAX_PATTERN_FRAGMENTS:
        expected = f"at most {MAX_PATTERN_FRAGMENTS} fragments separated by dots"
        raise InvalidArgumentError.from_value("substructure", pattern[:80], expected)
    # In brackets, the two languages differ: [OH] counts hydrogens only as SMARTS.
    parsers = [Chem.MolFromSmiles] * (not set(pattern) & set("[*~")) + [Chem.MolFromSmarts]
    with rdBase.BlockLogs():
        for parse in parsers if len(pattern) <= MAX_PATTERN_LENGTH and len(pattern.split()) == 1 else ():
            if (query := parse(pattern)) is not None:
                return query
    expected = f"a SMARTS or SMILES of at most {MAX_PATTERN_LENGTH} characters"
    raise InvalidArgumentError.from_value("substructure", pattern[:80], expected)
