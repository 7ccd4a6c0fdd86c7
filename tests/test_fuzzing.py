"""A short, seeded run of each fuzzing target, and the inputs on which a long run once failed."""

import random

import pytest
import scipy.io

from fuzz_targets import TARGETS
from snn_rpn import UserError

WORDS = [b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\1\0\0\0", b"\x80"]


@pytest.mark.parametrize("name", TARGETS)
def test_changed_bytes_are_read_or_refused(tmp_path, name):
    target, rng = TARGETS[name], random.Random(0)
    seeds = list(target.seeds(tmp_path))
    for seed in seeds:
        target.decode(seed, tmp_path / "input.raw")
    for _ in range(300):
        seed, junk = rng.choice(seeds), rng.choice([*WORDS, rng.randbytes(1), rng.randbytes(9)])
        at = rng.randrange(len(seed))
        target.check(seed[:at] + junk + seed[at + len(junk) :] * (rng.random() < 0.9), tmp_path)


@pytest.mark.parametrize("arrays", [{"a\nb": [1]}, {"t\n": [1, 2], "x": [1], "y": [1]}])
def test_a_line_break_in_an_arrays_name_stays_out_of_the_message(tmp_path, arrays):
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    with pytest.raises(UserError, match=r"^.*'[at]\\n.*$"):
        TARGETS["matlab"].decode((tmp_path / "a.mat").read_bytes(), tmp_path / "input")
