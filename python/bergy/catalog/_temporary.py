"""Stands in for a database in memory."""

import os
import shutil
import tempfile
import weakref


def temporary_settings(owner: object, properties: dict[str, str]) -> dict[str, str]:
    """Those of a catalog in a private folder, which goes with its owner. Unlike memory, workers can open it too."""
    folder = tempfile.mkdtemp(prefix="bergy-catalog-")
    weakref.finalize(owner, _remove, folder, os.getpid())
    return {
        "warehouse": f"file://{folder}",
        **properties,
        "type": "sql",
        "uri": f"sqlite:///{folder}/catalog.db",
    }


def _remove(folder: str, creator: int) -> None:
    if os.getpid() == creator:  # A forked child ends while its parent still needs the folder.
        shutil.rmtree(folder, ignore_errors=True)
