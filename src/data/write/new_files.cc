#include "data/write/new_files.h"

#include <format>

#include "format/partition_spec.h"
#include "table/warnings.h"

namespace bergy::data {

NewFiles::NewFiles(table::TableState table) : table_(std::move(table)), locations_(*table_.metadata) {}

NewFiles::~NewFiles() {
  for (const std::string& path : paths_) {
    try {
      remove(path);
    } catch (const std::exception& error) {
      table::warn(std::format("could not remove a file of a failed write: {}", error.what()));
    }
  }
}

void NewFiles::remove(const std::string& path) const {
  table_.io->remove(path);
  const size_t shortest = table::data_folder(metadata()).size();
  for (size_t end = path.rfind('/'); end != std::string::npos && end >= shortest;) {
    if (!table_.io->remove_directory_if_empty(path.substr(0, end))) return;
    end = path.rfind('/', end - 1);
  }
}

std::unique_ptr<storage::OutputFile> NewFiles::create(DataFile& file) {
  const PartitionSpec& spec = metadata().spec(file.spec_id);
  std::string folder;
  if (!spec.is_unpartitioned() && !file.is_deletion_vector()) {
    folder = format::partition_path(spec, metadata().partition_fields(spec), file.partition);
  }
  file.path = locations_.next(folder, file.format, file.content);
  {
    const std::lock_guard lock(mutex_);
    paths_.push_back(file.path);
  }
  return table_.io->create(file.path);
}

void NewFiles::adopt(const std::vector<DataFile>& files) {
  const std::lock_guard lock(mutex_);
  for (const DataFile& file : files) paths_.push_back(file.path);
}

void NewFiles::release() {
  const std::lock_guard lock(mutex_);
  paths_.clear();
}

}  // namespace bergy::data
