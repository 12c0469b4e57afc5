// Fetches the next parts of a file while it is read from start to end.
#include "bergy/storage/file_io.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

namespace bergy {
namespace {

class ReadAhead final : public InputFile {
 public:
  explicit ReadAhead(std::unique_ptr<InputFile> file) : file_(std::move(file)) {}

  int64_t size() override { return file_->size(); }
  bool is_remote() const override { return true; }
  std::string version() override { return file_->version(); }

  void read_at(int64_t offset, std::span<char> out) override {
    const std::vector<Prefetched> held = fetch_from(offset, offset + std::ssize(out));
    file_->read_at(offset, out);
  }

 private:
  /// Opening an object fetches this much of it.
  static constexpr int64_t kPartBytes = 2 << 20;
  static constexpr int64_t kMostPartsAhead = 8;

  /// Moves the window of parts. It opens gradually, so that a look at a file's first lines fetches no more.
  std::vector<Prefetched> fetch_from(int64_t offset, int64_t end) {
    const int64_t first = offset / kPartBytes;
    const int64_t ahead = std::min(end / (kPartBytes / 2), kMostPartsAhead);
    // A longer read is fetched in parallel by the file itself.
    if (end - offset > kMostPartsAhead * kPartBytes) return {};
    const int64_t window_end = std::min(size(), end + ahead * kPartBytes);
    std::vector<Prefetched> held;
    std::map<int64_t, Prefetched> window;
    const std::scoped_lock lock(mutex_);
    for (int64_t part = first; part * kPartBytes < window_end; ++part) {
      const int64_t start = part * kPartBytes;
      const std::array range{ByteRange{start, std::min(kPartBytes, size() - start)}};
      const auto known = window_.find(part);
      held.push_back(window[part] = known != window_.end() ? known->second : file_->prefetch(range));
    }
    window_.swap(window);
    return held;
  }

  std::unique_ptr<InputFile> file_;
  std::mutex mutex_;
  std::map<int64_t, Prefetched> window_;
};

}  // namespace

std::unique_ptr<InputFile> open_from_start(FileIO& io, const std::string& location) {
  // With no size at all, an object that is named like a table's metadata would be fetched whole.
  std::unique_ptr<InputFile> file = io.open(location, 0);
  return file->is_remote() ? std::make_unique<ReadAhead>(std::move(file)) : std::move(file);
}

}  // namespace bergy
