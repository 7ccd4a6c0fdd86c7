"""CPU time of the scene generator, the scorer, the baselines and the reference, for docs/evaluation.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np

from snn_rpn import detect, preset
from snn_rpn.baselines import BASELINES
from snn_rpn.evaluation import score
from snn_rpn.paper.experiments import reference_backend
from snn_rpn.support.text_table import text_table
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate

COPIES = 1000  # of a scene's boxes and labels, one after another


def cpu_ms(work: Callable[[], object]) -> str:
    """The best of three, which leaves out compilation."""
    return f"{1000 * min(repeat(work, timer=process_time, repeat=3, number=1)):,.1f}"


def repeated(rows: np.ndarray) -> np.ndarray:
    copies = np.tile(rows, COPIES)
    copies["frame"] += 10_000 * np.repeat(np.arange(COPIES), len(rows))
    return copies


def main() -> None:
    rows = [["Work", "Size", "CPU ms"]]
    methods = BASELINES | {"reference, exact": reference_backend(exact=True)}
    specs = {"1280x720, 2 s": replace(SceneSpec(duration_s=2), width=1280, height=720), "50m-day": TABLE_I["50m-day"]}
    for name, spec in specs.items():
        scene, config = generate(spec), preset(width=spec.width, height=spec.height)
        size = f"{len(scene.events):,} events"
        rows.append([f"generate {name}", size, cpu_ms(partial(generate, spec))])
        for method, backend in methods.items():
            if method in BASELINES or spec in TABLE_I.values():
                rows.append([f"{method}, {name}", size, cpu_ms(partial(detect, scene.events, config, backend))])
    boxes = detect(scene.events, config)
    for ours, theirs in ((boxes, scene.labels), (repeated(boxes), repeated(scene.labels))):
        rows.append(["score", f"{len(ours):,} boxes", cpu_ms(partial(score, ours, theirs))])
    print(text_table(rows))


if __name__ == "__main__":
    main()
