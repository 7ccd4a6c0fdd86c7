"""The core's whole bench on the synthesised netlist of each family. It needs Icarus.

Usage: python benchmarks/netlists.py [FAMILY ...]    Of ice40, ecp5 and xc7; by default all three.
"""

import sys
from pathlib import Path

from snn_rpn_model.spec.presets import preset
from snn_rpn_sim.netlist import FLOWS, run_on_netlist

failures = 0
for family in sys.argv[1:] or FLOWS:
    # Large enough that the ECP5 puts the pixels and the counts in block RAM, as at full size.
    config = preset(width=64, height=66, engines=1 if family == "ice40" else 4)
    outcome = run_on_netlist(family, config, Path("build/netlists", family))
    print(f"{family}: {len(outcome.passed)} passed, {len(outcome.failed)} failed {outcome.failed or ''}", flush=True)
    failures += len(outcome.failed)
sys.exit(bool(failures))
