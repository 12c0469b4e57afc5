"""Opens the catalogs and sessions that the examples and scripts run in."""

import bergy
from bergy.catalog import load_catalog


def catalog_in(warehouse, name):
    warehouse.mkdir(parents=True, exist_ok=True)
    return load_catalog(name, type="sql", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=str(warehouse))


class Session:
    def __init__(self, catalog, dialect="bergy", attach=None):
        self._connection = bergy.connect(catalog, autocommit=True, attach=attach)
        self._dialect = dialect

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def run(self, statement):
        """One of theirs, to its last row."""
        return self._in_dialect(self._dialect, statement)

    def arrange(self, script):
        """One of our own."""
        return self._in_dialect("bergy", script)

    def _in_dialect(self, dialect, text):
        if self._dialect != "bergy":
            self._connection.sql(f"SET dialect = '{dialect}'")
        result = self._connection.sql(text)
        return result.to_arrow() if result.columns else None

    def value(self, query):
        return self.arrange(query)[0][0].as_py()
