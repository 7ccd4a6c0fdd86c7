"""The boards. Each is a module here that defines `BOARD`; its name, with - for _, is the one that users give."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn_boards.board import Board

NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def load(name: str) -> "Board":
    if name not in NAMES:
        raise UserError(f"board = {name!r} is not one of {', '.join(NAMES)}")
    return import_module(f"{__name__}.{name.replace('-', '_')}").BOARD
