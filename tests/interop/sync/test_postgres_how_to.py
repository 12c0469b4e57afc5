from manual_pages import ROOT, run_page
from peers.services import POSTGRES_PASSWORD, installed


def test_the_how_to_prints_what_it_shows(postgres_server, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(installed("bin")), prepend=":")
    variables = {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres_server.port),
        "PGUSER": "bergy",
        "PGPASSWORD": POSTGRES_PASSWORD,
        "PSQLRC": "/dev/null",
    }
    try:
        run_page(ROOT / "docs/how-to-postgres.md", tmp_path, variables)
    finally:
        postgres_server.sql("DROP DATABASE IF EXISTS shop WITH (FORCE)")
