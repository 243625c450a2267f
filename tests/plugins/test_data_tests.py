import pytest

from tests.plugins.pod import FULL

MERGE = {"LOAD_METHOD": "merge", "MERGE_KEY": "id"}
GOOD = "select 1 as id, 'a' as code, 10 as user_id, 5 as amount"
TESTS = [
    {"name": "filled", "notNull": ["id", "code"]},
    {"name": "code-unique", "unique": ["Code"]},
    {"name": "pair-unique", "unique": ["code", "id"]},
    {"name": "known-code", "acceptedValues": {"column": "code", "values": ["a", "it's 100% :b?"]}},
    {"name": "known-user", "relationship": {"column": "user_id", "to": "users", "field": "id"}},
    {"name": "positive", "sql": "with low as (select * from this where amount < 0) select * from low; -- refunds"},
]
BAD = """
    select 2 as id, 'a' as code, 11 as user_id, -1 as amount
    union all select 3, null, null, -2
    union all select 4, 'z', 10, 0
    union all select 5, null, 10, 0
    union all select 6, 'it''s 100% :b?', 10, 0"""


def failures(outcome):
    return {test["name"]: test["failures"] for test in outcome.result["tests"]}


def start(pod):
    pod.query("create table users as select 10 as id")
    assert set(failures(pod.sql(GOOD, tests=TESTS)).values()) == {0}


@pytest.mark.parametrize(("settings", "repeats"), [(MERGE, 1), (FULL, 0)], ids=["incremental", "full"])
def test_readers_keep_the_last_good_data(any_pod, settings, repeats):
    start(any_pod)
    outcome = any_pod.attempt("sql", {"query.sql": BAD}, tests=TESTS, **settings)
    # Only a test of old and new rows together can see that the code `a` repeats.
    expected = {"filled": 2, "code-unique": repeats, "pair-unique": 0, "known-code": 1, "known-user": 1, "positive": 2}
    assert failures(outcome) == expected
    assert [test["passed"] for test in outcome.result["tests"]] == [not count for count in expected.values()]
    assert "filled (2 rows with no id or code)" in outcome.error
    assert "rows" not in outcome.result
    assert any_pod.rows() == [(1, "a", 10, 5)]
    assert any_pod.tables() == ["orders", "users"]


def test_a_warning_is_reported_and_the_data_published(pod):
    start(pod)
    outcome = pod.sql(BAD, tests=[test | {"severity": "Warn"} for test in TESTS], **MERGE)
    assert failures(outcome)["positive"] == 2
    assert outcome.result["rows"] == len(pod.rows()) == 6


def test_a_first_load_that_fails_leaves_no_table(pod):
    assert pod.attempt("sql", {"query.sql": BAD}, tests=TESTS[:1]).code == 1
    assert pod.tables() == []


def test_the_destination_by_name_is_the_new_data_too(pod):
    tests = [
        {"name": "by-name", "sql": "select orders.id, 'sales.orders' from SALES.\"orders\" where sales.orders.id > 1"},
        {"name": "own-parent", "relationship": {"column": "parent", "to": "sales.orders", "field": "id"}},
        {"name": "numbers", "acceptedValues": {"column": "id", "values": ["1", 2]}},
    ]
    pod.sql("select 1 as id, 1 as parent", tests=tests)
    outcome = pod.attempt("sql", {"query.sql": "select 2 as id, 2 as parent"}, tests=tests, **MERGE)
    assert failures(outcome) == {"by-name": 1, "own-parent": 0, "numbers": 0}


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ({"notNull": ["colour"]}, "The test broken names the column 'colour'"),
        ({"sql": "select colour from this"}, "The test broken cannot run"),
        ({"sql": "select 1; select 2"}, "has 2 statements"),
        ({"relationship": {"column": "id", "to": "raw.users", "field": "id"}}, "needs the table raw.users"),
    ],
)
def test_a_test_that_cannot_run_publishes_nothing(pod, test, words):
    assert words in pod.sql_error(GOOD, tests=[{"name": "broken", "severity": "Warn", **test}])
    assert pod.tables() == []


def test_many_results_fit_the_message_and_failures_come_first(duck):
    tests = [{"name": f"{number:063}", "notNull": ["id"]} for number in range(63)]
    outcome = duck.sql(BAD, tests=[*tests, {"name": "last", "severity": "Warn", "notNull": ["code"]}])
    assert len(outcome.message.encode()) <= 4096
    assert outcome.result["tests"][0] == {"name": "last", "passed": False, "failures": 2}


def test_audit_profiles_the_window_and_tests_the_table(pod):
    pod.query("create schema sales; create table sales.orders (id integer, day date, code text)")
    pod.query("insert into sales.orders values (1, '2025-03-01', null), (2, '2025-03-01', 'x'), (3, '2025-03-02', 'y')")
    outcome = pod.run("audit", tests=[{"name": "id", "unique": ["id"]}], TASK__TIME_COLUMN="day")
    assert outcome.result["outputs"] == {
        "auditedRows": 2,
        "profile": {
            "id": {"nulls": 0, "distinct": 2, "min": 1, "max": 2},
            "day": {"nulls": 0, "distinct": 1, "min": "2025-03-01", "max": "2025-03-01"},
            "code": {"nulls": 1, "distinct": 1},
        },
    }
    assert failures(pod.attempt("audit", tests=[{"name": "code", "notNull": ["code"]}])) == {"code": 1}
    assert "MIN_ROWS is 4" in pod.attempt("audit", MIN_ROWS="4").error
    assert "no table raw.users" in pod.attempt("audit", TABLE="raw.users").error
