"""Follows a wait or a failure down to its root cause, and finds what that cause holds up.

The operator's statuses each name one step: a run's blocker, a DagRun's failed nodes, a product's refresh. This joins
the steps, so that ten waiting runs read as one failed run that blocks ten.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property

from headrace.api.backfill import Backfill
from headrace.api.dag import Dag
from headrace.api.dagrun import DagRun, Failure
from headrace.api.definition import Definition
from headrace.api.job import Job
from headrace.api.jobrun import JobRun
from headrace.api.meta import Key, Resource
from headrace.api.phase import Phase, Wait
from headrace.api.product import GlobalDataProduct
from headrace.api.project import ProjectConfig
from headrace.api.run import Execution, Run
from headrace.core.spans import reach, to_window
from headrace.views import runs, status
from headrace.views.base import View
from headrace.views.graph import JOB, Flow, id_of
from headrace.views.snapshot import Snapshot

_BRANCHES = 5  # causes shown under one
_DEPTH = 30


class Cause(View):
    kind: str
    name: str
    subject: str | None = None  # a run's Job or Dag
    state: str  # a run's phase, or a definition's state
    message: str | None = None
    since: datetime | None = None
    step: str | None = None  # the step that failed or cannot start
    log_tail: str | None = None
    commands: Sequence[str] = ()  # what to type next
    because: Sequence["Cause"] = ()
    more: int = 0  # causes left out of `because`


class Blocked(View):
    runs: list[str]  # KIND/NAME of the unfinished runs that wait for it, however indirectly
    downstream: list[str]  # job/NAME and product/NAME of all that lies below it


class Diagnosis(View):
    cause: Cause
    blocks: Blocked


class Causes:
    """Make one for each version of a snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def diagnose(self, obj: Resource) -> Diagnosis:
        """Of a run, a Backfill or a definition. `cause.because` is empty if nothing else is to blame."""
        return Diagnosis(cause=self._tree(obj, set(), 0), blocks=self._blocked(obj))

    def incidents(self) -> list[Diagnosis]:
        """Each root cause in the namespace that needs a person, with those that block the most first."""
        snapshot = self._snapshot
        definitions: list[Resource] = [
            obj for kind in (ProjectConfig, Job, Dag, GlobalDataProduct) for obj in snapshot.all(kind)
        ]
        loose = [run for run in snapshot.all(DagRun) if run.subject is None and self._is_unresolved(run)]
        suspects = [*definitions, *self._open, *loose]
        roots = {root.key: root for root in self._reached(suspects) if self._needs_person(root)}
        found = [self.diagnose(root) for root in roots.values()]
        found += [
            Diagnosis(
                cause=Cause(kind=key.kind, name=key.name, state="Broken", message=message),
                blocks=Blocked(runs=[], downstream=[]),
            )
            for key, message in snapshot.unreadable.items()
        ]
        return sorted(found, key=lambda each: (-len(each.blocks.runs), -len(each.blocks.downstream), each.cause.name))

    def _reached(self, objects: Iterable[Resource]) -> Iterator[Resource]:
        seen: set[Key] = set()
        queue = list(objects)
        while queue:
            if (obj := queue.pop()).key not in seen:
                seen.add(obj.key)
                queue += self._behind(obj)
                yield obj

    def _needs_person(self, obj: Resource) -> bool:
        if isinstance(obj, Execution):
            if self._behind(obj):
                return False
            return obj.phase.is_failure or obj.status.reason in (Wait.POD, Wait.DEFINITION) or self._is_stuck(obj)
        if status.fault(obj):
            return True
        waited_for = obj.key in self._waiters
        return waited_for and isinstance(obj, Definition) and bool(status.suspended_by(self._snapshot, obj))

    def _is_stuck(self, run: Execution) -> bool:
        """It waits for data that no run is building, and that no tick will build: the tick is past."""
        blocker = run.status.blocked_by if isinstance(run, JobRun) else None
        return bool(blocker and blocker.missing and "headrace " in (run.status.message or ""))

    def _tree(self, obj: Resource, seen: set[Key], depth: int) -> Cause:
        """A cause that several share is spelled out under the first of them."""
        behind = self._behind(obj) if obj.key not in seen else []
        seen.add(obj.key)
        shown = behind[:_BRANCHES] if depth < _DEPTH else []
        because = [self._tree(each, seen, depth + 1) for each in shown]
        return self._describe(obj).model_copy(update={"because": because, "more": len(behind) - len(shown)})

    def _behind(self, obj: Resource) -> list[Resource]:
        """What it waits for, or what made it fail."""
        if isinstance(obj, Execution):
            found = self._behind_failure(obj) if obj.finished else self._behind_wait(obj)
        elif status.fault(obj):
            return []
        elif isinstance(obj, GlobalDataProduct):
            found = [self._refresh(obj)]
        elif isinstance(obj, Definition):
            held = [run for run in status.open_runs(self._snapshot, obj) if run.phase is Phase.WAITING]
            failed = (run for run in runs.runs_of(self._snapshot, obj) if self._is_unresolved(run))
            found = [next(failed, None), *sorted(held, key=runs.age)]
        else:
            return []
        return list({each.key: each for each in found if each is not None}.values())

    def _behind_failure(self, run: Execution) -> list[Resource | None]:
        if run.phase is Phase.CANCELLED:
            return []
        found: list[Resource | None] = []
        if isinstance(run, DagRun | Backfill):
            found += [self._failed_part(run, failure) for failure in run.status.failures]
        if isinstance(run, Run):
            found += [self._product(ask.name) for ask in run.status.products if ask.phase is Phase.FAILED]
        return [each for each in found if each and (not isinstance(each, Run) or self._is_unresolved(each))]

    def _behind_wait(self, run: Execution) -> list[Resource | None]:
        snapshot = self._snapshot
        found: list[Resource | None] = [*self._behind_failure(run)]
        if isinstance(run, Run):
            found += [self._product(ask.name) for ask in run.status.products if ask.phase is Phase.WAITING]
        if run.status.reason == Wait.DEFINITION:
            subject = snapshot.get(Job, runs.job_of(run)) or snapshot.get(Dag, runs.dag_of(run))
            found.append(subject if subject and status.fault(subject) else None)
        if not isinstance(run, JobRun):
            unfinished = [child for child in runs.children(snapshot, run) if not child.finished]
            return [*found, *sorted(unfinished, key=lambda child: child.phase is Phase.RUNNING)]
        if (blocker := run.status.blocked_by) is None:
            return found
        if blocker.kind == GlobalDataProduct.KIND:
            return [*found, self._product(blocker.name)]
        if blocker.kind == JobRun.KIND:
            return [*found, snapshot.get(JobRun, blocker.name)]
        builder = snapshot.get(JobRun, blocker.run) or snapshot.get(DagRun, blocker.run)
        upstream = snapshot.get(Job, blocker.name)
        at_fault = upstream and (status.fault(upstream) or status.suspended_by(snapshot, upstream))
        return [*found, builder or (upstream if at_fault else None)]

    def _failed_part(self, parent: DagRun | Backfill, failure: Failure) -> Resource | None:
        own = (run for kind in (JobRun, DagRun) if (run := self._snapshot.get(kind, failure.run)))
        return next((run for run in own if parent.owns(run)), None)

    def _product(self, name: str) -> GlobalDataProduct | None:
        return self._snapshot.get(GlobalDataProduct, name)

    def _refresh(self, product: GlobalDataProduct) -> Run | None:
        failure, name = product.status.last_failure, product.status.refreshing
        if name is None and failure and failure.number == product.status.ended:
            name = failure.run
        return self._snapshot.get(JobRun, name) if product.spec.job else self._snapshot.get(DagRun, name)

    def _is_unresolved(self, run: Run) -> bool:
        """Whether it failed, and nothing has made up for that since."""
        if not run.phase.is_failure or (run.KIND, run.name) in self._retried:
            return False
        if isinstance(run, JobRun) and run.spec.action != "Run":
            return False
        definition = self._snapshot.get(Job if isinstance(run, JobRun) else Dag, run.subject)
        if definition is None:
            return run.subject is None and run.phase is not Phase.CANCELLED
        if isinstance(definition, Job) and isinstance(run, JobRun) and run.status.covers and run.status.window:
            window = reach(to_window(run.status.window), run.status.mode)
            return any(to_window(span).overlaps(window) for span in definition.status.failed_windows)
        latest = definition.status.recent_runs[:1]
        return run.phase is not Phase.CANCELLED and all(
            last.name == run.name or last.finish_time < (run.status.finish_time or run.created) for last in latest
        )

    @cached_property
    def _retried(self) -> set[tuple[str, str]]:
        world = self._snapshot.world
        every: list[Run] = [*world.all(JobRun), *world.all(DagRun)]
        return {(run.KIND, run.spec.retry_of) for run in every if run.spec.retry_of}

    @cached_property
    def _open(self) -> list[Execution]:
        world = self._snapshot.world
        every: list[Execution] = [*world.all(JobRun), *world.all(DagRun), *world.all(Backfill)]
        return [run for run in every if not run.finished]

    @cached_property
    def _waiters(self) -> dict[Key, list[Resource]]:
        """The reverse of `_behind`, for all that an unfinished run waits for."""
        waiters: dict[Key, list[Resource]] = defaultdict(list)
        for obj in self._reached(self._open):
            for cause in self._behind(obj):
                waiters[cause.key].append(obj)
        return waiters

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._snapshot)

    def _blocked(self, obj: Resource) -> Blocked:
        own = [obj, *self._behind(obj)] if isinstance(obj, Definition) else [obj]
        held: dict[Key, Resource] = {}
        queue = list(own)
        while queue:
            fresh = [waiter for waiter in self._waiters.get(queue.pop().key, ()) if waiter.key not in held]
            held.update((waiter.key, waiter) for waiter in fresh)
            queue += fresh
        waiting = [run for run in held.values() if isinstance(run, Execution) and not run.finished and run not in own]
        troubled = (
            obj.phase.is_failure or not obj.finished
            if isinstance(obj, Execution)
            else bool(status.fault(obj) or self._behind(obj) or waiting)
        )
        return Blocked(
            runs=sorted(f"{run.KIND}/{run.name}" for run in waiting),
            downstream=sorted(self._flow.below(self._ids(obj))) if troubled else [],
        )

    def _ids(self, obj: Resource) -> list[str]:
        if isinstance(obj, Job | GlobalDataProduct):
            return [id_of(obj)]
        if isinstance(obj, JobRun):
            return [JOB + obj.subject] if obj.subject else []
        return [id for cause in self._behind(obj) if isinstance(cause, Run) for id in self._ids(cause)]

    def _describe(self, obj: Resource) -> Cause:
        if isinstance(obj, Execution):
            return self._describe_run(obj)
        found = status.fault(obj)
        if not isinstance(obj, Definition | GlobalDataProduct):
            return Cause(kind=obj.KIND, name=obj.name, state=found[0] if found else "Ready", message=found and found[1])
        brief = status.summary(self._snapshot, obj)
        message, commands = brief.message, []
        if isinstance(obj, Definition) and (switches := status.suspended_by(self._snapshot, obj)):
            message = message or status.SUSPENDED[switches[-1]]
            commands = [self._command("resume", obj)] if "annotation" in switches else []
        return Cause(kind=obj.KIND, name=obj.name, state=brief.state, message=message, commands=commands)

    def _describe_run(self, run: Execution) -> Cause:
        steps = run.status.steps if isinstance(run, JobRun) else ()
        step = next((step for step in steps if step.phase in (Phase.FAILED, Phase.WAITING)), None)
        commands = [self._command("logs", run)] if step and step.attempts else []
        if isinstance(run, Run) and self._is_unresolved(run) and not self._behind(run):
            commands.append(self._command("retry", self._to_retry(run)))
        return Cause(
            kind=run.KIND,
            name=run.name,
            subject=runs.job_of(run) or runs.dag_of(run),
            state=run.phase,
            message=run.status.message if run.status.phase else status.UNSEEN,
            since=run.status.finish_time or run.status.start_time or run.created,
            step=step.name if step else None,
            log_tail=step.log_tail if step else None,
            commands=commands,
        )

    def _to_retry(self, run: Run) -> Run:
        """A node's DagRun, if that has ended: its retry also runs the nodes that the failure kept from starting."""
        parent = self._snapshot.get(DagRun, run.owner.name) if run.owner else None
        return parent if parent and parent.owns(run) and parent.phase.is_failure else run

    def _command(self, verb: str, obj: Resource) -> str:
        return f"headrace {verb} {obj.name} -n {obj.namespace}"
