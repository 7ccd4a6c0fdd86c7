"""Changes one named thing in a design as it is elaborated. No source text is read or written.

A target is a class or function of the HDL, then a variable or attribute of it, as in "Timebase.i.ready". A mutation
acts on what drives the target: its expression, or else its assignments and the conditions around them. It looks back
through pipeline registers, but through no other signal. The names that it is given belong to the same class.
"""

import operator
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

from amaranth import Const, Fragment, Signal, Value
from amaranth.hdl import ValueCastable

from snn_rpn_hdl.stages import Staged
from snn_rpn_model.upstream import bits, operation, statements, with_parts


class StaleTarget(Exception):
    """The design no longer holds what a mutation names."""


class Mutation(NamedTuple):
    change: Callable  # from the design and a value to what takes its place, or to None
    whole: bool = False  # it is offered only the target's whole value, and not the parts and conditions


class Attribute(NamedTuple):
    """Changes a plain attribute as `__init__` returns."""

    change: Callable


def mutate(build, target, mutation):
    """Elaborates what `build` returns, with the mutation. Returns the fragment, and how many places were changed."""
    scope, _, names = target.partition(".")
    variables = defaultdict(dict)  # every object that each variable of the scope ever held, by its id

    def watch(frame, event, result):
        for name, held in {**frame.f_locals, "return": result}.items():
            variables[name][id(held)] = held
        if isinstance(mutation, Attribute) and (event, frame.f_code.co_name) == ("return", "__init__"):
            owner = frame.f_locals["self"]
            if not hasattr(owner, names):
                raise StaleTarget(f"{scope} has no attribute {names}")
            setattr(owner, names, mutation.change(getattr(owner, names)))
        return watch

    with _tracing(scope, watch):
        fragment = Fragment.get(build(), None)
    if not variables:
        raise StaleTarget(f"this design uses no class or function {scope} of the HDL")
    if isinstance(mutation, Attribute):
        return fragment, len(variables["self"])
    design = _Design(fragment, scope, variables)
    places = {name: design.apply(mutation, design.values(name)) for name in names.split(", ")}
    for name, count in places.items():
        if not count:
            raise StaleTarget(f"nothing that drives {scope}.{name} fits the mutation")
    return fragment, sum(places.values())


@contextmanager
def _tracing(scope, watch):
    """Calls `watch` on each line of the scope. Amaranth's own names will not do: it gives only some signals one."""

    def on_call(frame, *_):
        in_hdl = frame.f_globals.get("__name__", "").startswith("snn_rpn_hdl.")
        return watch if in_hdl and frame.f_code.co_qualname.partition(".")[0] == scope else None

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)


class _Design:
    """An elaborated design, with the names of one scope."""

    def __init__(self, fragment, scope, variables):
        self._scope, self._variables = scope, variables
        self._statements = list(statements(fragment))
        self._assignments = {bit: s for s in self._statements if not s.is_condition for bit in s.driven}
        self._found = {}

    def values(self, name):
        """One for each instance of the scope, call or turn of a loop."""
        if name not in self._found:
            first, *fields = name.split(".")
            found = [*self._variables[first].values()]
            found += [getattr(owner, first, None) for owner in self._variables["self"].values()]
            for field in fields:
                found = [getattr(owner, field, None) for owner in found]
            found = [held.at(held.stage) if isinstance(held, Staged) else held for held in found]
            values = [Value.cast(held) for held in found if isinstance(held, Value | ValueCastable)]
            if not values:
                raise StaleTarget(f"{self._scope} has no signal or expression {name}")
            self._found[name] = {tuple(bits(value)): value for value in values}
        return list(self._found[name].values())

    def only_value(self, name):
        value, *others = self.values(name)
        if others:
            raise StaleTarget(f"{self._scope} has more than one {name}")
        return value

    def register_input(self, value):
        """The assignment to a pipeline register, or None for any other value."""
        is_register = isinstance(value, Signal) and re.search(r"__d\d+$", value.name)
        return self._assignments.get((id(value), 0)) if is_register else None

    def is_same(self, value, named):
        """Whether `value` is `named`, in its own stage or a later one."""
        earlier = self.register_input(value)
        return bits(value) == bits(named) or (earlier is not None and self.is_same(earlier.value, named))

    def is_part(self, value, name):
        """Whether `value` is what has this name, or some of its bits."""
        return any(self.is_same(value, named) or set(bits(value)) <= set(bits(named)) for named in self.values(name))

    def apply(self, mutation, targets):
        """A signal has its statements rewritten. An expression is replaced wherever it is used."""
        places, visited = 0, set()

        def rewrite(value):
            nonlocal places
            if (changed := mutation.change(self, value)) is not None:
                places += 1
                return Value.cast(changed)
            if mutation.whole:
                return value
            if assignment := self.register_input(value):
                rewrite_statement(assignment)
            return with_parts(value, rewrite)

        def rewrite_statement(statement):
            if statement not in visited and not (mutation.whole and statement.is_condition):
                visited.add(statement)
                statement.replace_value(rewrite(statement.value))

        def substitute(value):
            return expressions[id(value)] if id(value) in expressions else with_parts(value, substitute)

        wires = {bit for target in targets for bit in bits(target)} & self._assignments.keys()
        expressions = {id(target): rewrite(target) for target in targets if wires.isdisjoint(bits(target))}
        for statement in self._statements:
            if statement.driven & wires:
                rewrite_statement(statement)
        if expressions:
            for statement in self._statements:
                statement.replace_value(substitute(statement.value))
        return places


def gives(change, *others):
    """The target becomes `change` of what it was, and of the values named in `others`."""
    return Mutation(lambda design, value: change(value, *map(design.only_value, others)), whole=True)


def stuck(level):
    """Whenever the target is assigned, it gets this."""
    return gives(lambda value: Const(level, value.shape()))


def loads(change):
    """Where the target is assigned a constant, it gets `change` of that."""
    return Mutation(lambda _, value: change(value.value) if isinstance(value, Const) else None, whole=True)


def reads(name, instead, *others):
    """The target sees a constant in place of `name`, or a function of it and of the values named in `others`."""

    def change(design, value):
        for named, *beside in zip(*map(design.values, (name, *others)), strict=True):
            if design.is_same(value, named):
                return instead(value, *beside) if callable(instead) else Const(instead, value.shape())
        return None

    return Mutation(change)


def constant(right, wrong):
    """Each constant of this value becomes another."""

    def change(_, value):
        return Const(wrong, value.shape()) if isinstance(value, Const) and value.value == right else None

    return Mutation(change)


def early():
    """The target is taken from one stage too soon."""

    def change(design, value):
        assignment = design.register_input(value)
        return assignment.value if assignment else None

    return Mutation(change)


def boundary(name):
    """A comparison with `name` gives the other answer when both sides are equal."""
    others = {"<": operator.le, "<=": operator.lt, ">": operator.ge, ">=": operator.gt}

    def change(design, value):
        symbol, sides = operation(value)
        if symbol in others and any(design.is_part(side, name) for side in sides):
            return others[symbol](*sides)
        return None

    return Mutation(change)


def matches(name, instead):
    """A test for whether `name` equals something, or does not, becomes `instead` of the two."""

    def change(design, value):
        symbol, sides = operation(value)
        if symbol in ("==", "!="):
            for named, other in (sides, sides[::-1]):
                if design.is_part(named, name):
                    return instead(named, other)
        return None

    return Mutation(change)


def result_of(symbol, instead):
    """Each operator of this kind gives `instead` of its result."""
    return Mutation(lambda _, value: instead(value) if operation(value)[0] == symbol else None)
