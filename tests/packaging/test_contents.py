"""What the self-contained packages hold, and what they ask of the system."""

import re
import subprocess
from importlib.metadata import Distribution

from installation import BUILD_ENVIRONMENT, CHECKOUT, on

SYSTEM = re.compile(r"(ld-linux-x86-64|libc|libm|libdl|libpthread|librt|libresolv|libutil|libgcc_s)\.so")


def own_files(package):
    root = package.prefix if package.kind == "archive" else distribution(package).locate_file("")
    tops = [root] if package.kind == "archive" else root.glob("bergy*")
    return [file for top in tops for file in top.rglob("*") if file.is_file()]


def binaries(package):
    return [file for file in own_files(package) if ".so" in file.suffixes or file.parent.name == "bin"]


def distribution(package):
    return Distribution.at(next(package.prefix.glob("lib/python3.*/site-packages/bergy-*.dist-info")))


def readelf(option, files):
    return subprocess.run(
        ["readelf", "--wide", option, *files], capture_output=True, text=True, check=True
    ).stdout


@on("wheel", "archive")
def test_needs_only_glibc_and_libgcc(package):
    files = binaries(package)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", readelf("--dynamic", files)))
    assert [name for name in needed - {file.name for file in files} if not SYSTEM.match(name)] == []
    assert {
        file.name
        for file in files
        if file.parent.name == "lib" and not re.match(r"libbergy|libadbc", file.name)
    } <= needed


@on("wheel", "archive")
def test_names_no_folder_of_the_builder(package):
    folders = (bytes(BUILD_ENVIRONMENT), bytes(CHECKOUT) + b"/")
    assert [
        file.name for file in binaries(package) if any(map(file.read_bytes().__contains__, folders))
    ] == []


@on("wheel")
def test_platform_tag_is_what_the_binaries_need(package):
    versions = readelf("--version-info", binaries(package))
    glibc = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", versions)))
    assert f"-manylinux_2_{glibc}_x86_64\n" in distribution(package).read_text("WHEEL")
    # The newest that the manylinux policies from 2_28 on all allow.
    assert max(map(int, re.findall(r"Name: GCC_(\d+)", versions))) <= 7


@on("wheel")
def test_no_symbol_can_meet_another_packages(package):
    symbols = [line.split() for line in readelf("--dyn-syms", binaries(package)).splitlines()]
    defined = [row for row in symbols if len(row) == 8 and row[6].isdigit() and row[4] != "LOCAL"]
    assert any(row[4] == "UNIQUE" for row in defined)
    assert [
        row[7] for row in defined if re.match(r"_Z(?!.*5bergy)|curl_|SSL_|XML_|sqlite3_|inflate", row[7])
    ] == []


@on("wheel", "archive")
def test_has_the_licences_of_what_it_bundles(package):
    (notice,) = (file for file in own_files(package) if file.name == "THIRD-PARTY.txt")
    listed = set(re.findall(r"^(\S+) \S+ \(build ", notice.read_text(), re.MULTILINE))
    assert {
        "libarrow",
        "libduckdb",
        "libstdcxx",
        "openssl",
        "icu",
        "aws-sdk-cpp",
        "cli11",
        "jwt-cpp",
        "tzdata",
    } <= listed
    assert {name for name in listed if not any((notice.parent / name).glob("*"))} == {"libsqlite"}
    assert (notice.parent / "libstdcxx/RUNTIME.LIBRARY.EXCEPTION").exists()
    assert "GNU GENERAL PUBLIC LICENSE" in (notice.parent / "libstdcxx/COPYING").read_text()


@on("wheel", "conda")
def test_import_loads_nothing_that_only_the_program_needs(package):
    script = "import sys, bergy; print(open('/proc/self/maps').read(), *sys.modules)"
    loaded = package.run("python", "-c", script)
    assert "_native" in loaded
    assert re.findall(r"libedit|libtinfo|pyarrow|pandas|polars|numpy|\bdask", loaded) == []
