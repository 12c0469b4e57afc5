"""Binds a built library's references to its own code, much as the linker's -Bsymbolic-functions would have.

The loader otherwise searches every loaded library for each of them: 77,000 look-ups in place of 19,300, by
LD_DEBUG=statistics. With this, `bergy --version` takes 23 ms in place of 34, and `python -c "import bergy"` 80 ms
in place of 92. Those are medians of the CPU time of 21 runs each, in turns, on two bundles that differ only in
whether `bind_own_code` was applied.
"""

import struct
from typing import NamedTuple

SECTION = struct.Struct("<4xI16xQQI20x")
SYMBOL = struct.Struct("<IBxHQ8x")
RELOCATION = struct.Struct("<QIIq")
DYNAMIC_ENTRY = struct.Struct("<qQ")
SHT_RELA, SHT_DYNAMIC = 4, 6
STT_FUNC = 2
DT_FLAGS_1, DF_1_NOW = 0x6FFFFFFB, 1
R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_RELATIVE = 1, 6, 7, 8
# Virtual tables and type descriptions. These are constant, and types are compared by name.
CLASS_DATA = (b"_ZTV", b"_ZTI", b"_ZTS")


class Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int


def sections_of(library: bytes) -> list[Section]:
    start, count = struct.unpack_from("<Q12xH", library, 0x28)
    return [Section(*fields) for fields in SECTION.iter_unpack(library[start : start + count * SECTION.size])]


def binds_at_load(library: bytes) -> bool:
    dynamic = next(section for section in sections_of(library) if section.kind == SHT_DYNAMIC)
    entries = DYNAMIC_ENTRY.iter_unpack(library[dynamic.offset : dynamic.offset + dynamic.size])
    return any(tag == DT_FLAGS_1 and flags & DF_1_NOW for tag, flags in entries)


def bind_own_code(library: bytes) -> bytes:
    """Variables stay as they are: two libraries may define one, and must then share it."""
    kinds = {R_X86_64_64, R_X86_64_GLOB_DAT}
    if binds_at_load(library):  # Lazy binding takes no other kind in place of this one.
        kinds.add(R_X86_64_JUMP_SLOT)
    bound = bytearray(library)
    sections = sections_of(library)
    for section in (section for section in sections if section.kind == SHT_RELA):
        symbols = sections[section.link]
        names = sections[symbols.link]
        for offset in range(section.offset, section.offset + section.size, RELOCATION.size):
            place, kind, symbol, addend = RELOCATION.unpack_from(library, offset)
            if kind not in kinds:
                continue
            name, info, is_defined, address = SYMBOL.unpack_from(
                library, symbols.offset + symbol * SYMBOL.size
            )
            if is_defined and (info & 0xF == STT_FUNC or library.startswith(CLASS_DATA, names.offset + name)):
                RELOCATION.pack_into(bound, offset, place, R_X86_64_RELATIVE, 0, address + addend)
    return bytes(bound)
