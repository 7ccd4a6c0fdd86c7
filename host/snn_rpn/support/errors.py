"""Says which file a mistake is in."""

from collections.abc import Iterator
from contextlib import contextmanager

from snn_rpn_model.spec.errors import UserError


def describe(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


@contextmanager
def naming(file: object) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{file}: {error}") from None
