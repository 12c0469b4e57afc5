"""The conda package. It bundles no library, and depends on conda-forge's instead."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import elf
from contents import Build, copy_python_sources, glibc_needed, installed_library
from origins import origins_of, write_licences
from project import PROJECT, ROOT, VERSION, entry_points, python_metadata


def add_binary(source: Path, target: Path, libraries: str) -> None:
    draft = target.with_suffix(".draft")
    elf.copy_stripped(source, draft)
    elf.set_search_path(draft, libraries)
    draft.replace(target)


def make_conda(build: Build, tree: Path, output: Path) -> Path:
    prefix, site = tree / "files/prefix", tree / "files/site-packages"
    build.install(prefix, "program", "completions", "library", "driver", "documents")
    write_licences(prefix / "share/doc/bergy/licenses", [])
    copy_python_sources(site)
    info = site / f"bergy-{VERSION}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(python_metadata([]))
    (info / "entry_points.txt").write_text(entry_points(with_scripts=False))
    (info / "INSTALLER").write_text("conda\n")

    program, library, module = prefix / "bin/bergy", installed_library(prefix), site / "bergy/_native.abi3.so"
    add_binary(program, program, "../lib")
    driver = prefix / "lib" / build.driver.name
    add_binary(library, library, ".")
    add_binary(driver, driver, ".")
    add_binary(build.module("abi3"), module, "../../..")

    needed = {name for binary in (program, library, driver, module) for name in elf.needed(binary)}
    origins = origins_of(needed - {driver.name})
    requirements = {requirement for origin in origins for requirement in origin.requirements()}
    requirements.add("__glibc >={}.{}".format(*glibc_needed(tree)))
    recipe = {
        "package": {"name": "bergy", "version": VERSION},
        "source": {"path": "files", "use_gitignore": False},
        "build": {
            "script": ['cp -a prefix/. "$PREFIX"', 'cp -a site-packages/. "$SP_DIR"'],
            "python": {"version_independent": True},
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"host": ["python 3.12.*", "python-abi3 3.12.*"], "run": sorted(requirements)},
        "about": {
            "summary": PROJECT["description"],
            "license": PROJECT["license"],
            "license_file": "LICENSE",
        },
    }
    shutil.copy(ROOT / "LICENSE", tree)
    (tree / "recipe.yaml").write_text(json.dumps(recipe, indent=2))

    return build_channel(tree, output / "conda")


def build_channel(recipe: Path, channel: Path) -> Path:
    work = recipe / "work"
    options = "--quiet --channel conda-forge --no-include-recipe --test skip --package-format conda:9"
    command = [os.environ["BERGY_PACKAGE_TOOLS"] + "/rattler-build", "build", *options.split()]
    subprocess.run([*command, "--recipe", recipe, "--output-dir", work], check=True, stdout=sys.stderr)
    for platform in ("linux-64", "noarch"):
        shutil.rmtree(channel / platform, ignore_errors=True)
        shutil.copytree(work / platform, channel / platform)
    return next(channel.glob("linux-64/bergy-*.conda"))
