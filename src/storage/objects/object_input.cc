#include "storage/objects/object_input.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "storage/objects/disk_copy.h"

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

struct Fetched {
  int64_t offset = 0;
  ObjectBytes reply;
  std::string service;
  /// Absent if the object may have none.
  std::optional<DiskCopy> copy;

  int64_t end() const { return offset + std::ssize(reply.bytes); }
};

/// Whether one byte is enough if the disk has a copy.
enum class Wanted : uint8_t { kBytes, kBytesOrProof };

/// Keeps on the disk what it gets. Without a range it gets all.
Fetched fetch_object(const ObjectSource& source, std::optional<ByteRange> range, Wanted wanted) {
  Fetched fetched;
  source.stores->run("read", source.location, [&](ObjectStore& store, const ObjectPath& path) {
    const ObjectOrigin origin = store.origin_of(path);
    fetched = {.service = origin.service};
    std::optional<ByteRange> asked = range;
    if (source.disk && !origin.has_customer_key) {
      fetched.copy.emplace(source.disk, origin.service, path);
      if (range) asked = DiskCopy::widened(*range);
      if (wanted == Wanted::kBytesOrProof && fetched.copy->touch()) asked = ByteRange{0, 1};
    }
    fetched.offset = asked ? asked->offset : 0;
    fetched.reply = store.get(path, asked);
  });
  if (fetched.copy) fetched.copy->add(fetched.reply, fetched.offset);
  return fetched;
}

ByteRange first_range(int64_t size) {
  return size > kSmallFileBytes ? ByteRange{size - kTailBytes, kTailBytes} : ByteRange{0, kSmallFileBytes};
}

class ObjectInput final : public InputFile {
 public:
  ObjectInput(ObjectSource source, std::optional<int64_t> size_hint)
      : source_(std::move(source)), first_([this, range = first_range(size_hint.value_or(0))] {
          Fetched first = fetch_object(source_, range, Wanted::kBytesOrProof);
          if (!first.reply.bytes.empty() || first.reply.object_size == 0) return first;
          // The hint lay beyond the end, and such a reply has no version.
          return fetch_object(source_, first_range(first.reply.object_size), Wanted::kBytesOrProof);
        }) {}

  int64_t size() override { return first_.get().reply.object_size; }
  bool is_remote() const override { return true; }
  /// Two services may give one version to different objects of one name.
  std::string version() override {
    const Fetched& first = first_.get();
    return first.reply.version.empty() ? "" : formatted("{} {}", first.reply.version, first.service);
  }

  void read_at(int64_t offset, std::span<char> out) override {
    const int64_t end = offset + std::ssize(out);
    if (offset < 0 || end > size()) throw_ends_early(source_.location, size(), end);
    Prefetched parts;
    if (std::ssize(out) > kLargestRequest) parts = prefetch(std::array{ByteRange{offset, std::ssize(out)}});
    while (!out.empty()) {
      const size_t count = read_some(offset, out);
      if (count == 0) throw_ends_early(source_.location, offset, end);
      out = out.subspan(count);
      offset += static_cast<int64_t>(count);
    }
  }

  Prefetched prefetch(std::span<const ByteRange> ranges) override {
    const Fetched& first = first_.get();
    auto held = std::make_shared<std::vector<BlockPtr>>();
    std::vector<ByteRange> missing;
    for (const ByteRange range : ranges) {
      // Ranges come from the file's footer, which may be damaged.
      if (range.offset < 0 || range.size <= 0 || range.size > size() - range.offset) continue;
      if (first.offset <= range.offset && range.end() <= first.end()) continue;
      if (BlockPtr block = find(range.offset); block && range.end() <= block->range.end()) {
        held->push_back(std::move(block));
      } else {
        missing.push_back(range);
      }
    }
    if (first.copy && !missing.empty()) missing = first.copy->missing(first.reply, missing);
    for (const ByteRange range : plan_requests(missing)) held->push_back(fetch(range));
    return held;
  }

 private:
  struct Block {
    Block(ByteRange wanted, std::function<Fetched()> get) : range(wanted), fetched(std::move(get)) {}

    ByteRange range;
    BackgroundWork<Fetched> fetched;
  };
  using BlockPtr = std::shared_ptr<const Block>;

  /// Fills the start of `out` from the nearest place that has it. Gives 0 if the object ends first.
  size_t read_some(int64_t offset, std::span<char> out) {
    const Fetched& first = first_.get();
    if (first.offset <= offset && offset < first.end())
      return first.reply.bytes.copy(out.data(), out.size(), offset - first.offset);
    BlockPtr block = find(offset);
    if (!block && first.copy) {
      if (const size_t count = first.copy->read(first.reply, offset, out); count > 0) return count;
    }
    if (!block) block = fetch({offset, std::ssize(out)});
    const Fetched& part = block->fetched.get();
    if (part.reply.object_size != size() || part.reply.version != first.reply.version)
      throw IoError(formatted("{} was replaced while it was being read", source_.location));
    return offset < part.end() ? part.reply.bytes.copy(out.data(), out.size(), offset - part.offset) : 0;
  }

  BlockPtr fetch(ByteRange range) {
    auto block = std::make_shared<const Block>(
        range, [source = source_, range] { return fetch_object(source, range, Wanted::kBytes); });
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

  const ObjectSource source_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Block>> blocks_;
  /// Last, since its request uses `source_`.
  BackgroundWork<Fetched> first_;
};

}  // namespace

std::unique_ptr<InputFile> open_object(ObjectSource source, std::optional<int64_t> size_hint) {
  return std::make_unique<ObjectInput>(std::move(source), size_hint);
}

std::string read_object(const ObjectSource& source) {
  Fetched first = fetch_object(source, std::nullopt, Wanted::kBytesOrProof);
  const int64_t size = first.reply.object_size;
  if (!first.copy || first.end() >= size) return std::move(first.reply.bytes);
  if (first.copy->missing(first.reply, std::array{ByteRange{0, size}}).empty()) {
    std::string bytes(size, '\0');
    if (first.copy->read(first.reply, 0, bytes) == bytes.size()) return bytes;
  }
  return fetch_object(source, std::nullopt, Wanted::kBytes).reply.bytes;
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
