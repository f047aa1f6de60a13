"""A picklable reference to a trained model, with its interval width and calibration."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import parse_adduct
from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.chem.polarity import POLARITY_NAMES, parse_polarity_option
from ccsbench.errors import CCSBenchError, InvalidArgumentError, ModelError
from ccsbench.inference.calibration import CCS_COLUMNS, Calibration
from ccsbench.inference.ion_requests import (
    PredictionStatus,
    filter_by_polarity,
    resolve_ions,
)
from ccsbench.models import (
    CONFIG_FILENAME,
    DEFAULT_MODEL,
    Model,
    compute_model_digest,
    find_model,
    get_model_directory,
    predict_and_validate,
    read_model,
)
from ccsbench.utils.files import PathLike, read_json
from ccsbench.utils.frames import concatenate_notes

Adducts: TypeAlias = str | Iterable[str] | None

OUT_OF_DOMAIN_SIMILARITY = 0.25  # Tanimoto similarity to the nearest training molecule
OUT_OF_DOMAIN_MESSAGE = "the chemistry is unfamiliar: the model learned no similar molecule"


@dataclass(frozen=True)
class Predictor:
    """A callable from requests to predictions. It is small, since each worker loads the weights itself."""

    model: str | Path  # a pretrained model's name, or an absolute directory
    digest: str
    relative_half_width: float | None  # of the 95% interval, for a model that predicts no intervals
    adducts: tuple[str, ...] = ()
    polarity_sign: int = 0  # zero for both polarities
    calibration: Calibration | None = None

    def __call__(self, requests: pd.DataFrame) -> pd.DataFrame:
        """Return one `ResolvedIon` row per requested ion, with its prediction."""
        return self.add_predictions(resolve_ions(requests, self.adducts, self.polarity_sign))

    def add_predictions(self, ions: pd.DataFrame) -> pd.DataFrame:
        """Return `ions` with `CCS_COLUMNS`, `similarity`, `outcome` (a `PredictionStatus`) and `status`."""
        key_columns = ["smiles_used", "adduct_used"]
        unique_ions = ions[ions["id"] != ""].drop_duplicates(key_columns, ignore_index=True)
        model_input = unique_ions.filter([*key_columns, "mol"])
        predictions = self._predict(model_input.rename(columns=lambda name: name.removesuffix("_used")))
        predictions = unique_ions[key_columns].join(predictions)
        predictions = ions[key_columns].merge(predictions, how="left").set_axis(ions.index)

        messages = concatenate_notes(ions["problem"], predictions["message"].fillna(""))
        outcomes = pd.Series(PredictionStatus.OK.value, ions.index, str)
        outcomes = outcomes.mask(messages != "", PredictionStatus.WARNING.value)
        outcomes = outcomes.mask(predictions["ccs_pred"].isna(), PredictionStatus.REFUSED.value)
        statuses = outcomes.mask(messages != "", outcomes + ": " + messages)
        rounded = predictions[[*CCS_COLUMNS, "similarity"]].astype(float).round(2)
        return ions.drop(columns="mol", errors="ignore").assign(outcome=outcomes, status=statuses, **rounded)

    def _predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        """Return the calibrated `CCS_COLUMNS`, the `similarity` and the model's `message` for each ion."""
        unlabelled_ions = ions.assign(smiles=ions["smiles"].map(remove_isotope_labels))
        model_output = _predict_isolating_failures(_load_model(self.model, self.digest), unlabelled_ions)
        ccs = model_output["ccs_pred"].astype(float)
        ccs = ccs.where(np.isfinite(ccs) & (ccs > 0))
        half_width = np.nan if self.relative_half_width is None else self.relative_half_width
        predictions = pd.DataFrame(
            {
                "ccs_pred": ccs,
                "ccs_low": model_output.get("ccs_low", ccs * (1 - half_width)),
                "ccs_high": model_output.get("ccs_high", ccs * (1 + half_width)),
            }
        ).where(ccs.notna(), axis=0)
        if self.calibration:
            predictions = self.calibration.apply(predictions, ions["adduct"])
        messages = model_output["status"].astype(str).replace("ok", "")
        similarity = model_output.get("similarity", pd.Series(np.nan, ions.index)).where(ccs.notna())
        is_out_of_domain = similarity < OUT_OF_DOMAIN_SIMILARITY
        messages = messages.mask(is_out_of_domain & (messages == ""), OUT_OF_DOMAIN_MESSAGE)
        messages = messages.mask(ccs.isna() & (messages == ""), "the model gave no usable number")
        return predictions.assign(message=messages, similarity=similarity)


def create_predictor(
    model: PathLike | None = None, adducts: Adducts = None, polarity: str | None = None
) -> Predictor:
    """Create a predictor. `model=None` is the pretrained model, even if a directory has the same name."""
    if not isinstance(model, str | os.PathLike | None):
        raise InvalidArgumentError(
            f"Invalid `model` of type {type(model).__name__}: expected a name, or the directory of a trained "
            "model."
        )
    model_location = DEFAULT_MODEL if model is None else find_model(model)
    polarity_sign, requested_adducts = parse_polarity_option(polarity), normalize_adduct_names(adducts)
    selected_adducts = filter_by_polarity(requested_adducts, polarity_sign)
    if requested_adducts and not selected_adducts:
        raise InvalidArgumentError(
            f"None of the adducts {', '.join(requested_adducts)} matches "
            f"`polarity={POLARITY_NAMES[polarity_sign]}`."
        )
    model_directory = get_model_directory(model_location)
    half_width = read_json(model_directory / CONFIG_FILENAME).get("training", {}).get("interval_95")
    digest = compute_model_digest(model_directory)
    return Predictor(model_location, digest, half_width, selected_adducts, polarity_sign)


def normalize_adduct_names(adducts: Adducts) -> tuple[str, ...]:
    """Return the distinct canonical names of `adducts`, in order."""
    spellings = [adducts] if isinstance(adducts, str) else [] if adducts is None else list(adducts)
    if len(set(spellings)) < len(spellings):
        duplicate = Counter(spellings).most_common(1)[0][0]
        raise InvalidArgumentError(
            f"The list of adducts repeats {duplicate!r}, but each applies to every row. "
            "For one adduct per row, pass a Series, or a table with an adduct column."
        )
    return tuple(dict.fromkeys(parse_adduct(spelling).name for spelling in spellings))


@lru_cache(maxsize=2)
def _load_model(model: str | Path, digest: str) -> Model:
    """Load the model once per process. The digest proves that all workers of a cluster share its weights."""
    model_directory = get_model_directory(model)
    if compute_model_digest(model_directory) != digest:
        raise ModelError(f"The model {model} changed during the run, or differs between machines.")
    return read_model(model_directory)


def _predict_isolating_failures(model: Model, ions: pd.DataFrame) -> pd.DataFrame:
    """Predict `ions`. If the model raises, bisect the batch so that only the failing ions are refused."""
    if ions.empty:
        return pd.DataFrame({"ccs_pred": np.nan, "status": ""}, index=ions.index)
    try:
        return predict_and_validate(model, ions)
    except CCSBenchError:
        raise
    except (ValueError, RuntimeError, ArithmeticError, LookupError) as error:
        if len(ions) == 1:
            return pd.DataFrame({"ccs_pred": np.nan, "status": f"the model failed ({error!r})"}, ions.index)
    halves = ions.iloc[: len(ions) // 2], ions.iloc[len(ions) // 2 :]
    return pd.concat([_predict_isolating_failures(model, half) for half in halves])
