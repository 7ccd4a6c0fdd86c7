"""Boxes and their pictures on disk, in the layouts that training and labelling tools read."""

import itertools
import json
import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from snn_rpn.boxes_file import FIELDS
from snn_rpn.classifier.crops import Size, check_padding, checked_size, padded, patches_of, within
from snn_rpn.frames import Frame, Frames, Source
from snn_rpn.output import whole_folder
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn.support.patches import PADDING, PATCH_PX
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Events
from snn_rpn_model.spec.view import Region

FORMATS = ("coco", "yolo", "patches")
CLASS_NAME = "object"
# With no `path`, Ultralytics looks beside this file, so the folder can move. It insists on a `val`.
YOLO_YAML = f"""\
train: images/train
val: images/train  # point this at another recording's pictures before you trust a score
names:
  0: {CLASS_NAME}
"""

log = logging.getLogger(__name__)


class Written(NamedTuple):
    frames: int
    boxes: int


@safe_interrupts()
def write_dataset(
    source: Source,
    config: Config,
    folder: Path | str,
    boxes: Boxes | None = None,
    *,
    format: str = "coco",
    padding: float | None = None,
    size: int | Size | None = None,
    every: int = 1,
    origin_us: int | None = None,
) -> Written:
    """Fills a new or empty folder from one in `every` of the frames that have a box. The rest is as in `box_events`.

    `coco` and `yolo` hold the frames' pictures, and by default no padding. `patches` holds a picture for each box.
    """
    if format not in FORMATS:
        raise UserError(f"the format {format!r} is not one of {', '.join(FORMATS)}")
    if size is not None and format != "patches":
        raise UserError(f"only patches take a size; {format} holds whole frames")
    if not isinstance(every, int | np.integer) or every < 1:
        raise UserError(f"every must be a whole number from 1, not {every!r}")
    if padding is None:
        padding = PADDING if format == "patches" else 0
    check_padding(padding)
    sides = checked_size(PATCH_PX if size is None else size)
    with whole_folder(Path(folder)) as draft:
        frames = Frames(source, config, boxes, origin_us)
        named = _Named(itertools.islice(frames.with_boxes(), 0, None, every), frames.stream.name)
        if format == "patches":
            _write_patches(named, draft, padding, sides)
        else:
            (_write_coco if format == "coco" else _write_yolo)(named, draft, padding, frames.stream.view.sensor)
    if not named.written.boxes:
        log.warning("there is no box, so the dataset is empty")
    return named.written


class _Named:
    """Frames with names for their files, which start with the recording's so that datasets can be merged."""

    def __init__(self, frames: Iterable[Frame], recording: str | None) -> None:
        self._frames, self._prefix = frames, re.sub(r"[^\w-]", "_", Path(recording or "frame").stem)
        self.written = Written(0, 0)

    def __iter__(self) -> Iterator[tuple[str, Frame]]:
        for frame in self._frames:
            self.written = Written(self.written.frames + 1, self.written.boxes + len(frame.boxes))
            yield f"{self._prefix}_{frame.number:06}", frame


def _write_coco(frames: _Named, folder: Path, padding: float, sensor: Size) -> None:
    """The annotations wait on disk until the list of images has ended."""
    (folder / "images").mkdir()
    head = {"info": {"description": "Boxes from snn-rpn"}, "licenses": []}
    categories = [{"id": 1, "name": CLASS_NAME, "supercategory": CLASS_NAME}]
    with (folder / "annotations.json").open("w") as file, TemporaryFile("w+", dir=folder) as annotations:
        file.write(json.dumps(head | {"categories": categories}).removesuffix("}") + ',\n"images": [')
        ids = itertools.count(1)
        for index, (name, frame) in enumerate(frames):
            _save(_frame_picture(frame.events, sensor), folder / "images" / f"{name}.png")
            image = {"id": frame.number, "file_name": f"{name}.png", "width": sensor[0], "height": sensor[1]}
            file.write((",\n" if index else "\n") + json.dumps(image | {"t_us": int(frame.boxes["t_us"][0])}))
            for box, number in zip(frame.boxes, ids, strict=False):
                annotation = _annotation(number, box, within(padded(box, padding), sensor))
                annotations.write((",\n" if number > 1 else "\n") + json.dumps(annotation))
        file.write('\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write("\n]}\n")


def _annotation(number: int, box: np.void, region: Region) -> dict[str, object]:
    fields = dict(zip(FIELDS, box.item(), strict=True))
    return {
        "id": number,
        "image_id": fields["frame"],
        "category_id": 1,
        "bbox": region,
        "area": region[2] * region[3],
        "iscrowd": 0,
        "segmentation": [],
        "score": fields["score"],
        "track_id": fields["id"],
    }


def _write_yolo(frames: _Named, folder: Path, padding: float, sensor: Size) -> None:
    images, labels = folder / "images/train", folder / "labels/train"
    for part in (images, labels):
        part.mkdir(parents=True)
    (folder / "data.yaml").write_text(YOLO_YAML)
    for name, frame in frames:
        _save(_frame_picture(frame.events, sensor), images / f"{name}.png")
        regions = np.array([within(padded(box, padding), sensor) for box in frame.boxes])
        corners, sides = regions[:, :2], regions[:, 2:]
        shares = np.hstack([(corners + sides / 2) / sensor, sides / sensor])
        np.savetxt(labels / f"{name}.txt", shares, fmt="0 %.6f %.6f %.6f %.6f")


def _write_patches(frames: _Named, folder: Path, padding: float, size: Size) -> None:
    (folder / "images").mkdir()
    with (folder / "patches.csv").open("w", encoding="utf-8") as file:
        print(*FIELDS, "file_name", sep=",", file=file)
        for name, frame in frames:
            for index, patch in enumerate(patches_of(frame, padding, size), 1):
                file_name = f"{name}_{index:03}.png"
                _save(_colours(*patch.pixels), folder / "images" / file_name)
                print(*patch.box.item(), file_name, sep=",", file=file)


def _frame_picture(events: Events, sensor: Size) -> NDArray[np.uint8]:
    """Works on the pixels that fired only, which are few."""
    width, height = sensor
    places, which = np.unique(events["y"].astype(np.intp) * width + events["x"], return_inverse=True)
    off, on = np.bincount(2 * which + (events["p"] > 0), minlength=2 * len(places)).reshape(-1, 2).T
    picture = np.zeros((height * width, 3), np.uint8)
    picture[places] = _colours(off, on)
    return picture.reshape(height, width, 3)


def _colours(off: NDArray, on: NDArray) -> NDArray[np.uint8]:
    """Red is ON and blue is OFF. One event is half as bright as many."""
    red, blue = 1 - 0.5**on, 1 - 0.5**off
    return np.rint(255 * np.stack([red, (red + blue) / 2, blue], axis=-1)).astype(np.uint8)


def _save(pixels: NDArray[np.uint8], path: Path) -> None:
    Image.fromarray(pixels).save(path, compress_level=1)
