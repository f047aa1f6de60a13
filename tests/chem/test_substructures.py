import pytest

from ccsbench.chem.substructures import filter_by_substructure
from ccsbench.errors import InvalidArgumentError


@pytest.mark.parametrize("pattern", ["F.F.F.F.F.F.F.[Br]", "F.F.F.Br", "[$(F.F.F.F.F.[Br])]"])
def test_filter_by_substructure_limits_fragment_count(pattern):
    with pytest.raises(InvalidArgumentError, match="at most 3 fragments"):
        filter_by_substructure(["FCF"], pattern)


@pytest.mark.parametrize("pattern", ["F.F.C1=CC=CC=C1", "[$(Fc)].[F].c1ccccc1"])
def test_filter_by_substructure_maps_fragments_to_distinct_atoms(pattern):
    assert filter_by_substructure(["Fc1ccccc1", "Fc1ccccc1F", "FCCF"], pattern) == ["Fc1ccccc1F"]
