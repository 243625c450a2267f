"""Which nodes of a graph may start. It serves the nodes of a Dag and the steps of a Job alike."""

from collections.abc import Sequence
from enum import Enum, auto
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from headrace.core.problem import Invalid


class State(Enum):
    NEW = auto()
    ACTIVE = auto()
    PASSED = auto()  # it succeeded, or its failure is tolerated
    FAILED = auto()


class Frontier(NamedTuple):
    ready: list[int]
    doomed: set[int]  # below a failure, so they will never start


def frontier(after: Sequence[Sequence[int]], states: Sequence[State]) -> Frontier:
    """`after[i]` lists the nodes that node i follows. All of them come before i."""
    ready: list[int] = []
    passed: set[int] = set()
    broken: set[int] = set()
    doomed: set[int] = set()
    for index, state in enumerate(states):
        if state is State.PASSED:
            passed.add(index)
        elif state is State.FAILED:
            broken.add(index)
        elif state is State.NEW:
            if passed.issuperset(after[index]):
                ready.append(index)
            elif broken and not broken.isdisjoint(after[index]):
                broken.add(index)
                doomed.add(index)
    return Frontier(ready, doomed)


def in_order(after: dict[str, Sequence[str]], what: str) -> list[str]:
    """The names, each after those that it follows."""
    try:
        return list(TopologicalSorter(after).static_order())
    except CycleError as error:
        raise Invalid("Cycle", f"The {what} form a cycle: {path(error.args[1])}. Remove one `after`.") from None


def path(names: Sequence[str]) -> str:
    shown = names if len(names) <= 30 else [*names[:20], f"({len(names) - 25} more)", *names[-5:]]
    return " -> ".join(shown)
