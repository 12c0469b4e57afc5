// Makes object stores and the local disk look like one FileIO.
#pragma once

#include "storage/objects/disk_cache.h"
#include "storage/objects/metadata_cache.h"
#include "storage/objects/object_store.h"

namespace bergy {

struct ObjectCaches {
  std::shared_ptr<MetadataCache> metadata;
  std::shared_ptr<const DiskCache> disk;
};

/// While it lives, the objects that this thread opens are read from their store, and no copy is kept. It is
/// no argument of `open`, so that it passes through every wrapper of a FileIO.
class CacheBypass {
 public:
  CacheBypass();
  CacheBypass(const CacheBypass&) = delete;
  CacheBypass& operator=(const CacheBypass&) = delete;
  ~CacheBypass();
};

/// Serves local locations itself, and all others through `stores`. In a store a folder is only the common
/// start of some keys, or an empty object whose key ends with a slash.
std::shared_ptr<FileIO> make_object_file_io(std::shared_ptr<StoreSource> stores, ObjectCaches caches);

}  // namespace bergy
