import re
import tomllib
from dataclasses import asdict, fields
from itertools import product
from pathlib import Path

import pytest
import tomli_w

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import read_parameters, to_toml
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import PRESETS, overridden, preset

SENSORS = [(32, 32), (240, 180), (346, 260), (640, 480), (720, 1280), (2048, 2048)]


def test_the_default_preset_is_configs_own_defaults():
    assert preset() == Config()


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize(("width", "height"), SENSORS)
def test_the_frame_period_never_changes_the_hardware(name, width, height):
    builds = [preset(name, width=width, height=height, frame_ms=ms).build_parameters for ms in (1, 33.333, 100, 10_000)]
    assert all(build == builds[0] for build in builds)


def test_the_default_layer_follows_the_objects_and_not_the_sensor():
    assert {preset(width=width, height=height).stride for width, height in SENSORS} == {6}
    small, usual, large = (preset(object_px=size) for size in (5, 18, 90))
    for name in ("window", "stride", "threshold", "min_spikes"):
        assert getattr(small, name) < getattr(usual, name) < getattr(large, name)
    assert (large.window, large.stride, large.bin_px) == (40, 30, 10)


def test_every_object_size_and_every_window_gives_a_configuration():
    for size in range(2, 145):
        assert preset(object_px=size).object_px == size
    for name, window in product(PRESETS, range(2, 65)):
        assert preset(name, window=window).window == window


def test_a_new_size_over_a_stored_configuration_renews_what_follows_from_it():
    stored = asdict(preset(trim=0.05, min_spikes=70))
    assert preset(**overridden(stored, {"object_px": 5})) == preset(object_px=5, trim=0.05)
    assert preset(**overridden(stored, {"window": 16})) == preset(
        window=16, trim=0.05, min_spikes=70, deviations=Config.deviations
    )
    assert preset(**overridden(stored, {"object_px": 18})).min_spikes == 70
    assert preset(**overridden({"threshold": 9}, {"object_px": 5})).threshold == 9


def test_a_stored_fixed_threshold_is_never_renewed():
    stored = asdict(preset("paper"))
    assert overridden(stored, {"window": 20}) == stored | {"window": 20}
    with pytest.raises(UserError, match="does not follow object_px"):
        overridden(stored, {"object_px": 36})


@pytest.mark.parametrize(("name", "adapts"), [("default", True), ("paper", False)])
@pytest.mark.parametrize("under", PRESETS)
def test_a_version_1_file_keeps_its_values_and_gains_the_background(name, adapts, under, tmp_path):
    old = {"threshold": 5.2, "pixel_bits": preset(name).pixel_bits, "boxes": preset(name).boxes, "window": 8}
    path = tmp_path / "old.toml"
    path.write_text(tomli_w.dumps({"format_version": 1} | old))
    config = preset(under, **read_parameters(path))
    assert (asdict(config).items() >= old.items(), config.adapts) == (True, adapts)


def test_the_released_configurations_open_whole(shared):
    paths = sorted(shared.glob("released/*.toml"))
    assert len(paths) >= 3
    for path in paths:
        stored, config = tomllib.loads(path.read_text()), preset(**read_parameters(path))
        del stored["format_version"]
        assert asdict(config).items() >= stored.items()
        assert config.adapts == (path.name != "paper-config.toml")


def test_a_file_of_a_later_version_is_refused(tmp_path):
    (tmp_path / "new.toml").write_text("format_version = 3\nwindow = 8")
    with pytest.raises(UserError, match="reads 1 to 2"):
        read_parameters(tmp_path / "new.toml")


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
        ({"object_px": 1}, "2 to 144"),
        ({"window": "wide"}, "window = 'wide'"),
        ({"frame_ms": 0}, "frame_ms = 0"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(UserError, match=message):
        preset(**parameters)


def test_the_manual_gives_every_parameter_with_its_default():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text(encoding="utf-8")
    defaults = dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", manual.partition("## Parameters")[2], re.MULTILINE))
    assert defaults == {
        parameter.name: str(parameter.default) for parameter in fields(Config) if parameter.name != "sensor"
    }
