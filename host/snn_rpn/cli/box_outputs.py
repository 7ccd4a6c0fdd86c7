"""Where `detect` writes each recording's boxes, and in which format."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from snn_rpn.boxes_file import BoxWriter, is_as_we_write
from snn_rpn.output import STANDARD, require_ours, require_suffix, text_file
from snn_rpn.recordings.finding import is_table_of_events
from snn_rpn.support.text_input import PACKED_SUFFIXES
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes

# The first of each is the one that we give. MOTChallenge text has commas too.
SUFFIXES = {"csv": (".csv",), "mot": (".txt", ".csv"), "jsonl": (".jsonl", ".ndjson")}


def format_of(path: Path) -> str:
    return next((name for name, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), "csv")


def check_typed_name(path: Path, box_format: str) -> None:
    """The shell turns `-o *.csv` into an output and an input, so a recording is spared even under a typed name."""
    require_suffix(path, *SUFFIXES[box_format])
    if path != STANDARD and path.is_file() and not path.is_relative_to("/dev") and is_table_of_events(path):
        raise UserError(f"the output {path} holds events, which boxes never replace; choose another name")


def names_a_folder(output: str, given: Sequence[Path]) -> bool:
    """A new name with no suffix does if a folder was given, even one that holds a single recording."""
    path = Path(output)
    is_bare = path != STANDARD and not path.suffix and not path.exists()
    return bool(given) and (path.is_dir() or output.endswith("/") or (is_bare and any(map(Path.is_dir, given))))


def names_in(folder: Path, recordings: Sequence[Path], box_format: str) -> list[Path]:
    """Each is named after its recording. Where two would be alike, all keep their folders, and those their suffixes."""
    if folder == STANDARD or folder.is_file() or (folder.suffix in (".csv", ".txt", ".jsonl") and not folder.is_dir()):
        raise UserError("several recordings need a folder for their boxes: give -o FOLDER")
    names = [Path(path.name) for path in recordings]
    if len({_stem(name) for name in names}) < len(names):
        wholes = [Path(os.path.abspath(path)) for path in recordings]  # noqa: PTH100, as links keep their own names
        root = os.path.commonpath([path.parent for path in wholes])
        names = [path.relative_to(root) for path in wholes]
    uses = Counter(map(_stem, names))
    stems = [name if uses[_stem(name)] > 1 else _without_suffix(name) for name in names]
    return [folder / f"{stem}{SUFFIXES[box_format][0]}" for stem in stems]


def make_room(paths: Sequence[Path]) -> None:
    """For names that we chose."""
    require_ours(paths, is_as_we_write)
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def box_output(path: Path, box_format: str) -> Iterator[Callable[[Boxes], None]]:
    with nullcontext(sys.stdout) if path == STANDARD else text_file(path) as file:
        yield BoxWriter(file, box_format).write


def _without_suffix(name: Path) -> Path:
    return name.with_suffix("").with_suffix("") if _is_packed_table(name) else name.with_suffix("")


def _is_packed_table(name: Path) -> bool:
    return name.suffix.lower() in PACKED_SUFFIXES and Path(name.stem).suffix.lower() in (".csv", ".tsv", ".txt")


def _stem(name: Path) -> str:
    """Some file systems take no notice of case."""
    return str(_without_suffix(name)).casefold()
