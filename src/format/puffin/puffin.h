// Writes and reads Puffin files of blobs, and changes the data file paths in their footers.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes/compression.h"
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

/// Java 1.12 can read Zstandard, but LZ4 neither in a blob nor in a footer.
struct PuffinCompression {
  /// kNone, kZstd or kLz4Frame.
  Codec blobs = Codec::kNone;
  /// With LZ4, which is the only choice.
  bool compresses_footer = false;

  /// Of a table's statistics files. Throws InvalidInputError.
  static PuffinCompression of_statistics(const Properties& table_properties);
};

/// Builds a Puffin file in memory.
class PuffinWriter {
 public:
  explicit PuffinWriter(PuffinCompression compression = {});

  const PuffinBlob& add(PuffinBlob blob, std::string_view bytes);
  std::string finish();
  /// After `finish`: the file's entry in a table's `statistics`.
  std::string statistics_json(int64_t snapshot_id, const std::string& location) const;

 private:
  PuffinCompression compression_;
  std::string bytes_;
  std::vector<PuffinBlob> blobs_;
  int64_t file_size_ = 0;
  int64_t footer_size_ = 0;
};

/// The content of each blob, in the footer's order. Throws CorruptFileError or UnsupportedError, without the
/// path.
void for_each_puffin_blob(std::string_view file, const std::function<void(std::string_view content)>& visit);

/// The file with each `referenced-data-file` of its footer changed. No blob moves, and the new footer is not
/// compressed, so that every reader can read it.
/// Throws CorruptFileError or UnsupportedError, without the path.
std::string with_moved_references(std::string_view file,
                                  const std::function<std::string(const std::string&)>& move);

}  // namespace bergy
