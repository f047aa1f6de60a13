import json
import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from rdkit import Chem

import ccsbench
from ccsbench.data.builder import build, frozen_splits, official_edition
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.edition.reader import is_edition
from ccsbench.data.sources.rows import RawRow

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

RAW_DIR = Path(os.environ["CCSBENCH_RAW_DIR"]).resolve() if os.environ.get("CCSBENCH_RAW_DIR") else None


@pytest.fixture(scope="session", autouse=True)
def session_directory(tmp_path_factory):
    """Return a directory that xdist's workers share, and hide the user's editions, cache and raw files."""
    base = tmp_path_factory.getbasetemp()
    directory = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCSBENCH_CACHE_DIR", str(directory / "cache"))
        patch.setenv("CCSBENCH_DATA_DIR", str(directory / "no-editions"))
        patch.delenv("CCSBENCH_RAW_DIR", raising=False)
        yield directory


@pytest.fixture(scope="session")
def raw_dir():
    if RAW_DIR is None:
        pytest.skip("set CCSBENCH_RAW_DIR to test on the real exports")
    return RAW_DIR


@pytest.fixture(scope="session")
def data_dir(session_directory):
    """Return the read-only directory of the edition fixtures. Set CCSBENCH_TEST_DATA_DIR to reuse one."""
    return Path(os.environ.get("CCSBENCH_TEST_DATA_DIR") or session_directory / "editions").resolve()


def open_or_build_edition(name, data_dir, raw_dir=None):
    with FileLock(data_dir / f".{name}.fixture"):
        if not is_edition(data_dir / name):
            ccsbench.build(name, raw_dir=raw_dir, data_dir=data_dir)
    return ccsbench.open_edition(name, data_dir)


@pytest.fixture(scope="session")
def sample(data_dir):
    return open_or_build_edition("sample", data_dir)


@pytest.fixture(scope="session")
def core(data_dir, raw_dir):
    return open_or_build_edition("core", data_dir, raw_dir)


@pytest.fixture(scope="session")
def paper(data_dir, raw_dir):
    return open_or_build_edition("paper", data_dir, raw_dir)


@pytest.fixture(scope="session")
def full(data_dir, raw_dir):
    return open_or_build_edition("full", data_dir, raw_dir)


@pytest.fixture
def cli(tmp_path):
    """Return a function that runs `ccsbench` in `tmp_path` and checks its exit status."""

    def run_command(*arguments, status=0, env=None):
        command = [sys.executable, "-m", "ccsbench", *map(str, arguments)]
        env = os.environ | {"PYTHONIOENCODING": "utf-8"} | (env or {})  # Windows gives a pipe its code page
        process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        return process

    return run_command


@pytest.fixture(scope="session")
def fake_core_edition(sample, tmp_path_factory):
    """Return a copy of `sample` labelled as the official `core`, so that tests need no download."""
    directory = tmp_path_factory.mktemp("fake_core") / "core"
    shutil.copytree(sample.folder, directory)
    manifest = sample.manifest | {"edition": "core", "official": True}
    (directory / "manifest.json").write_text(json.dumps(manifest))
    return ccsbench.open_edition(directory)


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if executable is None:
        pytest.skip("install Chromium to test pages in a browser")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A page for local files. A script error or a network request fails the test."""
    page, problems, local_schemes = browser.new_page(), [], ("file:", "data:", "blob:")
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(local_schemes) or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


# Each `{}` is a substitution site. A substituent at the different sites of one ring gives structural isomers.
RING_TEMPLATES = [
    "c1c{}c{}ncc1", "c1c{}c{}sc1", "c1c{}c{}oc1", "c1nc{}c{}cn1", "c1nc{}c{}s1", "c1nc{}c{}o1",
    "C1C{}C{}OC1", "C1C{}C{}NC1", "C1C{}C{}OCC1", "C1C{}C{}NCC1", "C1C{}C{}SC1", "C1C{}C{}NCCC1",
    "c1c{}c{}c2ccccc2c1", "c1c{}c{}c2ncccc2c1", "c1c{}c{}c2occc2c1", "c1c{}c{}c2sccc2c1",
    "c1c{}c{}c2OCOc2c1", "c1c{}c{}c2CCCCc2c1", "c1c{}c{}c2nccnc2c1", "c1c{}c{}c2OCCOc2c1",
]  # fmt: skip
# Substituents with a ring give the scaffold split enough small scaffolds to hold out.
SUBSTITUENTS = [
    "S(N)(=O)=O", "CCCCCCCCO", "CC(N)C(=O)O", "OP(=O)(O)OCC", "C(O)C(O)C(O)CO",
    "NC(=O)C3CC3", "CCN3CCOCC3", "Oc3ccc(O)cc3", "SCC3CCC(O)C3", "CNc3ncc(Cl)cn3",
]  # fmt: skip
ADDUCT_OFFSETS = {"[M+H]+": 0, "[M-H]-": 3, "[M+Na]+": 14}  # Å²
EXTERNAL_SET_SIZE = 8  # pairs of isomers


def generate_raw_rows():
    """Return rows by source for `core`. CCS is linear in the heavy atom count, with log-normal noise."""
    rng, spec = np.random.default_rng(0), EDITIONS["core"]
    compounds = list(product(RING_TEMPLATES, SUBSTITUENTS))
    sources = [name for name in spec.external_sets for _ in range(EXTERNAL_SET_SIZE)]
    sources += [spec.sources[0]] * (len(compounds) - len(sources))
    rows_by_source = {source: [] for source in (*spec.sources, *spec.external_sets)}
    for source, index in zip(sources, rng.permutation(len(compounds)), strict=True):
        template, substituent = compounds[index]
        rows = rows_by_source[source]
        for smiles in (template.format(f"({substituent})", ""), template.format("", f"({substituent})")):
            size = 70 + 5.5 * Chem.MolFromSmiles(smiles).GetNumHeavyAtoms()
            molecule_factor = rng.lognormal(0, 0.015)
            for adduct, offset in ADDUCT_OFFSETS.items():
                ccs = round((size + offset) * molecule_factor * rng.lognormal(0, 0.015), 2)
                rows.append(RawRow(source, "generated.csv", len(rows) + 2, ccs, adduct, smiles))
    return rows_by_source


@pytest.fixture(scope="session")
def suite_edition(tmp_path_factory):
    """Build `core` from generated rows with its real curation and split rules, and mark it official."""
    rows_by_source = generate_raw_rows()
    raw_directory = tmp_path_factory.mktemp("no-raw-files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "fetch_raw_files", lambda *_, **__: raw_directory)
        patch.setattr(official_edition, "read_source", lambda source, _: rows_by_source[source])
        patch.setattr(frozen_splits, "load_frozen_folds", lambda _: {})
        patch.setattr(frozen_splits, "describe_differences", lambda *_: [])
        return ccsbench.build("core", data_dir=tmp_path_factory.mktemp("suite-edition"), workers=1)
