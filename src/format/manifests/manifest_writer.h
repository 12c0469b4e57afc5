// Encodes added, existing and deleted files as a manifest, with its entry for the manifest list.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "bergy/spec/manifests.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

struct EncodedManifest {
  std::string bytes;
  /// Its `sequence_number`, and its `min_sequence_number` if no live entry states one, are unassigned.
  ManifestFile manifest;
};

/// Builds one manifest in memory, in the table's format version and `write.manifest.*` compression.
class ManifestWriter {
 public:
  ManifestWriter(const TableMetadata& metadata, int32_t spec_id, ManifestContent content,
                 int64_t snapshot_id);
  ManifestWriter(ManifestWriter&&) noexcept;
  ManifestWriter& operator=(ManifestWriter&&) noexcept;
  ~ManifestWriter();

  /// A file that this snapshot adds. It inherits its sequence number unless it states one.
  void add(const DataFile& file);
  /// A file carried over, with the snapshot id and numbers that it had.
  void add_existing(const ManifestEntry& entry);
  /// A file that this snapshot removes.
  void add_deleted(const DataFile& file);

  /// Close to the size that `finish` would give.
  size_t size_in_bytes() const;
  EncodedManifest finish(std::string path);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy
