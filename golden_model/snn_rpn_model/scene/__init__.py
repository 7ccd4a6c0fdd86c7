"""Seeded traffic scenes with exact labels, as a fixed event camera would see them."""

from dataclasses import dataclass

import numpy as np

from snn_rpn_model.scene.labels import label
from snn_rpn_model.scene.sensor import record
from snn_rpn_model.scene.settings import STREETS, TABLE_I, SceneSpec
from snn_rpn_model.scene.traffic import plan_traffic
from snn_rpn_model.spec.formats import Events, Labels

__all__ = ["STREETS", "TABLE_I", "Scene", "SceneSpec", "generate"]


@dataclass(frozen=True)
class Scene:
    """Frame 1 starts at time 0."""

    events: Events
    labels: Labels
    width: int
    height: int


def generate(spec: SceneSpec) -> Scene:
    traffic_rng, sensor_rng = np.random.default_rng(spec.seed).spawn(2)
    movers = plan_traffic(spec, traffic_rng)
    return Scene(record(spec, movers, sensor_rng), label(spec, movers), spec.width, spec.height)
