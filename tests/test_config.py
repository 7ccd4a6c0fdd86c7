import re
from dataclasses import fields
from pathlib import Path

import pytest

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import read_parameters, to_toml
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import PRESETS, preset

SENSORS = [(32, 32), (240, 180), (346, 260), (640, 480), (720, 1280), (2048, 2048)]


def test_the_default_preset_is_configs_own_defaults():
    assert preset() == Config()


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize(("width", "height"), SENSORS)
def test_the_frame_period_never_changes_the_hardware(name, width, height):
    builds = [preset(name, width=width, height=height, frame_ms=ms).build_parameters for ms in (1, 33.333, 100, 10_000)]
    assert all(build == builds[0] for build in builds)


@pytest.mark.parametrize(("width", "height", "most"), [(240, 180, 1200), (346, 260, 2600), (1280, 720, 4800)])
def test_the_default_layer_stays_small(width, height, most):
    config = preset(width=width, height=height)
    assert config.x.neurons * config.y.neurons <= most


def test_the_paper_preset_is_the_papers_layer():
    config = preset("paper")
    assert (config.window, config.y.neurons, config.x.neurons, config.boxes) == (16, 15, 20, "windows")


def test_a_saved_configuration_reads_back_over_any_preset(tmp_path):
    config = preset(width=640, height=480, frame_ms=20, trim=0.05)
    path = tmp_path / "scene.toml"
    path.write_text(to_toml(config))
    assert preset("paper", **read_parameters(path)) == config


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"treshold": 4}, "try threshold"),
        ({"threshold": "high"}, "not a number"),
        ({"threshold": float("nan")}, "threshold = nan"),
        ({"min_spikes": 2.5}, "not a whole number"),
        ({"valley": 1.5}, "0 to 1"),
        ({"stride": 3}, "overlap by under 50%"),
        ({"dead_time_ms": 500}, "raise tick_us or stamp_bits"),
        ({"pixel_threshold": 2}, "needs pixel_bits"),
        ({"boxes": "round"}, "trimmed, windows"),
        ({"frame_ms": 0}, "frame_ms = 0"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(UserError, match=message):
        preset(**parameters)


def test_the_manual_gives_every_parameter_with_its_default():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text(encoding="utf-8")
    defaults = dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", manual.partition("## Parameters")[2], re.MULTILINE))
    assert defaults == {parameter.name: str(parameter.default) for parameter in fields(Config)}
