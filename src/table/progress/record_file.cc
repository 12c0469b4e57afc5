// Encodes and decodes the files of the record of progress, and merges their runs.
#include "table/progress/record_file.h"

#include <openssl/sha.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/bytes/byte_order.h"
#include "base/bytes/compression.h"
#include "base/errors.h"
#include "base/json.h"
#include "bergy/error.h"
#include "format/puffin/puffin.h"
#include "table/encryption/side_files.h"
#include "table/encryption/table_keys.h"

namespace bergy::table::progress {
namespace {

constexpr std::string_view kBlobType = "bergy-progress-v1";
constexpr int kRecordVersion = 1;
/// After Puffin's magic.
constexpr int64_t kBlobOffset = 4;
constexpr int64_t kBlockBytes = 32 << 10;
constexpr int64_t kFirstReadBytes = 32 << 10;
constexpr int kCompressionLevel = 1;

enum EntryFlag : uint8_t { kHasValue = 1, kIsMarked = 2, kHasBefore = 4 };

using ValueView = std::optional<std::string_view>;

/// Points into a block, or into a Change.
struct EntryView {
  EntryId id{};
  ValueView value;
  bool is_marked = false;
  ValueView before;
};

EntryValue to_value(ValueView view) { return view ? EntryValue(*view) : std::nullopt; }

/// Digests are spread evenly, so their first bytes tell the block, and the blocks are in order of id.
size_t block_of(const EntryId& id, size_t block_count) {
  const uint64_t prefix = read_big_endian({reinterpret_cast<const char*>(id.data()), id.size()});
  return (prefix * block_count) >> 32;
}

void append_sized(std::string& out, std::string_view bytes) {
  append_little_endian(out, static_cast<uint32_t>(bytes.size()));
  out += bytes;
}

void append_entry(std::string& block, const EntryView& entry) {
  block.append(reinterpret_cast<const char*>(entry.id.data()), entry.id.size());
  block += static_cast<char>((entry.value ? kHasValue : 0) | (entry.is_marked ? kIsMarked : 0) |
                             (entry.before ? kHasBefore : 0));
  if (entry.value) append_sized(block, *entry.value);
  if (entry.before) append_sized(block, *entry.before);
}

std::string_view take(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw CorruptFileError("an entry of the record of progress is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view take_sized(std::string_view& bytes) {
  const auto size = read_little_endian<uint32_t>(take(bytes, sizeof(uint32_t)));
  return take(bytes, size);
}

EntryView take_entry(std::string_view& block) {
  EntryView entry;
  std::ranges::copy(take(block, entry.id.size()), entry.id.begin());
  const auto flags = static_cast<uint8_t>(take(block, 1).front());
  entry.is_marked = (flags & kIsMarked) != 0;
  if ((flags & kHasValue) != 0) entry.value = take_sized(block);
  if ((flags & kHasBefore) != 0) entry.before = take_sized(block);
  return entry;
}

std::string packed(std::string_view bytes) { return compress(Codec::kZstd, bytes, kCompressionLevel); }

std::string unpacked(std::string_view bytes) {
  thread_local std::string buffer;
  return std::string(decompress(Codec::kZstd, bytes, buffer));
}

std::string header_json(const RecordHeader& header, const std::vector<int64_t>& block_sizes) {
  JsonWriter out;
  out.begin_object().key("version").integer(kRecordVersion);
  out.key("snapshot-id").integer(header.snapshot_id).key("sequence-number").integer(header.sequence_number);
  out.key("timestamp-ms").integer(header.timestamp_ms).key("previous").integer(header.previous);
  out.key("has-changes").boolean(header.has_changes).key("runs").begin_array();
  for (const Run& run : header.runs) {
    out.begin_object().key("snapshot-id").integer(run.snapshot_id).key("bytes").integer(run.bytes);
    if (run.unproven_with != 0) out.key("unproven-with").integer(run.unproven_with);
    out.end_object();
  }
  out.end_array().key("blocks").begin_array();
  for (const int64_t size : block_sizes) out.integer(size);
  return out.end_array().end_object().finish();
}

RecordHeader parse_header(Json json) {
  if (json["version"].as_int64() != kRecordVersion)
    throw UnsupportedError("it was written by a newer version of bergy");
  RecordHeader header{.snapshot_id = json["snapshot-id"].as_int64(),
                      .sequence_number = json["sequence-number"].as_int64(),
                      .timestamp_ms = json["timestamp-ms"].as_int64(),
                      .previous = json["previous"].as_int64(),
                      .has_changes = json["has-changes"].as_bool()};
  for (const Json run : json["runs"].items()) {
    header.runs.push_back({run["snapshot-id"].as_int64(), run["bytes"].as_int64(),
                           find_int64(run, "unproven-with").value_or(0)});
  }
  return header;
}

/// Cuts sorted entries into compressed blocks.
class BlockWriter {
 public:
  explicit BlockWriter(int64_t expected_bytes) : count_((expected_bytes / kBlockBytes) + 1) {}

  void add(const EntryView& entry) {
    close_blocks_before(block_of(entry.id, count_));
    append_entry(open_, entry);
  }
  void finish() { close_blocks_before(count_); }

  std::string blocks;
  std::vector<int64_t> sizes;
  int64_t plain_bytes = 0;

 private:
  void close_blocks_before(size_t index) {
    while (sizes.size() < index) {
      // What could not be read back must not be committed.
      if (open_.size() > kMaxDecompressedBytes / 2)
        throw InvalidInputError("a value in the record of progress cannot be larger than 512 MiB");
      const std::string block = packed(open_);
      blocks += block;
      sizes.push_back(std::ssize(block));
      plain_bytes += std::ssize(open_);
      open_.clear();
    }
  }

  size_t count_;
  std::string open_;
};

/// Goes through the entries of some changes, or of a file's own run, in order of id.
class RunCursor {
 public:
  explicit RunCursor(std::span<const Change> changes) : changes_(changes) { advance(); }
  explicit RunCursor(const RecordFile& file) : file_(&file) { advance(); }
  RunCursor(const RunCursor&) = delete;
  RunCursor& operator=(const RunCursor&) = delete;
  ~RunCursor() = default;

  /// Nothing at the end. It lasts until `advance`.
  const std::optional<EntryView>& entry() const { return entry_; }

  void advance() {
    while (file_ != nullptr && rest_.empty() && next_block_ < file_->block_count()) {
      block_ = file_->read_block(next_block_++);
      rest_ = block_;
    }
    entry_.reset();
    if (!rest_.empty()) entry_ = take_entry(rest_);
    if (changes_.empty()) return;
    const Change& change = changes_.front();
    entry_ = EntryView{change.id, change.after, true, change.before};
    changes_ = changes_.subspan(1);
  }

 private:
  std::span<const Change> changes_;
  const RecordFile* file_ = nullptr;
  size_t next_block_ = 0;
  std::string block_;
  std::string_view rest_;
  std::optional<EntryView> entry_;
};

}  // namespace

EntryId entry_id(EntryKind kind, std::string_view name) {
  std::string text(1, static_cast<char>(kind));
  text += name;
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const uint8_t*>(text.data()), text.size(), digest.data()) == nullptr)
    throw Error("OpenSSL cannot compute SHA-256");
  EntryId id;
  std::copy_n(digest.begin(), id.size(), id.begin());
  return id;
}

RecordFile::RecordFile(const TableState& table, const StatisticsFile& listed)
    : name_(listed.path + (table.metadata->is_encrypted() ? encryption_note(*table.metadata) : "")) {
  try {
    const JsonDocument entry(listed.json);
    input_ = open_side_file(table, listed.path, find_int64(entry.root(), "file-size-in-bytes"));
    start_ = read({0, std::min(input_->size(), kFirstReadBytes)});
    constexpr int64_t kSizeBytes = sizeof(uint32_t);
    const ByteRange stored{kBlobOffset + kSizeBytes,
                           read_little_endian<uint32_t>(read({kBlobOffset, kSizeBytes}))};
    const JsonDocument json(unpacked(read(stored)));
    header_ = parse_header(json.root());
    int64_t offset = stored.end();
    for (const Json size : json.root()["blocks"].items())
      offset = blocks_.emplace_back(ByteRange{offset, size.as_int32()}).end();
    if (blocks_.empty()) throw CorruptFileError("it has no block");
  } catch (const IoError&) {
    if (!table.metadata->is_encrypted()) throw;
    rethrow_for_encrypted(*table.metadata, "the record of progress", listed.path);
  } catch (const CorruptFileError&) {
    rethrow_with_context(name_);
  }
}

std::string RecordFile::read(ByteRange range) const {
  if (range.size < 0 || range.offset < 0 || range.end() > input_->size())
    throw CorruptFileError("it is cut short");
  if (range.end() <= std::ssize(start_)) return start_.substr(range.offset, range.size);
  std::string bytes(range.size, '\0');
  input_->read_at(range.offset, bytes);
  return bytes;
}

std::string RecordFile::read_block(size_t index) const {
  try {
    return unpacked(read(blocks_[index]));
  } catch (const CorruptFileError&) {
    rethrow_with_context(name_);
  }
}

std::vector<RecordFile::Found> RecordFile::find(std::span<const EntryId> ids) const {
  const Prefetched fetched = prefetch(ids);
  std::vector<Found> found;
  for (size_t next = 0; next < ids.size();) {
    const size_t index = block_of(ids[next], block_count());
    const auto is_in_block = [&] { return next < ids.size() && block_of(ids[next], block_count()) == index; };
    const std::string block = read_block(index);
    for (std::string_view rest = block; !rest.empty() && is_in_block();) {
      const EntryView entry = take_entry(rest);
      for (; is_in_block() && ids[next] <= entry.id; ++next) {
        if (ids[next] == entry.id) found.push_back({next, to_value(entry.value)});
      }
    }
    while (is_in_block()) ++next;
  }
  return found;
}

Prefetched RecordFile::prefetch(std::span<const EntryId> ids) const {
  std::vector<ByteRange> ranges;
  for (const EntryId& id : ids) {
    const ByteRange& block = blocks_[block_of(id, block_count())];
    if (block.end() > std::ssize(start_) && (ranges.empty() || ranges.back().offset != block.offset))
      ranges.push_back(block);
  }
  return input_->prefetch(ranges);
}

Prefetched RecordFile::prefetch_all() const {
  return input_->size() > std::ssize(start_) ? input_->prefetch(blocks_) : nullptr;
}

std::vector<Change> RecordFile::changes() const {
  const Prefetched fetched = prefetch_all();
  std::vector<Change> changes;
  for (RunCursor cursor(*this); const auto& entry = cursor.entry(); cursor.advance()) {
    if (entry->is_marked) changes.push_back({entry->id, to_value(entry->before), to_value(entry->value)});
  }
  return changes;
}

int64_t run_bytes(std::span<const Change> changes) {
  const auto size_of = [](const EntryValue& value) { return value ? sizeof(uint32_t) + value->size() : 0; };
  size_t bytes = 0;
  for (const Change& change : changes)
    bytes += sizeof(EntryId) + 1 + size_of(change.before) + size_of(change.after);
  return static_cast<int64_t>(bytes);
}

EncodedRecord encode_record(RecordHeader header, std::span<const Change> marked,
                            std::span<const Change> unmarked, std::span<const RecordFile> merged) {
  int64_t expected_bytes = run_bytes(marked) + run_bytes(unmarked);
  std::vector<Prefetched> fetched;
  std::deque<RunCursor> cursors;
  cursors.emplace_back(marked);
  cursors.emplace_back(unmarked);
  for (const RecordFile& file : merged) {
    expected_bytes += file.header().runs.at(0).bytes;
    fetched.push_back(file.prefetch_all());
    cursors.emplace_back(file);
  }

  BlockWriter writer(expected_bytes);
  while (true) {
    const RunCursor* first = nullptr;
    for (const RunCursor& cursor : cursors) {
      if (cursor.entry() && (first == nullptr || cursor.entry()->id < first->entry()->id)) first = &cursor;
    }
    if (first == nullptr) break;
    EntryView entry = first->entry().value();
    if (first != &cursors.front()) entry = {entry.id, entry.value};
    // The absence of an entry needs saying only while a later run may have it.
    if (entry.value || entry.is_marked || !header.runs.empty()) writer.add(entry);
    for (RunCursor& cursor : cursors) {
      if (cursor.entry() && cursor.entry()->id == entry.id) cursor.advance();
    }
  }
  writer.finish();
  if (writer.plain_bytes > 0)
    header.runs.insert(header.runs.begin(), {header.snapshot_id, writer.plain_bytes});

  std::string blob;
  append_sized(blob, packed(header_json(header, writer.sizes)));
  blob += std::exchange(writer.blocks, {});
  PuffinWriter puffin;
  puffin.add({.type = std::string(kBlobType),
              .snapshot_id = header.snapshot_id,
              .sequence_number = header.sequence_number},
             blob);
  EncodedRecord encoded{.bytes = puffin.finish()};
  encoded.footer_size = std::ssize(encoded.bytes) - kBlobOffset - std::ssize(blob);
  return encoded;
}

}  // namespace bergy::table::progress
