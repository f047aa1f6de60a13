from math import nan

import pytest

from ccsbench.chem.adducts import AdductError, parse_adduct
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, list_equivalent_ions, resolve_ion
from ccsbench.chem.structures import standardize_structure

CHOLINE_CHLORIDE = "C[N+](C)(C)CCO.[Cl-]"


def create_request(smiles, adduct, mz=nan):
    return IonRequest(standardize_structure(smiles), parse_adduct(adduct), mz)


@pytest.mark.parametrize(
    ("adduct", "mz", "policy"),
    [
        ("[M]+", nan, IonPolicy.REQUIRE_MZ),
        ("[M-Cl]+", nan, IonPolicy.REQUIRE_MZ),
        ("[M+H]+", 104.107, IonPolicy.REQUIRE_MZ),
        ("[M+H]+", nan, IonPolicy.RELABEL),
    ],
)
def test_resolve_ion_relabels_permanent_cation(adduct, mz, policy):
    ion = resolve_ion(create_request(CHOLINE_CHLORIDE, adduct, mz), policy)
    assert (ion.adduct.name, ion.mz) == ("[M]+", pytest.approx(104.1070, abs=1e-4))


@pytest.mark.parametrize(
    ("adduct", "mz", "policy"),
    [
        ("[M+H]+", nan, IonPolicy.REQUIRE_MZ),
        ("[M+H]+", 105.11, IonPolicy.REQUIRE_MZ),
        ("[M+H]+", 105.11, IonPolicy.RELABEL),
        ("[M+Na]+", nan, IonPolicy.RELABEL),
        ("[M-H]-", nan, IonPolicy.RELABEL),
    ],
)
def test_resolve_ion_rejects_other_adducts_of_cation(adduct, mz, policy):
    with pytest.raises(AdductError, match=r"\[M\]\+"):
        resolve_ion(create_request(CHOLINE_CHLORIDE, adduct, mz), policy)


def test_resolve_ion_equates_inner_salt_and_cation():
    requests = create_request("C[N+](C)(C)CC(=O)[O-]", "[M+H]+"), create_request("C[N+](C)(C)CC(=O)O", "[M]+")
    ions = [resolve_ion(request, policy) for request in requests for policy in IonPolicy]
    assert len({ion.id for ion in ions}) == 1
    assert ions[0].mz == pytest.approx(118.0863, abs=1e-4)


@pytest.mark.parametrize("adduct", ["[M]+", "[M+H]+"])
def test_list_equivalent_ions_includes_both_cation_labels(adduct):
    ions = list_equivalent_ions(create_request(CHOLINE_CHLORIDE, adduct))
    assert [ion.adduct.name for ion in ions] == ["[M]+", "[M+H]+"]
