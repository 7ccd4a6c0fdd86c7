"""Each claim of the paper as a number per recording."""

from snn_rpn.evaluation import METRICS, Row
from snn_rpn.paper.experiments import LATERAL_OVERLAP, Results
from snn_rpn.paper.subject import PAPER_OVERLAP

PAPER_PRECISION = 0.85
METRIC_NAMES = {"iou": "IoU", "fitness": "fitness"}


def where(rows: list[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def values(rows: list[Row], key: str) -> list:
    """Each once, in their order."""
    return list(dict.fromkeys(row[key] for row in rows))


def claims(results: Results) -> dict[str, float | None]:
    """None stands for a precision that no threshold reaches."""
    best = max(results.thresholds, key=lambda row: row["f1"])
    found: dict[str, float | None] = {
        "events": results.events,
        "alpha": results.activity.alpha,
        "r": results.activity.r,
        "Fig. 2: best threshold": best["threshold"],
        "Fig. 2: its precision": best["precision"],
        "Fig. 2: its recall": best["recall"],
    }
    for row in where(results.windows, overlap=0.5):
        found[f"Fig. 3: F1 at IoU 0.5, {row['variant']}"] = row["f1"]
    for row in where(results.lateral, metric="iou", overlap=PAPER_OVERLAP):
        found[f"Fig. 4: F1 at IoU {PAPER_OVERLAP}, {row['variant']}"] = row["f1"]
    for share in ("precision", "recall"):
        for row in where(results.lateral, metric="fitness", overlap=LATERAL_OVERLAP):
            found[f"Fig. 4: {share} at fitness {LATERAL_OVERLAP}, {row['variant']}"] = row[share]
    found |= _contest_claims(results.contest)
    return found | {f"F1 at IoU 0.5, {row['variant']}": row["f1"] for row in results.arithmetic}


def _contest_claims(rows: list[Row]) -> dict[str, float | None]:
    methods = values(rows, "method")
    found: dict[str, float | None] = {}
    for metric in METRICS:
        name = METRIC_NAMES[metric]
        curves = {method: where(rows, method=method, metric=metric) for method in methods}
        for method, curve in curves.items():
            recalls = [row["recall"] for row in curve if row["precision"] >= PAPER_PRECISION]
            found[f"Fig. 5: recall at 85% precision by {name}, {method}"] = max(recalls, default=None)
        for method, curve in curves.items():
            found[f"Fig. 5: best F1 by {name}, {method}"] = max(row["f1"] for row in curve)
    for method in methods:
        f1 = {row["factor"]: row["f1"] for row in where(rows, method=method, metric="iou")}
        found[f"Fig. 5: F1 kept at half or twice the threshold, {method}"] = f1[1] and min(f1[0.5], f1[2]) / f1[1]
    return found
