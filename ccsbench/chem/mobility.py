"""The Mason-Schamp relation between an ion's cross section and its inverse reduced mobility, 1/K0."""

import math
from typing import Any

from ccsbench.errors import InvalidArgumentError

GAS_MASSES = {"N2": 28.0134, "He": 4.002602}  # Da
DEFAULT_TEMPERATURE = 305.0  # K; the value that Bruker's software assumes
# 3e / 16N0 × √(2π / k u), in the units of Å², V s/cm², Da and K.
_MASON_SCHAMP_COEFFICIENT = (
    1e24
    * 3
    * 1.602176634e-19
    / (16 * 2.686780111e25)
    * math.sqrt(2 * math.pi / 1.380649e-23 / 1.66053907e-27)
)


def ccs_from_mobility(
    inverse_k0: Any, mz: Any, charge: Any = 1, *, gas: str = "N2", temperature: float = DEFAULT_TEMPERATURE
) -> Any:
    """Convert inverse reduced mobility (1/K0) to CCS with the Mason-Schamp equation.

    Args:
        inverse_k0: 1/K0 in V s/cm², as a trapped-ion instrument reports it.
        mz: The ion's m/z.
        charge: The ion's charge; the sign is ignored.
        gas: The drift gas, `N2` or `He`.
        temperature: The gas temperature, in kelvin.

    Returns:
        The CCS in Å²: a number, an array or a Series, according to the inputs.

    Raises:
        InvalidArgumentError: `gas` is unknown, or `temperature` is not positive.

    Example:
        >>> round(ccsbench.ccs_from_mobility(1.1895, 922.01))
        242
    """
    return inverse_k0 * _compute_conversion_factor(mz, charge, gas, temperature)


def mobility_from_ccs(
    ccs: Any, mz: Any, charge: Any = 1, *, gas: str = "N2", temperature: float = DEFAULT_TEMPERATURE
) -> Any:
    """Convert CCS to inverse reduced mobility (1/K0) with the Mason-Schamp equation.

    Args:
        ccs: The cross section in Å², in `gas`.
        mz: The ion's m/z.
        charge: The ion's charge; the sign is ignored.
        gas: The drift gas, `N2` or `He`.
        temperature: The gas temperature, in kelvin.

    Returns:
        1/K0 in V s/cm²: a number, an array or a Series, according to the inputs.

    Raises:
        InvalidArgumentError: `gas` is unknown, or `temperature` is not positive.

    Example:
        >>> round(ccsbench.mobility_from_ccs(243.64, 922.01), 2)
        1.2
    """
    return ccs / _compute_conversion_factor(mz, charge, gas, temperature)


def _compute_conversion_factor(mz: Any, charge: Any, gas: str, temperature: float) -> Any:
    if gas not in GAS_MASSES:
        raise InvalidArgumentError.from_value("gas", gas, " or ".join(GAS_MASSES))
    if not temperature > 0:
        raise InvalidArgumentError.from_value("temperature", temperature, "a positive value in kelvin")
    mass = mz * abs(charge)
    reduced_mass = mass * GAS_MASSES[gas] / (mass + GAS_MASSES[gas])
    return _MASON_SCHAMP_COEFFICIENT * abs(charge) / (reduced_mass * temperature) ** 0.5
