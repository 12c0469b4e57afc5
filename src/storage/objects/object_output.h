// Uploads a new object, in one request or in parts.
#pragma once

#include "storage/objects/object_store.h"

namespace bergy {

/// A file up to this size is one request. A larger one goes in parts of this size, one in flight while the
/// next fills, so an open file holds up to twice this in memory. More parts are in flight while all such
/// extra ones in the process fit in an eighth of the Runtime's `write_memory`.
constexpr size_t kUploadPartBytes = 8 << 20;

/// Nothing is visible before `close`. An upload that fails or is dropped is aborted.
std::unique_ptr<OutputFile> create_object(std::shared_ptr<StoreSource> stores, std::string location);

}  // namespace bergy
