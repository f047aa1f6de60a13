"""Normalization of compound names, for ASCII-only file formats and for search."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

_PUNCTUATION = str.maketrans(dict.fromkeys("−–—‐", "-") | dict.fromkeys("′’‘", "'") | {"±": "+/-", "ß": "ss"})
_KEY_REWRITES = (
    (":0([0-9])", r":\1"),
    ("^a-", "alpha"),
    ("^b-", "beta"),
    ("^g-", "gamma"),
    (r"\b([dlrs]\)?)[- ]?\([+-]\)|\([+-]\)-(\(?[dlrs]\)?-)", r"\1\2"),  # D-(+)-glucose is D-glucose
    (r"\(\+/?-\)|^rac-", "dl"),
    (r"\(\+\)", "plus"),
    (r"\(-\)", "minus"),
    ('"', "''"),
    ("[^a-z0-9:']+", " "),  # the next two rules keep a space only between locants
    (r"(^|[^0-9']) ", r"\1"),
    (r" ([^0-9]|$)", r"\1"),
)
_NUCLEOSIDE_PATTERN = "osine|uridine|cytidine|thymidine|[acgitu][mdt]p$"
_STEREO_PREFIX_PATTERN = r"(?i)^(?:(?:[dlrs]|dl|rac|\((?:[dl+±−-]|\+/?-|[0-9]*[rs](?:, ?[0-9]*[rs])*)\))-)+"


def convert_to_ascii(text: str) -> str:
    """Return `text` in ASCII: Greek letters spelled out, accents removed, and `?` for other characters."""
    if text.isascii():
        return text
    characters = []
    for character in unicodedata.normalize("NFKD", text.translate(_PUNCTUATION)):
        unicode_name = unicodedata.name(character, "")
        if unicode_name.startswith("GREEK"):
            word = unicode_name.split()[-1].replace("LAMDA", "LAMBDA")
            characters.append(word.capitalize() if character.isupper() else word.lower())
        elif not unicodedata.combining(character):
            characters.append(character if character.isascii() else "?")
    return "".join(characters)


def compute_name_keys(names: pa.Array) -> pa.Array:
    """Return search keys that ignore case, spacing and punctuation, and that equate β, b- and beta.

    They keep what distinguishes isomers: primes, the boundaries between locants, and a lone (+) or (-).
    """
    is_non_ascii = pc.invert(pc.string_is_ascii(names))
    ascii_names = [
        convert_to_ascii(name.replace("ß", "β")) for name in names.filter(is_non_ascii).to_pylist()
    ]
    keys = pc.ascii_lower(pc.replace_with_mask(names, is_non_ascii, pa.array(ascii_names, names.type)))
    for pattern, replacement in _KEY_REWRITES:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    # The primes of a nucleoside's ribose are often omitted, and distinguish no isomers.
    is_nucleoside = pc.match_substring_regex(keys, _NUCLEOSIDE_PATTERN)
    return pc.if_else(is_nucleoside, pc.replace_substring(keys, "'", ""), keys)


def compute_name_key(name: str) -> str:
    """Return the result of `compute_name_keys` for one name. It is slow in a loop over many names."""
    return compute_name_keys(pa.array([name.encode(errors="replace").decode()]))[0].as_py()


def remove_stereo_prefixes(names: pa.Array) -> pa.Array:
    """Return `names` without leading descriptors such as L-, (S)- and (+)-."""
    return pc.replace_substring_regex(names, _STEREO_PREFIX_PATTERN, "")
