"""The peer: Airflow 3 with KubernetesPodOperator, LocalExecutor and PostgreSQL, with its polling tuned down.

It gets an environment of its own, since its pinned dependencies would change Headrace's.
"""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

import psycopg

from benchmarks.rig import ROOT, Process, Rig, note
from benchmarks.workloads import Cost

_VENV = ROOT / ".venv/airflow"
_DAGS = """
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG, chain

def task(number):
    return KubernetesPodOperator(
        task_id=f"task-{{number}}", namespace={namespace!r}, image="busybox:1.36", cmds=["true"],
        in_cluster=False, config_file={kubeconfig!r}, kubernetes_conn_id=None,
        automount_service_account_token=False, on_finish_action="keep_pod",
        startup_timeout_seconds=900, startup_check_interval_seconds=0.2, base_container_status_polling_interval=0.2,
    )

with DAG("chain") as chain_dag:
    chain(*map(task, range({chain})))
with DAG("wide", max_active_tasks={wide}) as wide_dag:
    list(map(task, range({wide})))
"""


def install() -> Path:
    if not (_VENV / "bin/airflow").exists():
        packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["airflow"]
        uv = (sys.executable, "-m", "uv", "--native-tls", "--quiet")
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, _VENV], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", _VENV, *packages], check=True)
    return _VENV / "bin/airflow"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


async def _postgres(rig: Rig, stack: ExitStack, home: Path) -> tuple[str, Process]:
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        raise RuntimeError("Airflow needs PostgreSQL. Install it with: apt-get install postgresql")
    data, port, user = (
        home / "postgres",
        _free_port(),
        ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=KILL"),
    )
    data.mkdir()
    shutil.chown(data, "nobody")
    subprocess.run(
        [*user, initdb, "-U", "airflow", "-A", "trust", "-E", "UTF8", data], check=True, capture_output=True, cwd=home
    )
    options = ("-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", data, "-N", "300")
    server = stack.enter_context(rig.process(*user, initdb.with_name("postgres"), *options))
    await server.says("ready to accept connections")
    return f"airflow@127.0.0.1:{port}/postgres", server


async def bench(rig: Rig, chain: int, wide: int, clear: Callable[[Rig], Awaitable[None]]) -> tuple[Cost, Cost]:
    airflow = install()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        database, postgres = await _postgres(rig, stack, home)
        (home / "dags").mkdir()
        fields = {"namespace": await rig.namespace(), "kubeconfig": str(rig.sandbox.kubeconfig)}
        (home / "dags/bench.py").write_text(_DAGS.format(chain=chain, wide=wide, **fields))
        port = _free_port()
        settings = {
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": str(wide),
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
            "DATABASE__SQL_ALCHEMY_CONN": f"postgresql+psycopg2://{database}",
            "API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.1",
            "SCHEDULER__MAX_TIS_PER_QUERY": str(wide),
            "WORKERS__EXECUTION_API_TIMEOUT": "120",
        }
        env = {f"AIRFLOW__{key}": value for key, value in settings.items()}
        env |= {"AIRFLOW_HOME": str(home), "PATH": f"{airflow.parent}:{os.environ['PATH']}"}

        def command(*arguments: str) -> None:
            subprocess.run([airflow, *arguments], env={**os.environ, **env}, check=True, capture_output=True)

        command("db", "migrate")
        command("dags", "reserialize")
        roles = (
            ("api-server", "-H", "127.0.0.1", "-p", str(port)),
            ("dag-processor",),
            ("scheduler", "--skip-serve-logs"),
        )
        servers = [stack.enter_context(rig.process(airflow, *role, env=env)) for role in roles]
        await servers[0].says("Application startup complete")
        await servers[2].says("Adopting or resetting orphaned tasks")
        costs = []
        with psycopg.connect(f"postgresql://{database}", autocommit=True) as connection:
            for dag, tasks in (("chain", chain), ("wide", wide)):
                # The scheduler's own times are used, so the slow start of this command does not count.
                await asyncio.to_thread(command, "dags", "trigger", dag)
                cpu = sum(each.cpu() for each in (*servers, postgres))
                query = "select state, end_date - start_date from dag_run where dag_id = %s and end_date is not null"
                while (row := connection.execute(query, [dag]).fetchone()) is None:
                    await asyncio.sleep(1)
                if row[0] != "success":
                    raise RuntimeError(f"Airflow's {dag} ended as {row[0]}:\n{servers[2].log.read_text()[-3000:]}")
                costs.append(
                    Cost(tasks, row[1].total_seconds(), sum(each.cpu() for each in (*servers, postgres)) - cpu)
                )
                note(f"Airflow {dag}: {costs[-1].seconds:.1f} s, {costs[-1].cpu_ms:.0f} ms of CPU a task")
                await clear(rig)
    return costs[0], costs[1]
