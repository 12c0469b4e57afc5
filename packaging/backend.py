"""The build backend of pyproject.toml: pip calls it, and it calls ./dev. It runs on the user's Python."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DEV = Path(__file__).resolve().parent.parent / "dev"


def package(kind: str, folder: str) -> str:
    # pip's isolation would hide their own packages from the Pythons that ./dev sets up.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as output:
        variables |= {"BERGY_FOR_PYTHON": sys.executable, "BERGY_DIST": output, "BERGY_PRESET": "release"}
        if subprocess.run([DEV, "package", kind], env=variables, check=False).returncode != 0:
            raise SystemExit(f"could not build the {kind}; the error is above")
        (built,) = Path(output).iterdir()
        shutil.move(built, Path(folder, built.name))
        return built.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return package("wheel", wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return package("sdist", sdist_directory)
