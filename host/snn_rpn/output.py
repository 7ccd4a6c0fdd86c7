"""Files that appear whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from snn_rpn_model.spec.errors import UserError


def keep_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuses outputs that would replace an input, or each other."""
    taken = {path.resolve(): "is also an input" for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken and not path.is_char_device() and not path.is_fifo():
            raise UserError(f"the output {path} {taken[path.resolve()]}; choose another name")
        taken[path.resolve()] = "would be written twice"


def require_folder(path: Path) -> None:
    """It need not exist yet."""
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; give a folder")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a draft to write to, which replaces `path` only if the block ends without an error or an interrupt."""
    if path == Path("-"):
        raise UserError("this cannot go to standard output; give a file name in place of -")
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        yield path
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    with TemporaryDirectory(dir=path.parent, prefix=".snn-rpn-") as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """As `whole_file`, for a folder that is new or empty. Nothing is ever replaced."""
    if path == Path("-"):
        raise UserError("this cannot go to standard output; give a folder in place of -")
    require_folder(path)
    _require_empty(path)
    home = path if path.is_dir() else path.resolve().parent
    if not home.is_dir():
        raise UserError(f"the folder {home} does not exist")
    with TemporaryDirectory(dir=home, prefix=".snn-rpn-") as draft:
        yield Path(draft)
        _require_empty(path)
        path.resolve().mkdir(exist_ok=True)
        for entry in sorted(Path(draft).iterdir(), key=Path.is_file):  # an index comes after what it lists
            entry.rename(path / entry.name)


def _require_empty(folder: Path) -> None:
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} is not empty, and nothing in it is ever replaced; give a new folder")
