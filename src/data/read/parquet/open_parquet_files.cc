#include "data/read/parquet/open_parquet_files.h"

#include "base/runtime/cache.h"
#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

std::shared_ptr<const ParquetSource> OpenParquetFiles::open(const ScanContext& context,
                                                            const DataFile& file) {
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [path, source] : by_path_) {
      if (path == file.path) return source;
    }
  }
  std::shared_ptr<InputFile> input = open_input(context, file);
  std::string key;
  if (context.caching() == Caching::kOn && is_enabled(Shortcut::kColumnCache))
    key = cache::key_of(file.path, input->size(), input->version());
  auto source =
      std::make_shared<const ParquetSource>(std::move(input), ParquetTypes::kStored, std::move(key));
  if (source->footer->row_groups.size() > 1) {
    const std::scoped_lock lock(mutex_);
    if (by_path_.size() > available_threads()) by_path_.pop_front();
    by_path_.emplace_back(file.path, source);
  }
  return source;
}

void OpenParquetFiles::count(int64_t ReadCounts::* what, int64_t amount) {
  const std::scoped_lock lock(mutex_);
  counts_.*what += amount;
}

ReadCounts OpenParquetFiles::counts() {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace bergy::data
