"""The logs of a run's pods, as lines."""

import asyncio
import codecs
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import TYPE_CHECKING, NamedTuple

from headrace.api.jobrun import JobRun, StepStatus
from headrace.api.kinds import parse
from headrace.core import names
from headrace.kube.errors import ApiError
from headrace.views import live

if TYPE_CHECKING:
    from headrace.kube.client import Client

_POLL_SECONDS = 0.5
_STAMP = re.compile(
    r"([0-9]{4}-[-0-9]{5}T[:0-9]{8}\.[0-9]{9}(Z|[-+][:0-9]{5})) "
)  # of a fixed width, so it sorts as text
_LONGEST_LINE = 4_000_000  # characters; a longer one comes in pieces


class Line(NamedTuple):
    run: str
    job: str
    step: str
    attempt: int
    text: str
    note: bool = False  # Headrace's words, not the pod's


async def read(
    client: "Client",
    run: JobRun,
    *,
    step: str | None = None,
    follow: bool = False,
    tail: int | None = None,
    all_attempts: bool = False,
) -> AsyncGenerator[Line, None]:
    """Step by step, each one's last attempt. With `follow`, also every later attempt, until the run ends."""
    done = {(each.name, n) for each in run.status.steps for n in range(1, each.attempts) if not all_attempts}
    async with aclosing(live.changes(client, run)) as versions:
        while True:
            for each, attempt in _attempts(run):
                if step in (None, each.name) and (each.name, attempt) not in done:
                    done.add((each.name, attempt))
                    async for text, note in _attempt(client, run, each, attempt, follow, tail):
                        yield Line(run.name, run.subject or "", each.name, attempt, text, note)
            if run.finished or not follow:
                return
            run = await anext(versions)


def _attempts(run: JobRun) -> Iterator[tuple[StepStatus, int]]:
    return ((step, attempt) for step in run.status.steps for attempt in range(1, step.attempts + 1))


async def _attempt(
    client: "Client", run: JobRun, step: StepStatus, attempt: int, follow: bool, tail: int | None
) -> AsyncIterator[tuple[str, bool]]:
    pod = names.pod(run.name, run.uid, step.name, attempt)
    reached = ""  # the time of the last line
    while True:
        over = run.finished or attempt < step.attempts or step.phase.is_final or step.retry_time is not None
        query = {"timestamps": "true", "follow": str(follow and not over).lower()}
        query |= {"sinceTime": reached} if reached else {} if tail is None else {"tailLines": str(tail)}
        refusal, told = None, reached
        try:
            async for line in _lines(client.log(run.namespace, pod, **query)):
                stamp = match[1] if (match := _STAMP.match(line)) else ""
                if not stamp or stamp > told:
                    reached = max(stamp, reached)
                    yield line[match.end() :] if match else line, False
        except ApiError as error:
            # 400: the container has not started. 0: the stream broke, which a follower outlasts.
            if error.code not in ((400, 404, 0) if follow and not over else (400, 404)):
                raise
            refusal = error.code
        if over or not follow:
            break
        # A stream can end before its container does, so only a read after the attempt's end is the last.
        await asyncio.sleep(_POLL_SECONDS)
        run = parse(JobRun, await client.get(JobRun, run.namespace, run.name))
        step = next(each for each in run.status.steps if each.name == step.name)
    if refusal is None or reached:
        return
    last = attempt == step.attempts
    if not (refusal == 404 and over):
        yield f"The pod {pod} has no log, as it has not started. {step.message or '' if last else ''}".strip(), True
        return
    kept = step.log_tail if last else None
    yield f"The pod {pod} is gone." + (" The run kept the end of its log:" if kept else ""), True
    for text in (kept or "").splitlines():
        yield text, False


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    decoder, rest = codecs.getincrementaldecoder("utf-8")("replace"), ""
    async for chunk in chunks:
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        if len(rest) > _LONGEST_LINE:
            lines, rest = [*lines, rest], ""
        for line in lines:
            yield line.removesuffix("\r")
    if rest := rest + decoder.decode(b"", final=True):
        yield rest
