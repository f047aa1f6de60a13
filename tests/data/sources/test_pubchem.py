import json
import socket
import time
from functools import partial
from itertools import pairwise
from urllib.parse import parse_qs

import pytest

import ccsbench
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.curation.structure_lookup import resolve_missing_structures
from ccsbench.data.sources import pubchem
from ccsbench.data.sources.rows import RawRow
from ccsbench.utils import http

CAFFEINE, ALANINE = "Cn1c(=O)c2c(ncn2C)n(C)c1=O", "C[C@H](N)C(=O)O"
COMPOUNDS = {
    pubchem.PROBE_NAME: ["O"],
    "58-08-2": [CAFFEINE],
    "alanine": [ALANINE, "C[C@@H](N)C(=O)O"],
    "vague": [CAFFEINE, ALANINE],
    "isomers": [ALANINE, "NCCC(=O)O"],
}


def make_fault(status, code):
    return status, json.dumps({"Fault": {"Code": f"PUGREST.{code}", "Message": code}}).encode()


QUERY_FAULTS = {
    "400": make_fault(400, "BadRequest"),
    "500": make_fault(500, "ServerError"),
    "504": make_fault(504, "Timeout"),
    "without a SMILES": (200, b'{"PropertyTable": {"Properties": [{"CID": 1, "SMILES": "C"}, {"CID": 2}]}}'),
}


def make_response(identifier):
    hits = [{"CID": n, "SMILES": smiles} for n, smiles in enumerate(COMPOUNDS.get(identifier, []), 1)]
    if not hits:
        return make_fault(404, "NotFound")
    return 200, json.dumps({"PropertyTable": {"Properties": hits}}).encode()


class FakePubChemServer:
    """A request handler that responds like PUG REST once its queue of `faults` is empty."""

    def __init__(self):
        self.faults, self.identifiers, self.times = [], [], []
        self.fault_by_identifier = {}

    def __call__(self, path, body):
        assert path.endswith("/property/SMILES/JSON")
        [[identifier]] = parse_qs(body).values()
        self.identifiers.append(identifier)
        self.times.append(time.monotonic())
        fault = self.faults.pop(0) if self.faults else self.fault_by_identifier.get(identifier)
        if fault == "hang":
            time.sleep(1.5)
            return 504, b""
        return fault or make_response(identifier)


@pytest.fixture
def fake_pubchem(start_server, monkeypatch, tmp_path):
    server = FakePubChemServer()
    monkeypatch.setenv("CCSBENCH_PUBCHEM_URL", start_server(server))
    monkeypatch.setenv("CCSBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(http, "RETRY_POLICY", http.RETRY_POLICY.new(total=1))
    return server


def resolve_row(**fields):
    raw = RawRow("lab", "lab.csv", 2, 130.0, "[M+H]+", **fields)
    [curated_row] = Curator(
        None, resolve_structures=partial(resolve_missing_structures, measurement_index=None, pubchem=True)
    ).check_rows([raw])
    return curated_row.reason or curated_row.structure.smiles


def test_resolve_missing_structures_distinguishes_outcomes(fake_pubchem):
    assert resolve_row(cas="58-08-2") == resolve_row(name="vague", mz=195.09) == CAFFEINE
    assert resolve_row(name="alanine") == "CC(N)C(=O)O"
    assert resolve_row(name="vague") == resolve_row(name="isomers", mz=90.05) == "pubchem_ambiguous"
    assert resolve_row(name="nothing") == resolve_row(cas="58-08-2", formula="C3H7NO2") == "pubchem_not_found"


def test_resolve_missing_structures_skips_invalid_cas(fake_pubchem):
    for cas in ("58-08-3", "1975-05-08", "12/6/54"):
        assert resolve_row(cas=cas) == "needs_structure"
    assert not fake_pubchem.identifiers


@pytest.mark.parametrize(
    "fault",
    [
        (503, b"<html>Busy</html>"),
        (200, b"<html>Log in</html>"),
        (404, b"<html>Proxy</html>"),
        (200, b"{}"),
        (404, b"[]"),
        (200, b"{", {"Content-Length": 100}),
        "hang",
    ],
)
def test_fetch_smiles_does_not_cache_failure(fake_pubchem, fault, monkeypatch):
    fake_pubchem.faults = [fault] * 2
    with (
        monkeypatch.context() as patch,
        pytest.raises(pubchem.PubChemUnavailableError, match="same command"),
    ):
        patch.setattr(http, "READ_TIMEOUT_SECONDS", 1.0)
        resolve_row(cas="58-08-2")
    fake_pubchem.faults = []
    assert resolve_row(cas="58-08-2") == CAFFEINE


@pytest.mark.parametrize("cause", QUERY_FAULTS)
def test_fetch_smiles_skips_failing_identifier_without_caching(fake_pubchem, cause):
    fake_pubchem.fault_by_identifier["alanine"] = QUERY_FAULTS[cause]
    client = pubchem.PubChemClient()
    assert client.fetch_smiles("alanine", "name") == []
    assert cause in client.get_failure("alanine", "name")
    request_count = len(fake_pubchem.identifiers)
    assert client.fetch_smiles("alanine", "name") == []
    assert len(fake_pubchem.identifiers) == request_count
    assert client.fetch_smiles("58-08-2", "name") == [CAFFEINE]

    fake_pubchem.fault_by_identifier.clear()
    assert pubchem.PubChemClient().fetch_smiles("alanine", "name") == COMPOUNDS["alanine"]


@pytest.mark.parametrize("cause", QUERY_FAULTS)
def test_fetch_smiles_raises_if_every_query_fails(fake_pubchem, cause):
    fake_pubchem.faults = [QUERY_FAULTS[cause]] * 4
    with pytest.raises(pubchem.PubChemUnavailableError, match=f"'alanine'.*{cause}") as raised:
        pubchem.PubChemClient().fetch_smiles("alanine", "name")
    assert "KeyError" not in str(raised.value)


def test_fetch_smiles_honours_retry_after(fake_pubchem):
    fake_pubchem.faults = [(*make_fault(503, "ServerBusy"), {"Retry-After": 1})]
    assert pubchem.PubChemClient().fetch_smiles("58-08-2", "name") == [CAFFEINE]
    assert fake_pubchem.times[1] - fake_pubchem.times[0] >= 1


def test_fetch_smiles_limits_rate_of_retries(fake_pubchem):
    fake_pubchem.faults = [(200, b"{", {"Content-Length": 100})]
    assert pubchem.PubChemClient().fetch_smiles("58-08-2", "name") == [CAFFEINE]
    assert fake_pubchem.times[1] - fake_pubchem.times[0] > 0.2


def test_fetch_smiles_raises_if_connection_fails(fake_pubchem, monkeypatch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CCSBENCH_PUBCHEM_URL", f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}")
        with pytest.raises(pubchem.PubChemUnavailableError, match="alanine"):
            pubchem.PubChemClient().fetch_smiles("alanine", "name")


@pytest.mark.parametrize(("old_smiles", "expected"), [([], [CAFFEINE]), (["C"], ["C"])])
def test_fetch_smiles_revalidates_only_empty_legacy_entries(fake_pubchem, tmp_path, old_smiles, expected):
    pubchem.PubChemClient().fetch_smiles("58-08-2", "name")
    [path] = (tmp_path / "cache" / "pubchem").glob("*.json")
    path.write_text(json.dumps({"namespace": "name", "identifier": "58-08-2", "smiles": old_smiles}))
    assert pubchem.PubChemClient().fetch_smiles("58-08-2", "name") == expected


def test_resolve_missing_structures_tries_next_identifier(fake_pubchem):
    fake_pubchem.fault_by_identifier["58-08-2"] = QUERY_FAULTS["400"]
    assert resolve_row(cas="58-08-2", name="vague", mz=195.09) == CAFFEINE
    assert resolve_row(cas="58-08-2", name="nothing") == "pubchem_failed"
    assert resolve_row(cas="58-08-2", name="vague") == "pubchem_ambiguous"


def test_build_continues_after_persistent_timeout(fake_pubchem, tmp_path):
    fake_pubchem.fault_by_identifier["alanine"] = QUERY_FAULTS["504"]
    table = {"name": ["alanine", "58-08-2"], "adduct": ["[M+H]+"] * 2, "ccs": [120, 140]}
    edition = ccsbench.build(add=table, name="lab", alone=True, data_dir=tmp_path, pubchem=True)
    assert edition.provenance()["reason"].tolist() == ["pubchem_failed", "only_value"]
    assert "pubchem_failed" in (edition.folder / "report.html").read_text(encoding="utf-8")


def test_predict_continues_after_persistent_timeout(fake_pubchem):
    fake_pubchem.fault_by_identifier["alanine"] = QUERY_FAULTS["504"]
    rows = ccsbench.predict(["alanine", "58-08-2"], "[M+H]+", pubchem=True)
    assert rows["smiles_used"].tolist() == ["", CAFFEINE]
    assert "look-up of 'alanine' failed" in rows["status"][0] and "504" in rows["status"][0]


def test_build_limits_request_rate_and_reuses_cache(fake_pubchem, tmp_path):
    table = tmp_path / "lab.csv"
    table.write_text("Name,CAS,Adduct,CCS\ncaffeine,58-08-2,M+H,140\nalanine,,M+H,120\nnothing,,M+H,150\n")
    options = {"add": table, "name": "lab", "alone": True, "data_dir": tmp_path}
    assert ccsbench.build(**options).provenance()["reason"].tolist()[2] == "needs_structure"
    assert not fake_pubchem.identifiers

    first = ccsbench.build(**options, pubchem=True, replace=True)
    assert first.provenance()["reason"].tolist() == ["only_value", "only_value", "pubchem_not_found"]
    assert all(later - earlier > 0.2 for earlier, later in pairwise(fake_pubchem.times))
    assert ccsbench.build(**options, pubchem=True).digest == first.digest
    assert len(fake_pubchem.identifiers) == 3


def test_predict_sends_only_names_on_request(fake_pubchem):
    queries = ["58-08-2x", "alanine", "vague", CAFFEINE, "CC(=O)Xx"]
    assert ccsbench.predict(queries, "[M+H]+")["ccs_pred"].count() == 2 and not fake_pubchem.identifiers
    rows = ccsbench.predict([*queries, "58-08-2"], "[M+H]+", pubchem=True)
    assert fake_pubchem.identifiers == [*queries[:3], "58-08-2"]
    assert rows["smiles_used"].tolist() == ["", "CC(N)C(=O)O", "", CAFFEINE, "", CAFFEINE]
    assert "from PubChem" in rows["note"][1] and "names 2 structures" in rows["status"][2]
