// Holds what the readers of a scan share: the table, its name mapping, deletes and open files.
#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <optional>

#include <map>
#include <mutex>

#include "bergy/engine/name_mapping.h"
#include "bergy/engine/table_state.h"

namespace bergy::data {

class DeleteCache;

/// What the readers of one scan of one snapshot share, so that each delete file is read once.
/// Safe to share between threads.
class ScanContext {
 public:
  explicit ScanContext(TableState table);
  ~ScanContext();

  const TableState& table() const { return table_; }
  /// Null if the table has none. Throws CorruptFileError if it cannot be parsed.
  const NameMapping* name_mapping() const;
  DeleteCache& deletes() const { return *deletes_; }
  /// All who have a remote file open at one time share it, and so what has been fetched of it.
  std::shared_ptr<InputFile> open(const std::string& location, int64_t size_hint) const;

 private:
  TableState table_;
  std::optional<NameMapping> name_mapping_;
  std::exception_ptr name_mapping_error_;
  std::unique_ptr<DeleteCache> deletes_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::weak_ptr<InputFile>> remote_files_;
};

/// The part of a file whose row groups or stripes start in this range of bytes. An Avro file starts at 0.
struct FileRange {
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();

  bool contains(int64_t offset) const { return begin <= offset && offset < end; }
};

}  // namespace bergy::data
