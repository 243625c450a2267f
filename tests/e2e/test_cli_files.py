"""The commands that read files, beside kustomize, kubectl and the API server."""

import shutil

import pytest

from tests.plugins.installed import ensure_plugins
from tests.support import ROOT
from tests.support.cli import answer, headrace, job, manifest
from tests.support.project import TIMEOUT

SPECS = [
    *(f"retry: {{limit: {number}}}" for number in ("2", "2.0", "0x10", "1e1", "2.5", "'2'", "101")),
    *(f"owner: {word}" for word in ("n", "yEs", "12:30", "2026-01-01", "010", "''", "null")),
    *(f"suspend: {word}" for word in ("y", "'true'", "1")),
    *(
        f"schedule: {{cron: '@daily', {more}}}"
        for more in ("startDate: 2026-01-01", "fromStart: true", "timezone: UTC")
    ),
    *(f"tags: {value}" for value in ("[a]", "a", "[null]", "['a b']")),
    "tests: [{name: a, acceptedValues: {column: c, values: [1, b]}}]",
    "tests: [{name: a, acceptedValues: {column: c, values: [1.5]}}]",
    "params: [{name: A}, {name: A}]",
    "pod: {labels: {a: null}}",
    "pod: {hostNetwork: true}",
]


def test_validate_takes_what_kubectl_and_the_api_server_take(bare_project):
    text = "".join(job(f"j{index}", spec) for index, spec in enumerate(SPECS))
    done = bare_project.kubectl("apply", "--dry-run=server", "-f", "-", "-o", "name", input=text, check=False)
    taken = {line.rpartition("/")[2] for line in done.stdout.split()}
    refused = {problem["name"] for problem in answer("validate", "-f", "-", input=text, code=1)}
    assert len(taken) > 8
    assert [spec for index, spec in enumerate(SPECS) if (f"j{index}" in taken) == (f"j{index}" in refused)] == []


@pytest.fixture
def shop(tmp_path, monkeypatch, cluster):
    """A copy of the example in the working folder, with kustomize on the PATH."""
    for folder in ("examples/shop", "charts/kustomize"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path / "examples")
    monkeypatch.setenv("PATH", cluster.env["PATH"])
    return tmp_path / "examples/shop"


def test_a_kustomization_gives_what_its_build_gives(shop, bare_project):
    built = bare_project.run("kustomize", "build", shop).stdout
    assert answer("validate", "-f", "-", input=built) == answer("validate", "-f", ".") == []
    arguments = ("render", "orders", "--at", "2026-03-01")
    assert answer(*arguments, "-f", "shop") == answer(*arguments, "-f", "-", input=built)


def test_problems_in_a_kustomization_point_at_its_sources(shop):
    (shop / "jobs/orders/assets/query.sql").write_text("select 1\nfrom {{ .DSTRAT }}\n")
    (shop / "more.yaml").write_text(job("a") + manifest("Job", "dated", "task: {image: x}\nowner: 2026-01-01"))
    (shop.parent / "kustomization.yaml").write_text("resources: [shop]\nnamespace: prod\n")
    kustomization = shop / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace("resources:\n", "resources:\n  - more.yaml\n", 1))
    found = answer("validate", "-f", ".", code=1)
    assert [(each["file"], each["line"]) for each in found] == [
        ("shop/jobs/orders/assets/query.sql", 2),
        ("shop/more.yaml", 11),
    ]
    assert 'Put it in quotes: "2026-01-01"' in found[1]["message"]
    (shop / "more.yaml").unlink()
    assert "more.yaml" in answer("validate", "-f", "shop", code=1)[0]["message"]


def test_a_new_project_runs_and_its_table_is_previewed_and_dropped(project, images, tmp_path):
    def cli(*arguments, **options):
        return headrace(*arguments, env=project.env, **options)

    cli("init", tmp_path)
    cli("init", tmp_path, "--job", "no", "--uses", "load")
    cli("init", tmp_path, "--job", "script", "--uses", "python")
    assert "No problems in 3 ConfigMaps, 3 Jobs" in cli("validate", "-f", tmp_path).stderr
    project.claim("warehouse")
    ensure_plugins(project)
    project.kubectl("apply", "-k", tmp_path)
    wait = ("--timeout", f"{TIMEOUT:.0f}s")
    assert "3 Succeeded" in cli("run", "nightly", *wait).stderr

    assert "Hello from hello" in cli("preview", "hello", *wait).stdout
    assert "deletes the table raw.no" in cli("drop", "no", input="n\n", code=1).stderr
    assert {
        run["spec"].get("action") for run in project.list("JobRun") if "deletionTimestamp" not in run["metadata"]
    } == {None}
    cli("drop", "no", *wait, input="y\n")
    project.wait("Job", "no", lambda it: "coverage" not in it["status"])
    assert "can Preview" in cli("preview", "script", *wait, code=1).stderr
