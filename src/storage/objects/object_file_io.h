// Makes object stores and the local disk look like one FileIO.
#pragma once

#include "storage/objects/metadata_cache.h"
#include "storage/objects/object_store.h"

namespace bergy {

/// Serves local locations itself, and all others through `stores`. In a store a folder is only the common
/// start of some keys, or an empty object whose key ends with a slash.
std::shared_ptr<FileIO> make_object_file_io(std::shared_ptr<StoreSource> stores,
                                            std::shared_ptr<MetadataCache> cache);

}  // namespace bergy
