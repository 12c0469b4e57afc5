"""`bergy serve` beside Java's REST server, on one database."""

import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping

import requests

from bench.lab import Lab
from bench.measure import Figure, peak_megabytes_of, timed
from bench.planning import wide_table
from peers.bergy import Bergy, program
from peers.server import Server
from peers.services import Command, free_port, jdbc_properties

CLIENTS = 8


def on_sqlite(lab: Lab) -> Iterator[Figure]:
    """Load and commit through the server on SQLite, against Java's."""
    file = lab.home / "served.db"
    yield from _compare(lab, "sqlite", f"sqlite:{file}", {"uri": f"jdbc:sqlite:{file}?busy_timeout=30000"})


def on_postgres(lab: Lab) -> Iterator[Figure]:
    """The same on PostgreSQL."""
    uri = lab.services.new_postgres_database()
    yield from _compare(lab, "postgres", uri, jdbc_properties(uri) | {"clients": str(CLIENTS)})


def explorer(lab: Lab) -> Iterator[Figure]:
    """What the explorer asks of a table of 100,000 files, against a plan of it."""
    table = wide_table(lab, lab.pick(2, 10, 100))
    with Server(lab.services, {"warehouse": str(lab.warehouse)}) as server:
        path = f"/explorer/namespaces/db/tables/{table.split('.')[1]}/totals?filter=c1+%3C+500000"
        totals = statistics.median(timed(lambda: server.ask("GET", path)).seconds for _ in range(5))
    yield Figure("a plan / the totals", lab.drive("metadata", table, "plan", "c1 < 500000").seconds, totals)


def _compare(lab: Lab, name: str, uri: str, java_database: Mapping[str, str]) -> Iterator[Figure]:
    warehouse = {"warehouse": str(lab.home / f"served-{name}")}
    bergy = Bergy.configured(warehouse | {"uri": uri})
    bergy.sql("CREATE NAMESPACE db")
    columns = ", ".join(f"c{n} INT" for n in range(20))
    for table in (f"db.t{n}" for n in range(CLIENTS)):
        bergy.sql(f"CREATE TABLE {table} ({columns})", *[f"INSERT INTO {table} (c0) VALUES (1)"] * 20)

    ports = free_port(), free_port()
    ours = _measure(lab, bergy.command("serve", f"--port={ports[0]}"), ports[0])
    theirs = _measure(
        lab, lab.services.java_rest_command(ports[1], {**warehouse, **java_database}, options=()), ports[1]
    )
    for work in ("load", "commit"):
        yield Figure(f"{work} rate, bergy / Java", ours[work], theirs[work], at_least=3, unit="a second")
        yield Figure(f"{work} p99, Java / bergy", theirs[f"{work} p99"], ours[f"{work} p99"])
    yield Figure("peak memory, Java / bergy", theirs["memory"], ours["memory"], at_least=5, unit="MB")
    yield Figure("start to first reply, Java / bergy", theirs["start"], ours["start"], at_least=5)


def _measure(lab: Lab, command: Command, port: int) -> dict[str, float]:
    url = f"http://127.0.0.1:{port}"
    start = time.perf_counter()
    process = lab.services.start(command, port)
    requests.get(f"{url}/v1/config").raise_for_status()
    figures = {"start": time.perf_counter() - start}
    for work in ("load", "commit"):
        for seconds in lab.pick([1], [5, 3], [15, 5]):  # All but the last is to warm up.
            driver: Command = [program().with_name("bench_http_load"), url, str(CLIENTS), str(seconds), work]
            figures[work], figures[f"{work} p99"] = map(float, subprocess.check_output(driver).split())
    figures["memory"] = peak_megabytes_of(process.pid)
    process.terminate()
    process.wait()
    return figures
