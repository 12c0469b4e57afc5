// Reads an object by ranges, fetching ahead and joining neighbours into fewer requests.
#pragma once

#include "storage/objects/object_store.h"

namespace bergy {

/// Returns at once, having asked in the background for the end of the file, where Parquet, ORC and Puffin
/// keep their footers, or for all of a small file. The reply also tells the true size.
std::unique_ptr<InputFile> open_object(std::shared_ptr<StoreSource> stores, std::string location,
                                       std::optional<int64_t> size_hint);

std::unique_ptr<InputFile> open_bytes(std::string location, std::shared_ptr<const std::string> bytes);

/// Sorted, with neighbours joined where the bytes between them cost less than a request, and large ones cut
/// so that they load side by side.
std::vector<ByteRange> plan_requests(std::span<const ByteRange> ranges);

}  // namespace bergy
