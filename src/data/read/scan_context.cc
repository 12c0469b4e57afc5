// Shares the name mapping, the delete files and the open remote files between the readers of one scan.
#include "bergy/engine/reading.h"

#include <exception>
#include <utility>

#include "base/files/paths.h"
#include "bergy/error.h"
#include "data/read/deletes/delete_cache.h"
#include "data/read/parquet/open_parquet_files.h"

namespace bergy {

ScanContext::ScanContext(TableState table, Caching caching)
    : table_(std::move(table)),
      caching_(caching),
      deletes_(std::make_unique<data::DeleteCache>()),
      parquet_files_(std::make_unique<data::OpenParquetFiles>()) {
  const Properties& properties = table_.metadata->properties;
  const auto mapping = properties.find(kNameMappingProperty);
  if (mapping == properties.end()) return;
  try {
    name_mapping_ = parse_name_mapping(mapping->second);
  } catch (const Error&) {
    name_mapping_error_ = std::current_exception();  // Files that have ids can still be read.
  }
}

ScanContext::~ScanContext() = default;

ReadCounts ScanContext::counts() const { return parquet_files_->counts(); }

const NameMapping* ScanContext::name_mapping() const {
  if (name_mapping_error_) std::rethrow_exception(name_mapping_error_);
  return name_mapping_ ? &*name_mapping_ : nullptr;
}

std::shared_ptr<InputFile> ScanContext::open(const std::string& location, int64_t size_hint) const {
  if (is_local(location)) return table_.io->open(location, size_hint);
  const std::scoped_lock lock(mutex_);
  std::erase_if(remote_files_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<InputFile> file = remote_files_[location].lock();
  if (!file) remote_files_[location] = file = table_.io->open(location, size_hint);
  return file;
}

}  // namespace bergy
