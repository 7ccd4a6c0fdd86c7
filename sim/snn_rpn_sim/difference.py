"""Says where a design's output first differs from the model's."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any


def first_difference(
    actual: Sequence[Any], expected: Sequence[Any], fields: Sequence[str], clocks: Sequence[int], now: int
) -> str | None:
    """`fields` names the parts of an item that is a tuple. `clocks` has the clock of each of `actual`, if known."""
    for index, (ours, model) in enumerate(zip_longest(actual, expected, fillvalue="nothing")):
        if ours != model:
            ours, model = _named(ours, fields), _named(model, fields)
            when = f"on clock {clocks[index]}" if index < len(clocks) else f"by clock {now}"
            names = [name for name in ours | model if name and ours.get(name) != model.get(name)]
            how = f" differs in {', '.join(names)}: it" if names and "" not in ours | model else ""
            return f"{when}, item {index}{how} is {_text(ours)}, but the model gives {_text(model)}"
    return None


def _named(item: Any, fields: Sequence[str]) -> dict[str, Any]:
    """What has no fields gets the empty name."""
    if isinstance(item, Mapping):
        return dict(item)
    return dict(zip(fields, item, strict=False)) if fields and isinstance(item, tuple) else {"": item}


def _text(item: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}".lstrip() for name, value in item.items())
