"""A configuration as TOML."""

import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

FORMAT_VERSION = 1


def to_toml(config: Config) -> str:
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | asdict(config))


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
    version = parameters.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise UserError(f"{path} has format_version = {version!r}; this release reads {FORMAT_VERSION}")
    return parameters
