import csv
import io
import math

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from rdkit import Chem

from ccsbench.chem.polarity import parse_polarity_sign
from ccsbench.errors import InputError
from ccsbench.io.structure_files import read_structures

SMILES = ["NCCO", "CCCCCCN", "OC(=O)CCCN", "Oc1ccccc1"]
# A header, and a function that writes a value in Å², 1/K0 or minutes as a cell under it.
CCS_SPELLINGS = [
    *(
        (header, str)
        for header in ("CCS", "ccs (Å²)", "DTCCS", "TWCCSN2", "Average CCS", "CCS_Sqa", "CCS N2")
    ),
    ("COLLISIONCROSSSECTION", str),
    ("Collisional Cross Section (sq A)", str),
    ("CCS (angstrom^2)", str),
    ("CCS [nm2]", lambda ccs: f"{ccs / 100:.4f}"),
    ("CCS", "{} A^2".format),
    ("CCS", lambda ccs: f"{ccs / 100:.4f} nm²"),
    ("Measured CCS", "{} ± 0.4".format),
]
MOBILITY_SPELLINGS = [
    *((header, str) for header in ("1/K0", "Mob. 1/K0", "1/K0 (Vs/cm2)", "mobility", "ook0", "inverse_k0")),
    ("Ion Mobility", "{} Vs/cm^2".format),
    ("K0", lambda inverse_k0: f"{1 / inverse_k0:.8f}"),
    ("Reduced mobility (cm2/Vs)", lambda inverse_k0: f"{1 / inverse_k0:.8f}"),
]
TIME_SPELLINGS = [
    *((header, str) for header in ("RT", "RETENTIONTIME", "RT [min]", "rt_min", "RTINMINUTES", "tR (min)")),
    ("Explicit Retention Time", str),
    *((header, lambda rt: f"{rt * 60:.1f}") for header in ("RT (s)", "RTINSECONDS", "Retention time (sec)")),
    ("RT (s)", "{} min".format),
    ("rt", lambda rt: f"{rt * 60:.1f} s"),
    ("RT", lambda rt: f"0:{int(rt):02d}:{rt % 1 * 60:04.1f}"),
]
ION = st.fixed_dictionaries(
    {
        "smiles": st.sampled_from(SMILES),
        "adduct": st.sampled_from(["[M+H]+", "[M-H]-", "[M+Na]+"]),
        "ccs": st.integers(1000, 3500).map(lambda value: value / 10),
        "inverse_k0": st.integers(500, 1900).map(lambda value: value / 1000),
        "rt": st.integers(1, 1000).map(lambda value: value / 20),
    }
)
DIALECT = st.fixed_dictionaries(
    {
        "value": st.tuples(st.just("ccs"), st.sampled_from(CCS_SPELLINGS))
        | st.tuples(st.just("inverse_k0"), st.sampled_from(MOBILITY_SPELLINGS)),
        "time": st.sampled_from(TIME_SPELLINGS),
        "adduct": st.sampled_from(["adduct", "PRECURSORTYPE", "Ion species", "{} {}", "{}_{}", "{1} {0}"]),
    }
)


def create_record(index, ion, dialect):
    (quantity, (header, format_value)), (time_header, format_time) = dialect["value"], dialect["time"]
    record = {"name": f"compound {index}", "smiles": ion["smiles"], time_header: format_time(ion["rt"])}
    if "{" in dialect["adduct"]:
        return record | {dialect["adduct"].format(header, ion["adduct"]): format_value(ion[quantity])}
    return record | {dialect["adduct"]: ion["adduct"], header: format_value(ion[quantity])}


def format_fields(record, template):
    return "".join(template.format(*field) for field in record.items())


def format_delimited(records, separator):
    text = io.StringIO()
    headers = list(dict.fromkeys(header for record in records for header in record))
    writer = csv.DictWriter(text, headers, delimiter=separator)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def format_mztab(records):
    lines = format_delimited(records, "\t").splitlines()
    return "\n".join([f"SMH\t{lines[0]}", *(f"SML\t{line}" for line in lines[1:])]).replace(
        "\t\t", "\tnull\t"
    )


def format_sdf_record(record):
    molblock = Chem.MolToMolBlock(Chem.MolFromSmiles(record["smiles"]))
    return molblock + format_fields(record, ">  <{}>\n{}\n\n") + "$$$$\n"


TEXT_FORMATS = {
    "ions.csv": lambda records: format_delimited(records, ","),
    "ions.tsv": lambda records: format_delimited(records, "\t"),
    "german.csv": lambda records: format_delimited(records, ";").replace(".", ","),
    "ions.msp": lambda records: "\n".join(
        format_fields(r, "{}: {}\n") + "Num Peaks: 1\n55 9\n" for r in records
    ),
    "tight.msp": lambda records: "".join(format_fields(r, "{}: {}\n") for r in records),
    "ions.mgf": lambda records: "".join(
        "BEGIN IONS\n" + format_fields(r, "{}={}\n") + "55 9\nEND IONS\n" for r in records
    ),
    "ions.sdf": lambda records: "".join(map(format_sdf_record, records)),
    "ions.mztab": format_mztab,
}


def write_records(records, path):
    if path.name in TEXT_FORMATS:
        path.write_text(TEXT_FORMATS[path.name](records), "utf-8", newline="")
    elif path.suffix == ".parquet":
        pd.DataFrame(records).to_parquet(path)
    else:
        with pd.ExcelWriter(path) as workbook:
            for index, record in enumerate(records):
                pd.DataFrame([record]).to_excel(workbook, sheet_name=f"part {index}", index=False)


def read_measurements(source):
    return pd.concat(table.build_measurements() for table in read_structures(source, all_sheets=True))


def read_text(tmp_path, text, name="ions.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_measurements(tmp_path / name)


@pytest.mark.parametrize("name", [*TEXT_FORMATS, "ions.parquet", "ions.xlsx"])
@settings(max_examples=12, phases=[Phase.generate])
@given(rows=st.lists(st.tuples(ION, DIALECT), min_size=1, max_size=3))
def test_read_measurements_round_trips_every_dialect(name, rows, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / name
    write_records([create_record(index, *row) for index, row in enumerate(rows)], path)
    measurements = read_measurements(path).to_dict("records")
    for index, (actual, (ion, dialect)) in enumerate(zip(measurements, rows, strict=True)):
        quantity = dialect["value"][0]
        assert (actual["name"], actual["adduct"]) == (f"compound {index}", ion["adduct"])
        assert [actual[quantity], actual["rt"]] == pytest.approx([ion[quantity], ion["rt"]], abs=1e-4)


def test_read_measurements_two_spellings_of_minutes(tmp_path):
    rows = read_text(
        tmp_path, "smiles,adduct,ccs,RT [min],rt_min\nNCCO,[M+H]+,115,2.5,\nNCCN,[M+H]+,116,,3\n"
    )
    assert list(rows["rt"]) == [2.5, 3]


@pytest.mark.parametrize(
    "header",
    ["Reference CCS", "CCS_pos", "Drift time", "RT window", "ccs_pred", "Collision gas", "Best adduct match"],
)
def test_log_columns_names_unused_field_once(header, tmp_path, capsys):
    rows = read_text(tmp_path, f"smiles,adduct,ccs,{header}\n" + "NCCO,[M+H]+,115,130\n" * 1001)
    messages = capsys.readouterr().err
    assert set(rows["ccs"]) == {115} and messages.count(repr(header)) == messages.count("CCS from 'ccs'") == 1


@pytest.mark.parametrize(("header", "cell"), [("ccs", "115 ms"), ("ccs", "about 115"), ("1/K0", "0.6 V")])
def test_read_measurements_rejects_invalid_value(header, cell, tmp_path):
    with pytest.raises(InputError, match=f"row 2: '{cell}' in column '{header}'"):
        read_text(tmp_path, f"smiles,adduct,{header}\nNCCO,[M+H]+,{cell}\n")


@pytest.mark.parametrize("header", ["rt", "polarity", "charge", "mz"])
def test_read_measurements_notes_invalid_cell(header, tmp_path, capsys):
    rows = read_text(tmp_path, f"smiles,adduct,{header}\nNCCO,[M+H]+,late\n")
    assert "'late'" in rows["reader_note"].item() and "row 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("headers", "cells"),
    [("mobility", "21.5"), ("mobility,mobility unit", "1.5,ms"), ("mobility (ms)", "1.5")],
)
def test_read_measurements_reports_drift_time(headers, cells, tmp_path, capsys):
    rows = read_text(tmp_path, f"smiles,adduct,{headers}\nNCCO,[M+H]+,{cells}\n")
    assert math.isnan(rows["inverse_k0"].item()) and "drift times" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("headers", "cells", "expected"),
    [
        ("rt,rt_unit", "90,s", 1.5),
        ("rt,unit", "90,sec", 1.5),
        ("rt,unit", "1.5,mg/L", 1.5),
        ("rt,neutralMass", "90,61.05", 1.5),
        ("rtmed,rtmin,rtmax", "90,85,95", 1.5),
        ("RT (min),neutralMass", "1.5,61.05", 1.5),
        ("rt", "1:30", 1.5),
        ("RTINSECONDS", "80-100", 1.5),
    ],
)
def test_read_measurements_finds_time_unit(headers, cells, expected, tmp_path):
    assert read_text(tmp_path, f"smiles,{headers}\nNCCO,{cells}\n")["rt"].item() == expected


def test_read_measurements_takes_units_from_second_row(tmp_path):
    rows = read_text(tmp_path, "smiles,mz,RT,CCS\n,Da,[s],nm²\nNCCO,62.06,90,1.15\n")
    assert rows[["rt", "ccs"]].to_dict("index") == {3: {"rt": 1.5, "ccs": 115}}


@pytest.mark.parametrize("polarity", ["-", "–", "-ve", "neg.", "HESI-", "N", "ES(-)", "Negative ion mode"])
def test_read_measurements_recognizes_negative_polarity(polarity, tmp_path):
    [row] = read_text(tmp_path, f"smiles,polarity\nNCCO,{polarity}\n").to_dict("records")
    assert (parse_polarity_sign(row["polarity"]), row["reader_note"]) == (-1, "")


@pytest.mark.parametrize(("header", "fragment"), [("1/K0", "too large"), ("K0", "too small")])
def test_read_measurements_rejects_implausible_mobility(header, fragment, tmp_path):
    with pytest.raises(InputError, match=fragment):
        read_text(tmp_path, f"smiles,{header}\nNCCO,140\n")


def test_read_measurements_splits_several_peaks(tmp_path):
    rows = read_text(tmp_path, "smiles,CCS_[M+H]+,mobility_[M+H]+\nNCCO,115;121.5,0.5;0.6\nNCCN,,0.5;0.6\n")
    expected = [[115, 0], [121.5, 0], [0, 0.5], [0, 0.6]]
    assert rows[["ccs", "inverse_k0"]].fillna(0).to_numpy().tolist() == expected


def test_read_measurements_prefers_nitrogen_to_helium(tmp_path):
    rows = read_text(tmp_path, "smiles,adduct,CCS (He),CCS (N2)\nNCCO,M+H,45,115\nNCCN,M+H,46,\n")
    assert rows[["ccs", "exclusion"]].to_numpy().tolist() == [[115, ""], [46, "other_gas"]]


def test_read_measurements_takes_first_repeated_mz(tmp_path, capsys):
    assert read_text(tmp_path, "smiles,m/z,m/z\nNCCO,62.06,700\n")["mz"].item() == 62.06
    assert "same header" in capsys.readouterr().err
    with pytest.raises(InputError, match="different columns"):
        read_text(tmp_path, "smiles,CCS,CCS\nNCCO,115,135\n")


def test_read_measurements_distinguishes_mz_under_adduct(tmp_path):
    assert read_text(tmp_path, "smiles,[M+H]+\nNCCO,62.0600\n")["ccs"].isna().all()
    assert read_text(tmp_path, "smiles,[M+H]+\nNCCO,115.0600\n")["ccs"].item() == 115.06
