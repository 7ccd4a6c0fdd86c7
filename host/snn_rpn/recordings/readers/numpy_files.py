"""NumPy's `.npy` and `.npz`."""

import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO

from snn_rpn.recordings.readers.arrays import source_of, stored_sides
from snn_rpn.recordings.readers.cut_archive import surviving_members
from snn_rpn.recordings.readers.groups import events_group
from snn_rpn.recordings.readers.npy_array import ZIP_ERRORS, NpyArray
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn_model.spec.errors import UserError


def read_npy(request: Request) -> Source:
    def reopen() -> IO[bytes]:
        return request.resources.enter_context(request.seekable_path("an array stored by column").open("rb"))

    return source_of(request, "NumPy", {"array": NpyArray(request.file, reopen)}, [None])


def read_npz(request: Request) -> Source:
    request.seekable_path("an .npz archive")
    try:
        arrays = _arrays(request)
    except (*ZIP_ERRORS, UnicodeDecodeError) as error:
        raise UserError(f"the archive is damaged ({error})") from None
    group = events_group(request, arrays)
    source = source_of(request, "NumPy", group.arrays, stored_sides(arrays, group.path))
    return replace(source, camera=group.camera, is_slow=True)


def _arrays(request: Request) -> dict[str, NpyArray]:
    if zipfile.is_zipfile(request.file):
        archive = zipfile.ZipFile(request.file)
        return {
            name.removesuffix(".npy"): NpyArray(archive.open(name), partial(archive.open, name))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
    request.warn(CUT_SHORT)
    arrays = {}
    for name, reopen in surviving_members(request).items():
        with suppress(UserError):  # no array, or one cut within its header
            arrays[name.removesuffix(".npy")] = NpyArray(reopen(), reopen)
    return arrays
