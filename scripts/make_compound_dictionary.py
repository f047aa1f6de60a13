"""Write the packaged compound dictionary. It needs the extra `names`, and the edition `full`."""

from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.chem.structures import Structure, try_standardize_structure
from ccsbench.data.edition.measurement_index import require_measurement_index
from ccsbench.data.names.dictionary import (
    PACKAGED_DIRECTORY,
    Compound,
    iter_chemicals_compounds,
    write_dictionary,
)

MIN_SYNONYM_COUNT = 30  # a proxy for how well known an unmeasured compound is


def set_parent_inchikey(compound: Compound) -> Compound:
    """Give a salt the InChIKey of its standardized parent, under which editions store it."""
    parent = try_standardize_structure(compound.smiles) if "." in compound.smiles else None
    return compound._replace(inchikey=parent.inchikey) if isinstance(parent, Structure) else compound


def main() -> None:
    measured_skeletons = set(require_measurement_index("full").ions["skeleton"])
    compounds = [
        compound
        for compound in map(set_parent_inchikey, iter_chemicals_compounds())
        if compound.inchikey[SKELETON_SLICE] in measured_skeletons
        or len(compound.synonyms) >= MIN_SYNONYM_COUNT
    ]
    write_dictionary(sorted(compounds, key=lambda compound: compound.inchikey), PACKAGED_DIRECTORY)
    print(f"Wrote {len(compounds):,} compounds to {PACKAGED_DIRECTORY}.")


if __name__ == "__main__":
    main()
