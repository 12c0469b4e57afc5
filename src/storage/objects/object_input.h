// Reads an object by ranges, fetching ahead and joining neighbours into fewer requests.
#pragma once

#include "storage/objects/disk_cache.h"
#include "storage/objects/object_store.h"

namespace bergy {

struct ObjectSource {
  std::shared_ptr<StoreSource> stores;
  std::string location;
  /// Null if no copy is to be kept or used.
  std::shared_ptr<const DiskCache> disk;
};

/// Returns at once, having asked in the background for the end of the file, where Parquet, ORC and Puffin
/// keep their footers, or for all of a small file. The reply also tells the true size and the version.
/// If the disk has a copy it asks for one byte: the store alone can say that this caller may read the
/// object, and that it is still the same.
std::unique_ptr<InputFile> open_object(ObjectSource source, std::optional<int64_t> size_hint);

/// All of it, in one request; or from the disk, after asking for one byte.
std::string read_object(const ObjectSource& source);

std::unique_ptr<InputFile> open_bytes(std::string location, std::shared_ptr<const std::string> bytes);

/// Sorted, with neighbours joined where the bytes between them cost less than a request, and large ones cut
/// so that they load side by side.
std::vector<ByteRange> plan_requests(std::span<const ByteRange> ranges);

}  // namespace bergy
