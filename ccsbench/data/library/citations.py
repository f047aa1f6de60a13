"""Format the citation of a measurement: the address of its study, or else of its source."""

import re

from ccsbench.data.edition.manifest import SourceEntry
from ccsbench.data.edition.reader import USER_SOURCE_TERMS

CITATION_SEPARATOR = " | "

_DOI_PATTERN = re.compile(r"10\.\d{4,9}/[^\s;,]+")
_PREPRINT_VERSION_PATTERN = re.compile(
    r"^(10\.1101/[\d.]+)v\d+$"
)  # part of the page's address, not of the DOI
_REPOSITORY_PATTERN = re.compile(r"(?<![\w./])([\w-]+/[\w-]+)")
# The sample names its studies by LiPydomics's tags.
_STUDY_BY_TAG = {
    "blaz0818": "10.1021/acs.analchem.8b01527",
    "hine0119": "https://www.sciencedirect.com/science/article/pii/S0009308418302238",
    "hine0217": "http://www.jlr.org/content/58/4/809.abstract",
    "hine0520": "LiPydomics 1.6.8, https://pypi.org/project/LiPydomics/",
    "hine1217": "https://msphere.asm.org/content/2/6/e00492-17",
    "leap0219": "10.1038/s41467-019-08897-5",
    "tsug0220": "10.1101/2020.02.11.944900",
    "zhou0817": "10.1021/acs.analchem.7b02625",
}


def format_citation(source_name: str, studies: str, source: SourceEntry) -> str:
    """Return the address of each of the ";"-delimited `studies`, or else the source's title and address."""
    if names := [name for name in studies.split(";") if name and name != source_name]:
        return CITATION_SEPARATOR.join(_format_study(_STUDY_BY_TAG.get(name, name)) for name in names)
    citation = source["citation"]
    if source["terms"] != USER_SOURCE_TERMS:
        doi = _DOI_PATTERN.search(citation)
        citation = (
            _format_study(doi[0]) if doi else _REPOSITORY_PATTERN.sub(r"https://github.com/\1", citation)
        )
    return f"{source['title']}, {citation}"


def _format_study(study: str) -> str:
    """Return a DOI as its address, and other text unchanged."""
    if not _DOI_PATTERN.fullmatch(study):
        return study
    return "https://doi.org/" + _PREPRINT_VERSION_PATTERN.sub(r"\1", study)
