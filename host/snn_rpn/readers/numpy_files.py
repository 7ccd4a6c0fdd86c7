"""NumPy's `.npy` and `.npz`."""

import zipfile
from dataclasses import replace
from functools import partial
from typing import IO

from snn_rpn.readers.arrays import source_of
from snn_rpn.readers.npy_array import ZIP_ERRORS, NpyArray
from snn_rpn.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError


def read_npy(request: Request) -> Source:
    def reopen() -> IO[bytes]:
        return request.resources.enter_context(request.seekable_path("an array stored by column").open("rb"))

    return source_of(request, "NumPy", {"array": NpyArray(request.file, reopen)}, [None])


def read_npz(request: Request) -> Source:
    request.seekable_path("an .npz archive")
    try:
        archive = zipfile.ZipFile(request.file)
        arrays = {
            name.removesuffix(".npy"): NpyArray(archive.open(name), partial(archive.open, name))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
    except (*ZIP_ERRORS, UnicodeDecodeError) as error:
        raise UserError(f"the archive is cut short or damaged ({error})") from None
    sides = [arrays[name][0:1] if name in arrays else None for name in ("width", "height")]
    return replace(source_of(request, "NumPy", arrays, sides), is_slow=True)
