"""Read an edition's measurements: from its own file, or from the cache if it was built without one."""

import logging
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ccsbench.data.edition.reader import Edition
from ccsbench.data.edition.schema import MEASUREMENT_SCHEMA
from ccsbench.utils.cache import open_cache

logger = logging.getLogger(__name__)

_DERIVATION_VERSION = 1  # part of the cache key; increment it when `derive_measurements` changes


def read_measurements(edition: Edition) -> pd.DataFrame:
    """Return the edition's table of `MEASUREMENT_SCHEMA`."""
    if filename := edition.manifest.get("measurements_file"):
        return edition.read_table(filename)
    key = f"{_DERIVATION_VERSION} {edition.digest} {edition.manifest['checksums']['provenance.parquet']}"
    serialized = None
    with suppress(OSError), open_cache("library", "measurements") as cache:  # the cache may be read-only
        if not (serialized := cache.read([key]).get(key)):
            serialized = _migrate_edition(edition)
            cache.write({key: serialized})
    return pq.ParquetFile(pa.BufferReader(serialized or _migrate_edition(edition))).read().to_pandas()


def _migrate_edition(edition: Edition) -> bytes:
    """Return the serialized measurements of an edition that has no file of them."""
    # Imported late, since a search that finds the cached table needs neither RDKit nor YAML.
    from ccsbench.data.edition.writer import serialize_parquet
    from ccsbench.data.library.derivation import derive_measurements
    from ccsbench.data.library.ion_recovery import iter_recovered_ions

    logger.info(f"Indexing the measurements of {edition.name}, which is needed only once.")
    external = [edition.fold("external", "test")] if "external" in edition.splits else []
    tables, provenance = [edition.records(), *external], edition.provenance()
    other_ions = iter_recovered_ions(provenance, [id_ for table in tables for id_ in table["id"].tolist()])
    measurements = derive_measurements(provenance, tables, other_ions, edition.manifest["sources"])
    return serialize_parquet(measurements, MEASUREMENT_SCHEMA)
