"""The `load` task's peak memory and CPU time on a large table: python -m benchmarks.load_memory [--rows N]."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.plugins import servers

LIMIT_MB = 500
_GENERATE = """
    create view orders as select
        n as order_id, hash(n) % 1000000 as user_id, 'user' || hash(n) % 1000000 || '@example.com' as email,
        cast(hash(n + 1) % 100000 / 100 as decimal(10, 2)) as amount, ['paid', 'refunded'][n % 2 + 1] as status,
        timestamp '2025-01-01' + to_seconds(n) as ordered_at
    from range({rows}) as numbers(n);
    copy orders to 'orders.csv'; copy orders to 'orders.parquet'"""


def _load(folder: Path, settings: dict[str, str]) -> tuple[int, float, float]:
    """Rows in the table, peak resident megabytes and CPU seconds of one task."""
    result = folder / "result"
    env = {
        "HEADRACE_ASSETS_DIR": str(folder),
        "HEADRACE_RESULT_FILE": str(result),
        "JOB_DESTINATION": "raw.orders",
        "JOB_TESTS": json.dumps([{"name": "id-unique", "unique": ["order_id"]}]),
    }
    command = [sys.executable, "-m", "headrace.plugins", "load"]
    with subprocess.Popen(command, env=env | settings, stdout=subprocess.DEVNULL) as task:
        _, status, usage = os.wait4(task.pid, 0)
    if status:
        raise SystemExit("The load failed.")
    return json.loads(result.read_text())["rows"], usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    peaks = []
    with tempfile.TemporaryDirectory() as name, servers.postgres() as server:
        folder = Path(name)
        # In a process of its own: a child's peak starts from its parent's size.
        generate = "import duckdb, sys; duckdb.execute('set enable_progress_bar = false;' + sys.argv[1])"
        subprocess.run([sys.executable, "-c", generate, _GENERATE.format(rows=rows)], cwd=folder, check=True)
        (folder / "query.sql").write_text("select * from raw.orders")
        duck, postgres = {"WAREHOUSE_URL": f"duckdb://{folder}/shop.duckdb"}, {"WAREHOUSE_URL": server + "postgres"}
        merge = {"LOAD_METHOD": "merge", "MERGE_KEY": "order_id"}
        cases = {
            "Parquet into DuckDB": {"SOURCE": "orders.parquet", **duck},
            "The same again, merged by key": {"SOURCE": "orders.parquet", **duck, **merge},
            "CSV into DuckDB": {"SOURCE": "orders.csv", **duck},
            "CSV into PostgreSQL": {"SOURCE": "orders.csv", **postgres},
            "PostgreSQL into DuckDB": {"SOURCE_URL": postgres["WAREHOUSE_URL"], **duck},
        }
        print(f"{rows:,} rows of 6 columns, {(folder / 'orders.csv').stat().st_size / 1e6:,.0f} MB as CSV")
        for case, settings in cases.items():
            loaded, peak, seconds = _load(folder, settings)
            if loaded != rows:
                raise SystemExit(f"{case} left {loaded:,} rows.")
            print(f"{case:32}{peak:6.0f} MB{seconds:6.0f} CPU-s", flush=True)
            peaks.append(peak)
    return int(max(peaks) >= LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
