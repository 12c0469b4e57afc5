"""Private copies of the build environment's libraries, which can share a process with any other copy.

Private file names are not enough. The loader binds a symbol to the first definition in the global scope, which
holds what the program links (Debian's Python has zlib and expat) and what was opened with RTLD_GLOBAL. It also
keeps one definition of each STB_GNU_UNIQUE symbol for the whole process, whatever the scope. So every symbol gets
a private name too.
"""

import fcntl
import functools
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import elf
from baked_paths import replace_baked_paths
from self_binding import bind_own_code

LIBRARIES = elf.ENVIRONMENT / "lib"
# For ORC files, on a system that has none. src/data/orc_zones.cc looks for them beside the folder of libraries.
TIME_ZONES = elf.ENVIRONMENT / "share/zoneinfo"
GLIBC = elf.ENVIRONMENT / elf.TARGET / "sysroot/lib64"
GLIBC_LIBRARIES = (
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
)
# glibc ends threads with the system's unwinder, so a process must have no second one.
SYSTEM_LIBRARIES = {name: GLIBC / name for name in GLIBC_LIBRARIES} | {
    "libgcc_s.so.1": LIBRARIES / "libgcc_s.so.1"
}
CPP_RUNTIME = "libstdc++.so.6"
# The Python module loads it too.
DRIVER = "libadbc_driver_bergy.so"

# Python's API, bergy's C++ API, ADBC's, and the hooks below.
PUBLIC_SYMBOL = re.compile(r"_?Py|_Z(T[ISV])?N[KRO]*5bergy|Adbc|bergy_")
# The clouds' SDKs get their libcurl handles from src/cloud/http.cc, which finds the system's certificates.
CURL_HOOKS = {name: f"bergy_{name}" for name in ("curl_easy_init", "curl_easy_reset")}


def libraries_of(binaries: Iterable[Path]) -> list[str]:
    """The sonames of all that the binaries load, but for the system's libraries and ours."""
    found: set[str] = set()
    waiting = list(binaries)
    while waiting:
        new = set(elf.needed(waiting.pop())) - found - SYSTEM_LIBRARIES.keys() - {DRIVER}
        found |= new
        waiting += (LIBRARIES / name for name in new)
    return sorted(found)


@functools.cache
def needs_cpp_runtime(soname: str) -> bool:
    needed = (name for name in elf.needed(LIBRARIES / soname) if name not in SYSTEM_LIBRARIES)
    return soname == CPP_RUNTIME or any(map(needs_cpp_runtime, needed))


def relocate(file: Path, *libraries: str) -> None:
    elf.set_search_path(file, *libraries)
    file.write_bytes(replace_baked_paths(file.read_bytes(), bytes(elf.ENVIRONMENT)))


class Bundle:
    """Makes each private library once, in a folder of the cache."""

    def __init__(self, cache: Path, variant: str = "") -> None:
        self.public_libraries = dict(SYSTEM_LIBRARIES)
        recipe = hashlib.sha256(f"{elf.ENVIRONMENT.name} {variant}".encode())
        for name in ("baked_paths.py", "bundle.py", "elf.py", "self_binding.py"):
            recipe.update(Path(__file__).with_name(name).read_bytes())
        self.key = recipe.hexdigest()[:8]
        self.folder = cache / f"bundle-{self.key}" / "lib"

    def libraries(self, binaries: Iterable[Path]) -> list[Path]:
        """The private copies of all that the binaries load."""
        names = libraries_of(binaries)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.folder.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if missing := [name for name in names if not self._path_of(name).exists()]:
                print(f"==> Making private copies of {len(missing)} libraries (once)", file=sys.stderr)
                with ThreadPoolExecutor(os.cpu_count()) as pool:
                    list(pool.map(self._make_library, missing))
        return [self._path_of(name) for name in names]

    def adopt(self, binary: Path, target: Path, *libraries: str, strip: bool = True) -> None:
        """Copies a binary of ours, so that it uses the private libraries in these relative folders."""
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f"{target.name}.{os.getpid()}")
        (elf.copy_stripped if strip else shutil.copy)(binary, draft)
        relocate(draft, *libraries)
        self._use_private_names(draft, {})
        draft.replace(target)

    def _make_library(self, soname: str) -> None:
        target = self._path_of(soname)
        draft = target.with_name(f"{target.name}.draft")
        elf.copy_stripped(LIBRARIES / soname, draft)
        relocate(draft, ".")
        if soname not in self.public_libraries:
            draft.write_bytes(bind_own_code(draft.read_bytes()))
            self._use_private_names(draft, {} if soname.startswith("libcurl.") else CURL_HOOKS)
            elf.set_soname(draft, target.name)
        draft.replace(target)

    def _use_private_names(self, file: Path, hooks: dict[str, str]) -> None:
        private = (name for name in elf.symbols(file) - self._public_symbols if not PUBLIC_SYMBOL.match(name))
        elf.rename_symbols(
            file, {name: hooks.get(name) or self._symbol_for(name) for name in sorted(private)}
        )
        sonames = (name for name in elf.needed(file) if name not in self.public_libraries and name != DRIVER)
        elf.rename_needed(file, {name: self._path_of(name).name for name in sonames})

    @functools.cached_property
    def _public_symbols(self) -> set[str]:
        return set().union(*(elf.symbols(file, only_defined=True) for file in self.public_libraries.values()))

    def _symbol_for(self, name: str) -> str:
        return "b" + hashlib.blake2b(name.encode(), digest_size=8, salt=self.key.encode()).hexdigest()

    def _path_of(self, soname: str) -> Path:
        if soname in self.public_libraries:
            return self.folder / soname
        # A library may be asked for under several names, and must be loaded once.
        stem = (LIBRARIES / soname).resolve().name.partition(".so")[0]
        return self.folder / f"{stem}-{self.key}.so"


class BundleForCpp(Bundle):
    """For libbergy. A program passes it strings and exceptions, so libstdc++ keeps its name and its symbols.

    The ADBC driver cannot use this bundle: its host may have loaded another libstdc++, and two with the same symbols
    crash. The two bundles have only the libraries in C in common.
    """

    def __init__(self, cache: Path, library: Path) -> None:
        self._private = Bundle(cache)
        self._private.libraries([library])
        self._in_common = [name for name in libraries_of([library]) if not needs_cpp_runtime(name)]
        self._symbols_in_common = set().union(
            *(elf.symbols(LIBRARIES / name, only_defined=True) for name in self._in_common)
        )
        super().__init__(cache, " ".join(self._in_common))
        self.public_libraries[CPP_RUNTIME] = LIBRARIES / CPP_RUNTIME

    def _symbol_for(self, name: str) -> str:
        return (
            self._private._symbol_for(name) if name in self._symbols_in_common else super()._symbol_for(name)
        )

    def _path_of(self, soname: str) -> Path:
        return self._private._path_of(soname) if soname in self._in_common else super()._path_of(soname)
