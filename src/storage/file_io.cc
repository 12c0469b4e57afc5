#include "bergy/storage/file_io.h"

#include <sys/mman.h>

#include <exception>
#include <memory>

#include "bergy/error.h"

namespace bergy {
namespace {

/// Faulting in a large buffer by small pages takes longer than reading the file into it.
void prefer_huge_pages([[maybe_unused]] std::string& buffer) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  void* start = buffer.data();
  size_t size = buffer.capacity();
  if (std::align(kHugePageBytes, kHugePageBytes, start, size) != nullptr)
    madvise(start, size - (size % kHugePageBytes), MADV_HUGEPAGE);
#endif
}

}  // namespace

std::string FileIO::read_all(const std::string& location, std::optional<int64_t> size_hint) {
  const std::unique_ptr<InputFile> file = open(location, size_hint);
  // The JSON parser reads past the end, and would copy the text to get this room.
  constexpr size_t kSpareBytes = 64;
  std::string bytes;
  bytes.reserve(static_cast<size_t>(file->size()) + kSpareBytes);
  prefer_huge_pages(bytes);
  bytes.resize(static_cast<size_t>(file->size()));
  file->read_at(0, bytes);
  return bytes;
}

void FileIO::write_all(const std::string& location, std::string_view bytes) {
  const std::unique_ptr<OutputFile> file = create(location);
  file->write(bytes);
  file->close();
}

void FileIO::remove_all(std::span<const std::string> locations) {
  std::exception_ptr failure;
  for (const std::string& location : locations) {
    try {
      remove(location);
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bergy
