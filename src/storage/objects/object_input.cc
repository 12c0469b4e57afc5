#include "storage/objects/object_input.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <array>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr int64_t kSmallFileBytes = 2 << 20;
constexpr int64_t kTailBytes = 256 << 10;
constexpr int64_t kLargestGap = 512 << 10;
constexpr int64_t kLargestRequest = 8 << 20;

[[noreturn]] void throw_ends_early(const std::string& location, int64_t size, int64_t wanted) {
  throw CorruptFileError(formatted("{} ends at byte {}, before byte {}", location, size, wanted));
}

class BytesInput final : public InputFile {
 public:
  BytesInput(std::string location, std::shared_ptr<const std::string> bytes)
      : location_(std::move(location)), bytes_(std::move(bytes)) {}

  int64_t size() override { return std::ssize(*bytes_); }
  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || std::ssize(out) > size() - offset)
      throw_ends_early(location_, size(), offset + std::ssize(out));
    bytes_->copy(out.data(), out.size(), offset);
  }

 private:
  std::string location_;
  std::shared_ptr<const std::string> bytes_;
};

class ObjectInput final : public InputFile {
 public:
  ObjectInput(std::shared_ptr<StoreSource> stores, std::string location, std::optional<int64_t> size_hint)
      : stores_(std::move(stores)), location_(std::move(location)) {
    const int64_t size = size_hint.value_or(0);
    first_ = fetch(size > kSmallFileBytes ? ByteRange{size - kTailBytes, kTailBytes}
                                          : ByteRange{0, kSmallFileBytes});
  }

  int64_t size() override { return first_->reply.get().object_size; }
  bool is_remote() const override { return true; }
  std::string version() override { return first_->reply.get().version; }

  void read_at(int64_t offset, std::span<char> out) override {
    const int64_t end = offset + std::ssize(out);
    if (offset < 0 || end > size()) throw_ends_early(location_, size(), end);
    Prefetched parts;
    if (std::ssize(out) > kLargestRequest) parts = prefetch(std::array{ByteRange{offset, std::ssize(out)}});
    while (!out.empty()) {
      BlockPtr block = find(offset);
      if (!block) block = fetch({offset, std::ssize(out)});
      const auto& [bytes, object_size, object_version] = block->reply.get();
      if (object_size != size() || object_version != version())
        throw IoError(formatted("{} was replaced while it was being read", location_));
      const int64_t skipped = offset - block->range.offset;
      if (skipped >= std::ssize(bytes)) throw_ends_early(location_, offset, end);
      const size_t count = bytes.copy(out.data(), out.size(), skipped);
      out = out.subspan(count);
      offset += static_cast<int64_t>(count);
    }
  }

  Prefetched prefetch(std::span<const ByteRange> ranges) override {
    auto held = std::make_shared<std::vector<BlockPtr>>();
    std::vector<ByteRange> missing;
    for (const ByteRange range : ranges) {
      // Ranges come from the file's footer, which may be damaged.
      if (range.offset < 0 || range.size <= 0 || range.size > size() - range.offset) continue;
      if (BlockPtr block = find(range.offset); block && range.end() <= block->range.end()) {
        held->push_back(std::move(block));
      } else {
        missing.push_back(range);
      }
    }
    for (const ByteRange range : plan_requests(missing)) held->push_back(fetch(range));
    return held;
  }

 private:
  struct Block {
    Block(ByteRange wanted, std::function<ObjectBytes()> get) : range(wanted), reply(std::move(get)) {}

    ByteRange range;
    BackgroundWork<ObjectBytes> reply;
  };
  using BlockPtr = std::shared_ptr<const Block>;

  BlockPtr fetch(ByteRange range) {
    const auto get = [stores = stores_, location = location_, range] {
      ObjectBytes reply;
      stores->run("read", location,
                  [&](ObjectStore& store, const ObjectPath& path) { reply = store.get(path, range); });
      return reply;
    };
    auto block = std::make_shared<const Block>(range, get);
    const std::scoped_lock lock(mutex_);
    std::erase_if(blocks_, [](const auto& known) { return known.expired(); });
    blocks_.push_back(block);
    return block;
  }

  BlockPtr find(int64_t offset) {
    // Declared before the lock: a block's last owner waits for its request.
    std::vector<BlockPtr> passed;
    const std::scoped_lock lock(mutex_);
    for (const auto& known : blocks_) {
      const BlockPtr& block = passed.emplace_back(known.lock());
      if (block && block->range.offset <= offset && offset < block->range.end()) return block;
    }
    return nullptr;
  }

  std::shared_ptr<StoreSource> stores_;
  std::string location_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Block>> blocks_;
  BlockPtr first_;
};

}  // namespace

std::unique_ptr<InputFile> open_object(std::shared_ptr<StoreSource> stores, std::string location,
                                       std::optional<int64_t> size_hint) {
  return std::make_unique<ObjectInput>(std::move(stores), std::move(location), size_hint);
}

std::unique_ptr<InputFile> open_bytes(std::string location, std::shared_ptr<const std::string> bytes) {
  return std::make_unique<BytesInput>(std::move(location), std::move(bytes));
}

std::vector<ByteRange> plan_requests(std::span<const ByteRange> ranges) {
  std::vector<ByteRange> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &ByteRange::offset);
  std::vector<ByteRange> joined;
  for (const ByteRange range : sorted) {
    if (joined.empty() || range.offset - joined.back().end() > kLargestGap) {
      joined.push_back(range);
    } else {
      joined.back().size = std::max(joined.back().end(), range.end()) - joined.back().offset;
    }
  }
  std::vector<ByteRange> requests;
  for (const ByteRange range : joined) {
    for (int64_t offset = range.offset; offset < range.end(); offset += kLargestRequest) {
      requests.push_back({offset, std::min(kLargestRequest, range.end() - offset)});
    }
  }
  return requests;
}

}  // namespace bergy
