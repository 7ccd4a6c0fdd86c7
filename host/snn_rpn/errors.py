"""Says which file a mistake is in."""

from collections.abc import Iterator
from contextlib import contextmanager

from snn_rpn_model.spec.errors import UserError


def describe(error: UserError | OSError) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


@contextmanager
def naming(file: object) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{file}: {error}") from None
