"""What reconcilers need to know and cannot find out without I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from headrace.api.alert import AlertEvent
from headrace.core import rendering
from headrace.core.rendering import Rendered, RenderFailure, RenderRequest
from headrace.state.world import Question, World


@dataclass(frozen=True)
class Render(Question[Rendered | RenderFailure]):
    request: RenderRequest


@dataclass(frozen=True)
class LogTail(Question[str]):
    """The end of a step's log, or nothing if it cannot be had."""

    namespace: str
    pod: str


@dataclass(frozen=True)
class WasKilled(Question[bool]):
    """Whether the kubelet stopped the pod's main container."""

    namespace: str
    pod_uid: str


@dataclass(frozen=True)
class Alert:
    event: AlertEvent
    namespace: str
    subject: str  # such as "Job daily-orders"
    run: str | None
    cause: str
    command: str | None = None
    window: str | None = None
    log_tail: str | None = None
    link: str | None = None


class Receipt(NamedTuple):
    error: str | None = None


@dataclass(frozen=True)
class Deliver(Question[Receipt]):
    """One attempt to send an alert. Its text is no part of its identity, so a change of wording sends nothing twice."""

    id: str
    channel: str
    attempt: int
    alert: Alert = field(compare=False)


def rendered(world: World, request: RenderRequest) -> Rendered | RenderFailure | None:
    """None while a worker is at it."""
    return rendering.render(request) if rendering.is_plain(request) else world.answer(Render(request))
