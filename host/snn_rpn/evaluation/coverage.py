"""Whether boxes and labels are of the same frames."""

import numpy as np
from numpy.typing import NDArray

SLACK_FRAMES = 5  # for a track to be shown, and for a last, partial frame
SLACK_SHARE = 0.05
END_SHARE = 0.2  # of the labels' last frame, by which the boxes' may differ even in a short clip
LEAST_STEPS = 5  # between labelled frames, to believe that they are regular


def coverage_warning(ours: NDArray, theirs: NDArray, frame_us: int | None) -> str | None:
    """From the frames of the boxes and of the labels, and the boxes' frame period."""
    if not len(ours):
        return "there are no boxes in the frames that are scored"
    (our_first, our_last), (first, last) = ((int(frames.min()), int(frames.max())) for frames in (ours, theirs))
    spans = f"the boxes are in frames {our_first} to {our_last}, the labels in {first} to {last}"
    shared = max(our_first, first), min(our_last, last)
    if shared[0] > shared[1]:
        return f"{spans}; are they from one recording, on one clock?"
    slack = max(SLACK_FRAMES, SLACK_SHARE * (max(our_last, last) - min(our_first, first)))
    ends_together = abs(our_last - last) <= min(SLACK_FRAMES, max(END_SHARE * last, 1))
    is_short = last * END_SHARE < SLACK_FRAMES
    if abs(our_first - first) + abs(our_last - last) > slack or (is_short and not ends_together):
        advice = f"if only a part is labelled or was run, give --frames {shared[0]}-{shared[1]}"
        if ends_together:
            return f"{spans}; {advice}"
        fit = ""
        if frame_us:
            fit = f" (the boxes' is {frame_us / 1000:g}; about {frame_us / 1000 * our_last / last:.3g} would fit)"
        return f"{spans}; check that both have the same --frame-ms{fit}; {advice}"
    steps = np.diff(np.unique(theirs))
    if len(steps) >= LEAST_STEPS and steps.min() > 1 and not np.isin(ours, theirs).all():
        return f"at most one frame in {steps.min()} has labels, and every box in the others counts as false"
    return None
