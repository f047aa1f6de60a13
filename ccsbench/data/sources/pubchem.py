"""A PubChem client: PubChemPy's requests, with a timeout, a rate limit, retries and a disk cache."""

import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Literal

from ccsbench.errors import DownloadError
from ccsbench.utils.files import get_cache_directory, read_json, write_json

logger = logging.getLogger(__name__)

DEFAULT_BASE_URL = "https://pubchem.ncbi.nlm.nih.gov/rest/pug"
REQUEST_INTERVAL_SECONDS = 0.25  # PubChem allows five requests a second
PROBE_NAME = "water"  # a name that a working server always resolves

Namespace = Literal["inchikey", "name"]  # PubChem finds CAS numbers among names


class PubChemUnavailableError(DownloadError):
    """The service failed, which says nothing about whether the compound exists."""


class _QueryError(Exception):
    """A failure that one identifier can cause: status 400, 500 or 504, or a hit without a SMILES."""


class PubChemClient:
    """A client of PUG REST at `CCSBENCH_PUBCHEM_URL`, or else at PubChem itself."""

    def __init__(self) -> None:
        self.base_url = (os.environ.get("CCSBENCH_PUBCHEM_URL") or DEFAULT_BASE_URL).rstrip("/")
        self._next_request_time = 0.0
        self._failures: dict[tuple[str, Namespace], str] = {}  # in memory only, so the next run retries them

    def fetch_smiles(self, identifier: str, namespace: Namespace) -> list[str]:
        """Return the SMILES of every hit. Hits and PubChem's own "not found" are cached on disk.

        The list is also empty if the query fails while the service answers others. That logs a warning,
        and `get_failure` returns the cause.

        Raises:
            PubChemUnavailableError: The service is unreachable or busy, or fails for `PROBE_NAME` too.
        """
        key = hashlib.sha256(f"{namespace} {identifier}".encode()).hexdigest()
        path = get_cache_directory("pubchem") / f"{key}.json"
        entry = read_json(path) if path.exists() else {}
        # An empty entry without `not_found` is from an earlier release, which also cached status 400.
        if entry.get("smiles") or entry.get("not_found"):
            return entry["smiles"]
        if self.get_failure(identifier, namespace):
            return []
        try:
            hits = self._query_smiles(identifier, namespace)
        except _QueryError as error:
            self._require_working_service(identifier, error)
            self._failures[identifier, namespace] = str(error)
            logger.warning(f"The PubChem look-up of {identifier!r} failed ({error}), so it is skipped.")
            return []
        write_json(
            path, {"namespace": namespace, "identifier": identifier, "smiles": hits, "not_found": not hits}
        )
        return hits

    def get_failure(self, identifier: str, namespace: Namespace) -> str | None:
        """Return the cause if this client's query for `identifier` failed, or else None."""
        return self._failures.get((identifier, namespace))

    def _require_working_service(self, identifier: str, cause: _QueryError) -> None:
        """Query `PROBE_NAME`, uncached, to distinguish an outage from a failure of `identifier` alone."""
        try:
            is_working = bool(self._query_smiles(PROBE_NAME, "name"))
        except (_QueryError, PubChemUnavailableError):
            is_working = False
        if not is_working:
            raise _create_unavailable_error(identifier, cause) from None

    def _query_smiles(self, identifier: str, namespace: Namespace) -> list[str]:
        from http.client import HTTPException

        import pubchempy

        try:
            body = self._request_with_retries(identifier, namespace)
            smiles = [hit.get("SMILES") for hit in json.loads(body)["PropertyTable"]["Properties"]]
        except (pubchempy.BadRequestError, pubchempy.ServerError, pubchempy.TimeoutError) as error:
            raise _QueryError(error) from None
        except pubchempy.PubChemHTTPError as error:
            # Only PubChem's own fault code means "no such compound"; a proxy's 404 page does not.
            if isinstance(error, pubchempy.NotFoundError) and error.msg.startswith("PUGREST."):
                return []
            raise _create_unavailable_error(identifier, error) from None
        except (OSError, HTTPException) as error:
            raise _create_unavailable_error(identifier, error) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _create_unavailable_error(identifier, "the response is not a PUG REST table") from None
        # Dropping only the incomplete hits could make an ambiguous name look unique.
        if not all(text and isinstance(text, str) for text in smiles):
            raise _QueryError("the response has a compound without a SMILES")
        return smiles

    def _request_with_retries(self, identifier: str, namespace: Namespace) -> bytes:
        """Return the response body, or raise the last error once `http.RETRY_POLICY` is exhausted."""
        from http.client import HTTPException

        import pubchempy

        from ccsbench.utils import http

        def send_request() -> bytes:
            # `get_properties` would return an empty list for every 404, a proxy's included.
            return pubchempy.get(identifier, namespace, operation="property/SMILES")

        retry = http.RETRY_POLICY
        while True:
            time.sleep(max(0.0, self._next_request_time - time.monotonic()))
            pubchempy.API_BASE = self.base_url
            try:
                return _call_with_timeout(send_request, http.READ_TIMEOUT_SECONDS)
            except (pubchempy.PubChemHTTPError, OSError, HTTPException) as error:
                # PubChemPy's errors lack the headers, but are chained to urllib's.
                cause = error.__cause__ if isinstance(error, pubchempy.PubChemHTTPError) else error
                if (next_retry := http.wait_for_retry(retry, cause or error)) is None:
                    raise
                retry = next_retry
            finally:
                self._next_request_time = time.monotonic() + REQUEST_INTERVAL_SECONDS


def _call_with_timeout(function: Callable[[], bytes], timeout_seconds: float) -> bytes:
    """Return the result of `function`, or raise `TimeoutError` and abandon its daemon thread.

    PubChemPy takes no timeout, and `socket.setdefaulttimeout` would affect every socket of the process.
    """
    future: Future[bytes] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=run_function, daemon=True)
    thread.start()
    thread.join(timeout_seconds)
    if not future.done():
        raise TimeoutError(f"no response within {timeout_seconds:g} s")
    return future.result()


def _create_unavailable_error(identifier: str, cause: object) -> PubChemUnavailableError:
    return PubChemUnavailableError(
        f"The PubChem look-up of {identifier!r} failed ({cause}). "
        "Completed look-ups are cached: run the same command later to resume."
    )
