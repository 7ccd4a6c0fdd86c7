"""Formal proofs. Their properties wrap the HDL from outside, so none of them is ever synthesised."""

from snn_rpn_sim.formal import axi, background, core, lanes, link, plumbing
from snn_rpn_sim.formal.prover import prove

__all__ = ["PROOFS", "prove"]

PROOFS = plumbing.PROOFS | core.PROOFS | lanes.PROOFS | background.PROOFS | link.PROOFS | axi.PROOFS
