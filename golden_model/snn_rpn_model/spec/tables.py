"""Equations (1) and (2) solved over a gap of n ticks, as fixed-point constants."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config

COEFFICIENT_FRACTION_BITS = 9
COEFFICIENT_BITS = COEFFICIENT_FRACTION_BITS + 1  # a gap of no ticks needs exactly 1


class Decay(NamedTuple):
    """V becomes leak * V + charge * I, and I becomes fade * I."""

    leak: int
    charge: int
    fade: int


def _codes(coefficients: NDArray) -> list[int]:
    return list(np.rint(coefficients * 2**COEFFICIENT_FRACTION_BITS).astype(int).tolist())


def _gaps_ms(config: Config) -> NDArray:
    return np.arange(config.horizon_ticks) * config.tick_us / 1000


def pixel_leak_table(config: Config) -> list[int]:
    return _codes(np.exp(-_gaps_ms(config) / config.pixel_tau_ms)) if config.pixel_bits else []


def decay_table(config: Config) -> list[Decay]:
    tau_m, tau_g, gaps = config.tau_m_ms, config.tau_g_ms, _gaps_ms(config)
    leak, fade = np.exp(-gaps / tau_m), np.exp(-gaps / tau_g)
    equal_taus = math.isclose(tau_m, tau_g, rel_tol=1e-6)
    charge = gaps / tau_m * leak if equal_taus else tau_g / (tau_g - tau_m) * (fade - leak)
    return list(map(Decay, _codes(leak), _codes(charge), _codes(fade)))
