// Holds one snapshot of a metadata file as text, and decodes it only when it is used.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy {

/// An entry of a table's list of snapshots, used like a pointer. Copies share the snapshot, which is decoded
/// and encoded at most once, and only on demand: a query or a commit pays little for a long history.
/// It may be used from several threads.
class ListedSnapshot {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  ListedSnapshot(std::shared_ptr<const Snapshot> snapshot);
  /// `json` must be known to decode, and lie in `file`.
  ListedSnapshot(int64_t id, std::string_view json, bool has_sequence_number,
                 std::shared_ptr<const void> file);

  /// Does not decode.
  int64_t id() const { return id_; }
  const Snapshot* get() const;
  const Snapshot* operator->() const { return get(); }
  const Snapshot& operator*() const { return *get(); }

  /// As that format version has it. Valid as long as this is.
  std::string_view json(int format_version) const;

 private:
  struct Shared;

  int64_t id_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace bergy
