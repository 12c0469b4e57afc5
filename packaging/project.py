"""What the packages say about bergy, from pyproject.toml and CMakeLists.txt."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
(VERSION,) = re.findall(r"project\(bergy VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
# In python/. dbt looks for an adapter inside its own package.
PYTHON_FOLDERS = ("bergy", "dbt/adapters/bergy")


def entry_points(*, with_scripts: bool) -> str:
    """As a distribution's entry_points.txt."""
    groups = PROJECT["entry-points"] | ({"console_scripts": PROJECT["scripts"]} if with_scripts else {})
    return "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in groups.items()
    )


def python_metadata(licence_files: Iterable[str | Path]) -> str:
    """In the core metadata format of Python's packages."""
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", PROJECT["name"]),
        ("Version", VERSION),
        ("Summary", PROJECT["description"]),
        ("License-Expression", PROJECT["license"]),
        *(("License-File", file) for file in licence_files),
        ("Requires-Python", PROJECT["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    for extra, requirements in PROJECT["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += (("Requires-Dist", f'{requirement}; extra == "{extra}"') for requirement in requirements)
    return (
        "".join(f"{name}: {value}\n" for name, value in fields)
        + "\n"
        + (ROOT / str(PROJECT["readme"])).read_text()
    )
