#include "data/write/new_files.h"

#include "bergy/spec/partition_spec.h"
#include "data/encrypted_files.h"
#include "table/commit/owned_files.h"
#include "table/encryption/table_keys.h"

namespace bergy::data {

NewFiles::NewFiles(TableState table) : table_(std::move(table)), locations_(*table_.metadata) {}

NewFiles::~NewFiles() { table::remove_files(table_, paths_); }

std::string NewFiles::next_location(const DataFile& file) {
  const PartitionSpec& spec = metadata().spec(file.spec_id);
  std::string folder;
  if (!spec.is_unpartitioned() && !file.is_deletion_vector()) {
    folder = partition_path(spec, metadata().partition_fields(spec), file.partition);
  }
  return locations_.next(folder, file.format, file.content);
}

std::unique_ptr<OutputFile> NewFiles::create(DataFile& file) {
  file.path = next_location(file);
  if (const auto key = table::new_file_key(table_)) file.key_metadata = key->encode();
  {
    const std::lock_guard lock(mutex_);
    paths_.push_back(file.path);
  }
  return with_key_of(file, table_.io->create(file.path));
}

void NewFiles::adopt(const std::vector<DataFile>& files) {
  const std::lock_guard lock(mutex_);
  for (const DataFile& file : files) paths_.push_back(file.path);
}

void NewFiles::adopt(const std::string& location) {
  const std::lock_guard lock(mutex_);
  paths_.push_back(location);
}

void NewFiles::release() {
  const std::lock_guard lock(mutex_);
  paths_.clear();
}

}  // namespace bergy::data
