// ORC's library believes some of a file's numbers, and crashes where they are damaged.
#pragma once

namespace orc {
class MemoryPool;
class Reader;
}  // namespace orc

namespace bergy::data {

/// Throws CorruptFileError for an impossible size. The library's own pool returns null, and it writes there.
orc::MemoryPool& bounded_orc_memory();

/// Throws CorruptFileError unless the types form a tree. The library indexes by a column's place in it.
void check_orc_types(const orc::Reader& reader);

}  // namespace bergy::data
