#include "table/scan/entry_runs.h"

#include <algorithm>
#include <mutex>

#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/storage/file_io.h"
#include "format/avro/block_runs.h"
#include "format/manifests/manifest_reader.h"
#include "table/scan/doubtful_bounds.h"

namespace bergy::table {
namespace {

/// Small enough to stay in the processor's cache, and for its buffer to come from memory that is in use
/// already: faulting in new pages for a whole manifest takes longer than reading it.
constexpr int64_t kRunBytes = 112 << 10;

/// Cuts a manifest into shorter ones: its header, and the next blocks.
class ManifestCutter {
 public:
  explicit ManifestCutter(InputFile& file) : file_(file), size_(file.size()), header_(kRunBytes / 4, '\0') {
    file_.read_at(0, header_);
    header_.resize(avro::header_size(header_).value_or(0));
    offset_ = std::ssize(header_);
  }

  bool has_header() const { return !header_.empty(); }

  /// Empty after the last. The result lies in `buffer`.
  std::string_view next(std::string& buffer) {
    if (offset_ == size_) return {};
    for (;; run_bytes_ *= 2) {
      const auto wanted = static_cast<size_t>(std::min(run_bytes_, size_ - offset_));
      buffer.resize(std::max(buffer.size(), header_.size() + wanted));
      header_.copy(buffer.data(), header_.size());
      const std::span<char> blocks = std::span(buffer).subspan(header_.size(), wanted);
      file_.read_at(offset_, blocks);
      // The last run takes whatever is left, so that its reader finds any damage.
      const bool is_last = offset_ + std::ssize(blocks) == size_;
      const size_t whole = is_last ? wanted : avro::whole_blocks_size({blocks.data(), wanted});
      if (whole == 0) continue;
      offset_ += static_cast<int64_t>(whole);
      return {buffer.data(), header_.size() + whole};
    }
  }

 private:
  InputFile& file_;
  int64_t size_;
  std::string header_;
  int64_t offset_ = 0;
  int64_t run_bytes_ = kRunBytes;
};

/// Row ids are inherited from entry to entry, and an encrypted manifest is decrypted as a whole.
bool may_cut(const ManifestFile& manifest) {
  return manifest.length > 2 * kRunBytes && !manifest.first_row_id && !manifest.key_metadata &&
         is_enabled(Shortcut::kFileSplitting);
}

}  // namespace

void for_each_run_of_entries(const TableState& table, const ManifestFile& manifest,
                             const ManifestReadOptions& options,
                             const std::function<VisitEntry()>& begin_run) {
  if (!may_cut(manifest)) return for_each_entry(table, manifest, options, begin_run());
  const std::set<int32_t> doubtful = fields_with_doubtful_bounds(*table.metadata);
  const auto decode = [&](std::string_view bytes, const ManifestFile& listed, const VisitEntry& visit) {
    read_manifest(bytes, listed, *table.metadata, options, [&](ManifestEntry& entry) {
      if (!doubtful.empty()) drop_bounds_if_imported(entry.file, doubtful);
      visit(entry);
    });
  };

  const std::unique_ptr<InputFile> file = table.io->open(manifest.path, manifest.length);
  std::optional<ManifestCutter> cutter;
  // One that is not as long as its list says may have lost entries, which only the whole can tell.
  if (!file->is_remote() && file->size() == manifest.length) cutter.emplace(*file);
  if (!cutter || !cutter->has_header()) {
    std::string bytes(file->size(), '\0');
    file->read_at(0, bytes);
    return decode(bytes, manifest, begin_run());
  }

  std::mutex mutex;
  parallel_for(std::min<size_t>(available_threads(), manifest.length / kRunBytes), [&](size_t) {
    ManifestFile listed = manifest;
    for (std::string buffer;;) {
      throw_if_cancelled();
      std::unique_lock lock(mutex);
      const std::string_view bytes = cutter->next(buffer);
      if (bytes.empty()) return;
      const VisitEntry visit = begin_run();
      lock.unlock();
      listed.length = std::ssize(bytes);
      decode(bytes, listed, visit);
    }
  });
}

}  // namespace bergy::table
