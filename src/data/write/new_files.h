// Creates a write's files, and cleans them up if the write fails.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"
#include "table/locations.h"

namespace bergy::data {

/// Creates the files of one write, and removes them again, with the folders that this leaves empty, unless
/// they are released. Safe to share between threads.
class NewFiles {
 public:
  explicit NewFiles(TableState table);
  ~NewFiles();
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;

  const TableMetadata& metadata() const { return *table_.metadata; }

  /// By the file's partition, format and content. A Puffin file lies in no partition's folder.
  std::string next_location(const DataFile& file);
  /// Sets `file.path` to the next location and, for an encrypted table, gives it a key. End with
  /// `set_written_size`.
  std::unique_ptr<OutputFile> create(DataFile& file);
  /// Takes over files that another has released.
  void adopt(const std::vector<DataFile>& files);
  void adopt(const std::string& location);
  void release();

 private:
  TableState table_;
  table::DataLocations locations_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace bergy::data
