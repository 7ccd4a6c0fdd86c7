"""A configuration as TOML."""

import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import overridden, preset

FORMAT_VERSION = 2


def to_toml(config: Config) -> str:
    """A file's `width` and `height` are the sensor's, so that its view can be edited."""
    width, height = config.sensor_size
    rest = {name: value for name, value in asdict(config).items() if name not in ("sensor", "width", "height")}
    stated = {name: value for name, value in rest.items() if value is not None}
    if config.mask_registers == Config.mask_registers:  # left to the board, since the smallest has room for none
        del stated["mask_registers"]
    return tomli_w.dumps({"format_version": FORMAT_VERSION, "width": width, "height": height} | stated)


def load_config(path: Path | str, **parameters: Any) -> Config:
    """What `--config` gives, under any other `parameters`."""
    return preset(**overridden(read_parameters(Path(path)), parameters))


def read_parameters(path: Path) -> dict[str, Any]:
    """What the file sets. It may leave any parameter to the preset."""
    try:
        parameters = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    if not parameters:
        raise UserError(f"{path} sets no parameters")
    if "sensor" in parameters:
        raise UserError(f"{path} sets sensor; give its size as width and height")
    version = parameters.pop("format_version", 1)
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{path} has format_version = {version!r}; this release reads 1 to {FORMAT_VERSION}")
    return _from_version_1(parameters) if version == 1 else parameters


def _from_version_1(parameters: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no background. A whole configuration gains it, unless it is the paper's network."""
    if not parameters.keys() >= {"boxes", "pixel_bits"}:
        return parameters
    is_the_papers = parameters["boxes"] == "windows" and parameters["pixel_bits"] != 0
    gained = {name: getattr(Config, name) for name in ("object_px", "deviations", "learn_ms")}
    return gained | ({"deviations": 0.0} if is_the_papers else {}) | parameters
