"""Conditions, as kstatus reads them."""

from datetime import datetime
from typing import NamedTuple

from headrace.api.meta import Condition, Resource
from headrace.core.problem import Invalid, Problem
from headrace.reconcile.outcome import Note

INTERNAL_ERROR = "InternalError"
_MAX_MESSAGE = 2000


class Fact(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


def clip(text: str, length: int = _MAX_MESSAGE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def ready(reason: str, message: str) -> list[Fact]:
    return [Fact("Ready", True, reason, message)]


def unready(reason: str, message: str, *, stalled: bool) -> list[Fact]:
    return [Fact("Ready", False, reason, message), Fact("Stalled" if stalled else "Reconciling", True, reason, message)]


def readiness(problem: Problem | None, message: str = "Accepted") -> list[Fact]:
    if problem is None:
        return ready("Accepted", message)
    return unready(problem.reason, problem.message, stalled=isinstance(problem, Invalid))


def standing(resource: Resource, *types: str) -> list[Fact]:
    """What its status already says."""
    found = (each for each in resource.status.conditions if each.type in types)
    return [Fact(each.type, each.status == "True", each.reason, each.message) for each in found]


def stamped(resource: Resource, facts: list[Fact], now: datetime) -> tuple[Condition, ...]:
    def condition(fact: Fact) -> Condition:
        old = resource.status.condition(fact.type)
        unchanged = old is not None and (old.status == "True") == fact.holds
        return Condition(
            type=fact.type,
            status="True" if fact.holds else "False",
            reason=fact.reason,
            message=clip(fact.message),
            last_transition_time=old.last_transition_time if old and unchanged else now.replace(microsecond=0),
            observed_generation=resource.metadata.generation,
        )

    return tuple(map(condition, facts))


def warnings(resource: Resource, facts: list[Fact]) -> list[Note]:
    """An Event for each new trouble of a definition. A failed run has an Event of its own."""
    known = {(each.type, each.message) for each in resource.status.conditions}
    return [
        Note(fact.reason, fact.message, warning=True)
        for fact in facts
        if (fact.type == "Stalled" or not (fact.holds or fact.type in ("Ready", "LastRunSucceeded")))
        and (fact.type, clip(fact.message)) not in known
    ]
