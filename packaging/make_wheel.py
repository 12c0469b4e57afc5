"""The wheel: the Python package, the program, and private copies of their libraries."""

import base64
import csv
import hashlib
import shutil
import zipfile
from pathlib import Path

from bundle import Bundle
from contents import Build, add_dependencies, copy_python_sources, files_under, glibc_needed
from project import ROOT, VERSION, entry_points, python_metadata


def write_record(tree: Path, record: Path) -> None:
    files = files_under(tree)
    with record.open("w", newline="") as output:
        rows = csv.writer(output)
        for file in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode().rstrip("=")
            rows.writerow([file.relative_to(tree), f"sha256={digest}", file.stat().st_size])
        rows.writerow([record.relative_to(tree), "", ""])


def describe(tree: Path, info: Path, tag: str) -> None:
    licences = info / "licenses"
    shutil.copy(ROOT / "LICENSE", licences)
    (info / "METADATA").write_text(
        python_metadata(file.relative_to(licences) for file in files_under(licences))
    )
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: bergy\nRoot-Is-Purelib: false\nTag: {tag}\n")
    (info / "entry_points.txt").write_text(entry_points(with_scripts=True))
    write_record(tree, info / "RECORD")


def make_wheel(build: Build, tree: Path, output: Path, python: str) -> Path:
    cpython = "cp" + python.replace(".", "")
    abi = "cp312-abi3" if python == "abi3" else f"{cpython}-{cpython}"
    suffix = "abi3" if python == "abi3" else f"cpython-{python.replace('.', '')}-x86_64-linux-gnu"
    name = f"bergy-{VERSION}"
    info = tree / f"{name}.dist-info"

    bundle = Bundle(build.cache)
    copy_python_sources(tree)
    shutil.copy(ROOT / "python/_bergy_program.py", tree)
    bundle.adopt(build.module(python), tree / f"bergy/_native.{suffix}.so", ".", "../bergy.libs/lib")
    bundle.adopt(build.driver, tree / "bergy" / build.driver.name, "../bergy.libs/lib")
    bundle.adopt(build.program, tree / "bergy.libs/bin/bergy", "../lib")
    add_dependencies(
        tree / "bergy.libs", info / "licenses", bundle, [build.program, build.driver, build.module(python)]
    )
    build.install(tree / f"{name}.data/data", "completions")
    tag = "{}-manylinux_{}_{}_x86_64".format(abi, *glibc_needed(tree))
    describe(tree, info, tag)

    wheel = output / f"{name}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(files_under(tree), key=lambda file: file.is_relative_to(info)):
            archive.write(file, file.relative_to(tree))
    return wheel
