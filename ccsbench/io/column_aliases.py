"""The accepted headers of each input column, each tuple in order of priority."""

import re

from ccsbench.io.tool_formats import OUTPUT_FORMATS

SMILES = (
    "smiles", "isomeric smiles", "iso smiles", "canonical smiles", "smi", "smiles string", "structure",
)  # fmt: skip
INCHI = ("inchi", "standard inchi")
STRUCTURE = (*SMILES, *INCHI)
INCHIKEY = ("inchikey", "standard inchikey")
ADDUCT = (
    "adduct", "adducts", "adduct type", "precursor adduct", "adduct ion name", "adduct name", "adduct ion",
    "ion species", "precursor type", "precursor ion type", "adduct ion formula", "opt_global_adduct_ion",
)  # fmt: skip
MAYBE_ADDUCT = ("ion type", "ion", "ions", "species")  # also used for organisms, lipids and fragments
CHARGE = ("charge", "precursor charge", "charge state", "z")
POLARITY = (
    "polarity", "ion mode", "ionization mode", "ionisation mode", "ion polarity", "ion pol", "scan polarity",
    "esi mode", "mode", "ionization", "ionisation",
)  # fmt: skip
NAME = (
    "name", "compound", "compound name", "molecule name", "metabolite name", "precursor name", "molecule",
    "analyte", "cpd", "chemical name",
)  # fmt: skip
NAME_OR_TITLE = (*NAME, "lipid", "lipid name", "lipid species", "title")
CAS = ("cas", "cas number", "cas no", "casrn", "cas id")
PLATFORM = ("platform", "ccs type")
STUDY = ("study", "doi", "reference")
GAS = ("gas", "drift gas", "buffer gas", "ccs gas", "mobility gas")
PROVENANCE = ("comment", "comments", "note", "ontology", "type", "ccs type")  # may say "predicted"
MZ = (
    "m/z", "precursor m/z", "measured m/z", "observed m/z", "m/z meas.", "selected ion m/z",
    "exp_mass_to_charge", "mzmed",
)  # fmt: skip
FORMULA = (
    "formula", "molecular formula", "neutral formula", "precursor formula", "molecule formula",
    "chemical formula",
)  # fmt: skip
MEASURED_CCS = (
    "ccs avg", "ccs", "true ccs", "ture ccs", "measured ccs", "experimental ccs", "ccs exp", "ccs measured",
    "average ccs", "ccs n2", "collision cross section", "precursor ccs", "twccsn2", "dtccsn2", "timsccsn2",
    "twccs", "dtccs", "timsccs", "label",
)  # fmt: skip

# The header of a quantity has one of these names, with any qualifiers, and optionally a gas, a unit and an
# adduct. The patterns match the output of `normalize_header`.
CCS_PATTERN = "(?:dt|tw|tim)?(?:i?ms?|s)?(?:ccs|(?:collision(?:al)?)?crosssection(?:ccs)?)(?:dt|tw|tims)?"
INVERSE_K0_PATTERN = (
    "(?:mob|(?:ion)?mobility)?(?:1k[0o]|ook0|inv(?:erse)?(?:k0|(?:reduced)?(?:ion)?mobility))"
)
MOBILITY_PATTERN = "(?:ion)?mobility|im|reducedmobility(?=k0|cm2)(?:k0)?|(?=k0)(?:k0(?=cm2))?"
RETENTION_TIME_PATTERN = "rt|rtime|ret(?:ention)?time(?:rt)?|tr|(?:retention|time)(?=min|sec)"
GAS_PATTERN = "n2|nitrogen|helium|he|co2|argon|ar"
QUANTITY_QUALIFIER_PATTERN = (
    "average|avg|mean|median|med|row|feature|precursor|explicit|measured|meas|experimental|exp|observed|obs"
    "|true|ture|values?|apex|optglobal|opt"
)
# This matches the words of any header that resembles an ion's field, so that an unused one is reported.
ION_FIELD_PATTERN = re.compile(
    r"ccs|ω|^omega$|cross.?section|mobility|k0\b|(drift|arrival).?time|retention(?!.?index)|^rt|adduct|polarity"
    r"|\b(rt|dt|charge|gas|ion.?mode|precursor.?type)\b"
)

# Feature tables.
MS_DIAL_ID = ("alignment id", "peak id")
MS_DIAL_NAME = ("metabolite name", "name", "title")
MZMINE_ADDUCT = ("ion_identities:ion_identities", "best ion")
FEATURE_ID = (*MS_DIAL_ID, "row id", "feature id", "smf id", "id", "scans")
FEATURE_NAME = ("feature name", "feature", *NAME_OR_TITLE)
FEATURE_MZ = ("average mz", "row m/z", *MZ)
FEATURE_ADDUCT = (*MZMINE_ADDUCT, *ADDUCT)
FEATURE_CHARGE = (*CHARGE, "row charge")
ISOTOPE = ("isotope", "isotopes", "isotope tracking weight number", "isotopomer")
NEUTRAL_MASS = ("m meas.", "pepmass")  # MetaboScape's; the PEPMASS of an MGF file is read as its m/z

# Prediction tables.
ION_ID = ("id", "ion id", "record id")
SEED = ("seed",)
PREDICTION = (
    "ccs_pred", *(str(tool_format.prediction) for tool_format in OUTPUT_FORMATS.values()), "prediction",
    "predictions", "pred", "preds", "predicted", "pred ccs", "ccs predicted", "ccs prediction", "y pred",
    "y hat",
)  # fmt: skip
LABEL = (*MEASURED_CCS, "ccs true", "y true", "y", "target", "labels")
