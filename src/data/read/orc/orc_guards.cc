#include "data/read/orc/orc_guards.h"

#include <orc/OrcFile.hh>

#include <new>

#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "data/protobuf.h"

namespace bergy::data {
namespace {

class BoundedOrcMemory final : public orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    if (size > kMaxDecompressedBytes) {
      throw CorruptFileError(
          formatted("a batch of one column inflates to more than {} bytes", kMaxDecompressedBytes));
    }
    return static_cast<char*>(::operator new(size));
  }
  void free(char* bytes) override { ::operator delete(bytes); }
};

}  // namespace

orc::MemoryPool& bounded_orc_memory() {
  static auto* const pool =
      new BoundedOrcMemory();  // Never destroyed: a scan may run while the process exits.
  return *pool;
}

void check_orc_types(const orc::Reader& reader) {
  constexpr uint64_t kFooterOfTail = 2;
  constexpr uint64_t kTypesOfFooter = 4;
  const std::string tail = reader.getSerializedFileTail();
  const size_t types = protobuf_values(protobuf_field(tail, kFooterOfTail), kTypesOfFooter).size();
  if (reader.getType().getMaximumColumnId() + 1 != types)
    throw CorruptFileError("the types in its footer do not form a tree");
}

}  // namespace bergy::data
