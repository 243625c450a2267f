"""Window locks and pools."""

from tests.support import pipeline as p
from tests.support.pipeline import Gate, config, days, job, past

DAILY = {"size": "1d"}


def test_overlapping_windows_take_turns_and_a_lock_holds_until_the_pod_stops(project):
    gate = Gate(project)
    project.apply(job("orders", gate.held(on_term="touch /gate/told")))
    gate.reached(p.start(project, name="first", job="orders", window=days(1, 3)))
    gate.reached(p.start(project, name="beside", job="orders", window=days(3, 4)))
    p.waiting(project, p.start(project, name="overlapping", job="orders", window=days(2, 3)), "run first")
    p.waiting(project, p.start(project, name="whole", job="orders", mode="Full", window=days(8, 9)), "same data")

    project.patch("JobRun", "first", {"spec": {"cancel": True}})
    project.until((gate.folder / "told").exists)
    p.settle(project)
    assert project.get("JobRun", "overlapping")["status"]["phase"] == "Waiting"
    gate.open("orders")
    first, beside, overlapping, whole = (
        project.wait_phase("JobRun", name) for name in ("first", "beside", "overlapping", "whole")
    )
    assert p.in_order(first, overlapping, whole)
    assert p.in_order(beside, whole)


def test_a_pool_serves_the_oldest_first_and_backfills_last(project):
    ticks = past("0 0 * * *", "2025-01-02", "2025-01-02")
    project.apply(
        config(pools={"warehouse": 0}),
        job("upstream", schedule=ticks, window=DAILY),
        job("starved", after=["upstream"], schedule={**ticks, "fromStart": True}, window=DAILY, pool="warehouse"),
        job("filled", schedule=ticks, window=DAILY, pool="warehouse"),
        job("by-hand", pool="warehouse"),
    )
    p.waiting(project, "starved-20250102t0000", "is not built")
    p.start(project, "Backfill", job="filled", **{"from": "2025-01-01", "to": "2025-01-01"})
    p.runs_of(project, "filled", 1, ["Waiting"])
    # Of runs that were created in the same second, the one with the older tick goes first.
    p.waiting(project, p.start(project, job="by-hand", scheduledTime=p.day(1)), "pool warehouse")
    project.apply(job("scheduled", schedule={**ticks, "fromStart": True}, window=DAILY, pool="warehouse"))
    p.waiting(project, "scheduled-20250102t0000", "pool warehouse")
    project.apply(config(pools={"warehouse": 1}))
    assert p.in_order(*(p.succeeded(project, name, 1)[0] for name in ("by-hand", "scheduled", "filled")))


def test_a_slot_is_still_held_after_a_restart(own_operator):
    project, gate = own_operator, Gate(own_operator)
    project.apply(config(pools={"warehouse": 1}), [job(name, gate.held(), pool="warehouse") for name in "ab"])
    project.operator.start()
    gate.reached(p.start(project, name="second-by-name", job="a"))
    project.operator.stop()
    p.start(project, name="first-by-name", job="b")
    project.operator.start()
    p.waiting(project, "first-by-name", "pool warehouse")
    gate.open("a", "b")
    assert p.in_order(*(project.wait_phase("JobRun", f"{each}-by-name", "Succeeded") for each in ("second", "first")))
