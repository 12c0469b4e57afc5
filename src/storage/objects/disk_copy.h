// The blocks of one remote object that lie in the disk cache.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/objects/disk_cache.h"
#include "storage/objects/object_store.h"

namespace bergy {

/// One sparse file: a tag for the object's name, size and version, a checksum for each block, and the blocks.
/// The checksums depend on the tag and on the block's place. So whatever crashes, damage or racing writers
/// leave there, a block is either right or missing, and nothing is locked or synced.
///
/// `current` is a reply that the store has just given to this caller, for any part of the object. It is the
/// proof that they may read it, and says which version is wanted. Nothing here throws or holds a file open.
class DiskCopy {
 public:
  static constexpr int64_t kBlockBytes = 64 << 10;

  /// The whole blocks that hold the range. Only such are kept, and an object's last.
  static ByteRange widened(ByteRange range);

  /// `service` is the address of the store.
  DiskCopy(std::shared_ptr<const DiskCache> cache, std::string_view service, const ObjectPath& object);

  /// Whether some of some version is here. Counts as a use, which puts off its removal.
  bool touch() const;
  /// The runs of whole blocks that these ranges need, and that are not here. No range may pass the end.
  std::vector<ByteRange> missing(const ObjectBytes& current, std::span<const ByteRange> ranges) const;
  /// Gives how much of the start of `out` it has filled. It may overwrite the rest.
  size_t read(const ObjectBytes& current, int64_t offset, std::span<char> out) const;
  /// The reply's bytes begin at `offset`.
  void add(const ObjectBytes& reply, int64_t offset) const;
  void remove() const { cache_->remove(name_); }

 private:
  uint64_t tag_of(const ObjectBytes& reply) const;
  /// Not open unless it holds that version.
  posix::Descriptor open(const ObjectBytes& current) const;

  std::shared_ptr<const DiskCache> cache_;
  std::string name_;
};

}  // namespace bergy
