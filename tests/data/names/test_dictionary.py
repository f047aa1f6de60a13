import pytest

from ccsbench.chem.name_normalization import compute_name_key
from ccsbench.data.names.dictionary import (
    Compound,
    CompoundDictionary,
    iter_chemicals_compounds,
    load_packaged_dictionary,
    write_dictionary,
)
from ccsbench.data.names.hits import Evidence

ETHANOL_KEY = "LFQSCWFLJHTTHZ-UHFFFAOYSA-N"


def test_write_dictionary_ranks_and_filters_synonyms(tmp_path):
    synonyms = ["Ethyl alcohol", "spirit [usp]", *(f"code {number}" for number in range(40)), "8000-16-6"]
    write_dictionary([Compound("ethanol", "64-17-5", "CCO", ETHANOL_KEY, synonyms)], tmp_path)
    dictionary = CompoundDictionary(tmp_path)
    expected = {
        "64-17-5": [Evidence.PREFERRED_NAME],
        "ethyl-alcohol": [Evidence.COMMON_SYNONYM],
        "code 20": [Evidence.RARE_SYNONYM],
        "8000-16-6": [Evidence.RARE_SYNONYM],
        "code 39": [],
        "spirit [usp]": [],
    }
    actual = {
        name: [hit.evidence for hit in dictionary.find_hits(compute_name_key(name))] for name in expected
    }
    assert actual == expected
    assert [hit.smiles for hit in dictionary.find_by_molecule(ETHANOL_KEY[:25])] == ["CCO"]


@pytest.mark.parametrize("name", ["2,4-D", "(+)-catechin", "β-alanine", "adenosine 5'-triphosphate"])
def test_load_packaged_dictionary_uses_current_name_keys(name):
    assert load_packaged_dictionary().find_hits(compute_name_key(name))


@pytest.mark.slow
def test_iter_chemicals_compounds_yields_organic_compounds():
    pytest.importorskip("chemicals")
    key_by_cas = {compound.cas: compound.inchikey for compound in iter_chemicals_compounds()}
    assert key_by_cas["64-17-5"] == ETHANOL_KEY and "7732-18-5" not in key_by_cas and len(key_by_cas) > 60_000
