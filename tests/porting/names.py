"""What the rewritten code imports: the names of the library under test."""

import importlib
import json
import os
import sqlite3  # noqa: F401  conda's cannot load after PyArrow has brought the system's libstdc++.
from pathlib import Path

NO_ADDRESS = "no-address"


def library():
    return os.environ["PORTING_LIBRARY"]


def folder():
    return Path(os.environ["PORTING_FOLDER"])


def save(results):
    (folder() / "results.json").write_text(json.dumps(results))


def summary(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


class Missing(type):
    """Stands for a name that the library lacks, so that only the tests that use it fail."""

    def refuse(cls):
        if "PYTEST_CURRENT_TEST" in os.environ:
            raise ImportError(f"{library()} has no {cls.__name__}")

    def __call__(cls, *_, **__):
        cls.refuse()

    def __subclasses__(cls):
        cls.refuse()
        return []


def find(module, name, borrows=False):
    if (module, name) == ("catalog", "load_catalog"):
        return load_local_catalog
    for package in (library(), "pyiceberg") if borrows else (library(),):
        path = f"{package}.{module}".rstrip(".")
        try:
            return getattr(__import__(path, fromlist=[name]), name)
        except (ImportError, AttributeError) as error:
            lack = error
    if "PORTING_STRICT" in os.environ:
        raise ImportError(str(lack))
    return Missing(f"{module}.{name}", (Exception,), {})


def load_local_catalog(name=None, **properties):
    """Any catalog but one in SQLite or in memory becomes a SQLite file, one for each type."""
    load_catalog = importlib.import_module(f"{library()}.catalog").load_catalog
    if properties.get("type") == "in-memory":
        return load_catalog(name, **{"warehouse": f"file://{folder()}/memory", **properties})
    if properties.get("uri", "").startswith("sqlite:"):
        return load_catalog(name, **properties)
    kind = properties.get("type", "any")
    catalog = load_catalog(
        kind,
        type="sql",
        uri=f"sqlite:///{folder()}/{kind}.db",
        warehouse=f"file://{folder()}/warehouse/{kind}",
    )
    if "type" in properties:  # The tests' servers come with this namespace.
        catalog.create_namespace_if_not_exists("default")
    return catalog
