"""Names the optional dependencies that a feature lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from snn_rpn_model.spec.errors import UserError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"this needs the '{extra}' extra ({error.name} is missing): in a checkout, pip install '.[{extra}]'"
        ) from None
