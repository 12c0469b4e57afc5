// Writes Puffin files of blobs, and changes the data file paths in their footers.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy {

struct PuffinBlob {
  std::string type;
  std::vector<int32_t> fields;
  int64_t snapshot_id = -1;
  int64_t sequence_number = -1;
  Properties properties;
  /// Set by PuffinWriter.
  int64_t offset = 0;
  int64_t size = 0;
};

/// Builds a Puffin file in memory, without compression.
class PuffinWriter {
 public:
  PuffinWriter();

  const PuffinBlob& add(PuffinBlob blob, std::string_view bytes);
  std::string finish();
  /// After `finish`: the file's entry in a table's `statistics`.
  std::string statistics_json(int64_t snapshot_id, const std::string& location) const;

 private:
  std::string bytes_;
  std::vector<PuffinBlob> blobs_;
  int64_t file_size_ = 0;
  int64_t footer_size_ = 0;
};

/// The file with each `referenced-data-file` of its footer changed. No blob moves.
/// Throws CorruptFileError or UnsupportedError, without the path.
std::string with_moved_references(std::string_view file,
                                  const std::function<std::string(const std::string&)>& move);

}  // namespace bergy
