"""Equations (1) and (2) solved over a gap of n ticks, as fixed-point constants."""

import math
from typing import NamedTuple

from snn_rpn_model.spec.config import Config

COEFFICIENT_FRACTION_BITS = 9
COEFFICIENT_BITS = COEFFICIENT_FRACTION_BITS + 1  # a gap of no ticks needs exactly 1


class Decay(NamedTuple):
    """V becomes leak * V + charge * I, and I becomes fade * I."""

    leak: int
    charge: int
    fade: int


def _code(coefficient: float) -> int:
    return round(coefficient * 2**COEFFICIENT_FRACTION_BITS)


def _gaps_ms(config: Config) -> list[float]:
    return [ticks * config.tick_us / 1000 for ticks in range(config.horizon_ticks)]


def pixel_leak_table(config: Config) -> list[int]:
    return [_code(math.exp(-gap / config.pixel_tau_ms)) for gap in _gaps_ms(config)] if config.pixel_bits else []


def decay_table(config: Config) -> list[Decay]:
    tau_m, tau_g = config.tau_m_ms, config.tau_g_ms
    table = []
    for gap in _gaps_ms(config):
        leak, fade = math.exp(-gap / tau_m), math.exp(-gap / tau_g)
        equal_taus = math.isclose(tau_m, tau_g, rel_tol=1e-6)
        charge = gap / tau_m * leak if equal_taus else tau_g / (tau_g - tau_m) * (fade - leak)
        table.append(Decay(_code(leak), _code(charge), _code(fade)))
    return table
