"""Proofs of the blocks that align vectors and take them apart."""

from typing import Any

from amaranth import Value
from amaranth.lib import data

from snn_rpn_hdl.vectors import Aligner, Unpacker
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.formal.properties import Proof, Properties
from snn_rpn_sim.formal.streams import claim_dyed, claim_handshake, claim_within, items

LANES = 2


def _holds(item: Any, column: Value) -> Value:
    return ((item.x[:2] == column) & item.mask[0]) | (((item.x + 1)[:2] == column) & item.mask[1])


def aligner(p: Properties) -> None:
    """The events of any one column leave once each, in turn, in aligned words."""
    block, column = p.add(Aligner(LANES)), p.constant(2)
    p.assume(block.i.payload.x[2:] == 0)
    sides = ((side, side.payload) for side in (block.i, block.o))
    events = (items(side, word.y[:1], (word.kind == Kind.EVENT) & _holds(word, column)) for side, word in sides)
    entering, leaving = events
    owed = claim_dyed(p, "events", entering, leaving)
    claim_within(p, "an event leaves", 14, owed, leaving.cross, block.o.ready, bound=20)
    p.claim("a word is aligned", ~block.o.payload.x[0], when=block.o.valid)


def unpacker(p: Properties) -> None:
    """The events of any one column leave once each, in turn."""
    block = p.add(Unpacker(lambda lanes: data.StructLayout({"y": 1, "x": 2, "mask": lanes * (lanes > 1)}), LANES))
    column, vector, single = p.constant(2), block.i.payload, block.o.payload
    p.assume(vector.mask.any())
    entering, leaving = items(block.i, vector.y, _holds(vector, column)), items(block.o, single.y, single.x == column)
    owed = claim_dyed(p, "events", entering, leaving)
    claim_within(p, "an event leaves", 14, owed, leaving.cross, block.o.ready, bound=20)
    claim_handshake(p, block.o)


PROOFS: dict[str, Proof] = {"aligner": aligner, "unpacker": unpacker}
