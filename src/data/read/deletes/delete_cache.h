// Shares the positions and keys of delete files among the tasks of a scan.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/values.h"
#include "data/read/deletes/equality_keys.h"
#include "format/puffin/deletion_vector.h"

namespace bergy::data {

using DeleteFile = std::shared_ptr<const DataFile>;

/// Throws CorruptFileError, without the path.
PositionSet read_deletion_vector(InputFile& puffin, const DataFile& vector);

/// The contents of a scan's delete files. Each is read once, and forgotten when no task refers to it.
class DeleteCache {
 public:
  /// What a vector or position delete file deletes from one data file; null if nothing.
  std::shared_ptr<const PositionSet> positions(const ScanContext& context, const DeleteFile& deletes,
                                               const std::string& data_file);
  /// The set that has an equality delete file's keys. Its columns are in the order of their ids.
  std::shared_ptr<EqualityKeys> keys(const ScanContext& context, const DeleteFile& deletes);

 private:
  using Name = std::vector<Value>;

  struct Entry {
    /// Guarded by the cache's mutex, and the rest by the entry's.
    std::weak_ptr<const DataFile> user;
    std::mutex mutex;
    bool is_read = false;
    std::unordered_map<std::string, PositionSet> positions;
    std::shared_ptr<EqualityKeys> keys;
  };

  std::shared_ptr<Entry> entry_of(const DeleteFile& deletes);
  std::shared_ptr<EqualityKeys> keys_of_scope(const DataFile& deletes);
  PositionSet read_vector(const ScanContext& context, const DataFile& deletes);
  std::shared_ptr<InputFile> open_puffin(const ScanContext& context, const DataFile& deletes);

  std::mutex mutex_;
  std::unordered_map<Name, std::shared_ptr<Entry>, ValueHash> entries_;
  std::unordered_map<Name, std::weak_ptr<EqualityKeys>, ValueHash> scopes_;
  size_t sweep_at_ = 0;
  /// The last few encrypted Puffin files, by path. Many vectors lie in one block, which is decrypted whole.
  std::deque<std::pair<std::string, std::shared_ptr<InputFile>>> open_puffins_;
};

/// Sorted and distinct.
std::vector<int32_t> key_ids_of(const DataFile& deletes);
/// The batch's columns for those fields.
std::vector<ArrayPtr> key_columns(const arrow::RecordBatch& batch, const Schema& schema,
                                  const std::vector<int32_t>& key_ids);

}  // namespace bergy::data
