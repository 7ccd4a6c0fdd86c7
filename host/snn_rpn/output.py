"""The one rule for output: a file appears whole or not at all, and nothing of the user's is lost to it.

A command calls `keep_apart` and `require_suffix` before its work, and writes through `text_file` or `whole_file`.
Where it chooses the names itself, it does so within `own_files`, or after `require_ours`.
"""

import hashlib
import json
import mimetypes
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from snn_rpn_model.spec.errors import UserError

STANDARD = Path("-")
LEDGER = ".snn-rpn-files.json"  # in a folder: the digest of each file that we wrote there
MAX_LINKS = 40
# Beside those that `mimetypes` knows.
DATA_SUFFIXES = {
    *(".npy", ".npz", ".hdf5", ".mat", ".pkl", ".pickle", ".pt", ".parquet", ".feather", ".arrow", ".db", ".sqlite"),
    *(".xlsx", ".ods", ".jsonl", ".ndjson", ".toml", ".yaml", ".yml", ".zst", ".7z"),
    *(".raw", ".aedat", ".aedat4", ".es", ".bag", ".mcap", ".db3"),
}


def keep_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuses outputs that would replace an input, or each other, by any name. `-` is standard input or output."""
    read = {_identity(path, standard=0) for path in inputs if path}
    written: dict[object, Path] = {}
    for path in filter(None, outputs):
        if (identity := _identity(path, standard=1)) is None:
            continue
        name = "standard output" if path == STANDARD else f"the output {path}"
        if identity in read:
            raise UserError(f"{name} is also an input; choose another name")
        if identity in written and None in map(_descriptor, (path, written[identity])):
            raise UserError(f"{name} would be written twice; choose another name")
        written[identity] = path


def require_suffix(path: Path | None, *suffixes: str) -> None:
    """For text in the format of `suffixes`. Any suffix will do that names no other format, and so will .txt."""
    if path is None or (suffix := path.suffix.lower()) in (*suffixes, ".txt"):
        return
    if suffix in {*DATA_SUFFIXES, *mimetypes.MimeTypes().types_map[True], *mimetypes.encodings_map}:
        raise UserError(f"{path} cannot be written as {suffix}; give a name that ends in {' or '.join(suffixes)}")


def require_folder(path: Path) -> None:
    """It need not exist yet."""
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; give a folder")


def require_ours(paths: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """For names that the user did not type."""
    for path in paths:
        if path.is_file() and not is_ours(path):
            raise UserError(
                f"{path} would be replaced, but is not as snn-rpn wrote it; move it away, or choose another folder"
            )


@contextmanager
def own_files(folder: Path, names: Collection[str]) -> Iterator[None]:
    """Makes the folder, in which the block may write these files. Refuses at once if one is there, and is not ours.

    For files that cannot be known by their content: the folder's ledger tells which we wrote, and nobody changed.
    """
    require_folder(folder)
    ledger: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        ledger |= json.loads((folder / LEDGER).read_bytes())
    paths = {folder / name: name for name in names}
    require_ours(paths, lambda path: ledger.get(paths[path]) == _digest(path))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if written := {name: _digest(path) for path, name in paths.items() if path.is_file()}:
            with text_file(folder / LEDGER) as file:
                print(json.dumps(ledger | written, indent=2), file=file)


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """As `whole_file`, but open. A stream gets the text as it comes."""
    if path != STANDARD and (descriptor := _descriptor(path)) is not None:
        with os.fdopen(descriptor, "w", newline="", encoding="utf-8", closefd=False) as file:
            yield file
    else:
        with whole_file(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            yield file


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a draft to write to, which replaces `path` only if the block ends without an error or an interrupt."""
    if path == STANDARD:
        raise UserError("this cannot go to standard output; give a file name in place of -")
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        yield path
    elif (descriptor := _descriptor(path)) is not None:  # to open its file anew would wipe that
        with TemporaryDirectory() as folder:
            yield (draft := Path(folder, path.name))
            with draft.open("rb") as source, os.fdopen(descriptor, "wb", closefd=False) as target:
                shutil.copyfileobj(source, target)
    else:
        with _draft_of(path.resolve()) as draft:
            yield draft


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """As `whole_file`, for a folder that is new or empty. Nothing is ever replaced."""
    if path == STANDARD:
        raise UserError("this cannot go to standard output; give a folder in place of -")
    require_folder(path)
    _require_empty(path)
    with _scratch_in(path if path.is_dir() else path.resolve().parent) as draft:
        yield Path(draft)
        _require_empty(path)
        path.resolve().mkdir(exist_ok=True)
        for entry in sorted(Path(draft).iterdir(), key=Path.is_file):  # an index comes after what it lists
            entry.rename(path / entry.name)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    if path.exists() and not os.access(path, os.W_OK):
        raise UserError(f"{path} is read-only")
    with _scratch_in(path.parent) as folder:
        yield (draft := Path(folder, path.name))
        if path.exists():
            with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, draft)
        draft.replace(path)


def _scratch_in(folder: Path) -> TemporaryDirectory[str]:
    if not folder.is_dir():
        raise UserError(f"the folder {folder} does not exist")
    try:
        return TemporaryDirectory(dir=folder, prefix=".snn-rpn-")
    except OSError as error:
        raise UserError(f"the folder {folder} cannot be written: {error.strerror}") from None


def _require_empty(folder: Path) -> None:
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} is not empty, and nothing in it is ever replaced; give a new folder")


def _identity(path: Path, standard: int) -> object:
    """The same for every name of a file. None for a device or a pipe, which holds nothing to lose."""
    try:
        status = os.fstat(standard) if path == STANDARD else path.stat()
    except OSError:
        return None if path == STANDARD else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _descriptor(path: Path) -> int | None:
    """The stream that an output such as /dev/stdout or /dev/fd/3 names."""
    if path == STANDARD:
        return 1
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
