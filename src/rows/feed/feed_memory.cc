#include "rows/feed/feed_memory.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/time/clock.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/read/deletes/row_keys.h"
#include "format/avro/binary.h"
#include "table/erasures.h"

namespace bergy::rows {
namespace {

using avro::Decoder;
using avro::Encoder;

constexpr std::string_view kName = "bergy.feed";
constexpr int64_t kMemoryVersion = 1;
/// Segments are cut at this size, and joined up to it, which bounds what one commit writes again.
constexpr int64_t kSegmentBytes = int64_t{4} << 20;

std::string_view bytes_of_key(const Fingerprint& key) {
  return {reinterpret_cast<const char*>(&key), sizeof key};
}

struct MemoryEntry {
  std::string_view key;
  int64_t erasure = 0;
  LastChange change;
  /// All of it, encoded.
  std::string_view bytes;
};

template <typename Visit>
void for_each_unexpired(std::string_view entries, int64_t now_ms, const Visit& visit) {
  for (Decoder decoder(entries); decoder.remaining() > 0;) {
    const std::string_view rest = decoder.rest();
    MemoryEntry entry{.key = decoder.read_fixed(sizeof(Fingerprint))};
    const int64_t expires_ms = decoder.read_long();
    entry.erasure = decoder.read_long();
    entry.change = {static_cast<LastChange::Kind>(decoder.read_int()), decoder.read_bytes()};
    entry.bytes = rest.substr(0, rest.size() - decoder.remaining());
    if (expires_ms > now_ms) visit(entry);
  }
}

/// The last entry of each key.
std::string without_overruled(std::string_view entries, int64_t now_ms) {
  data::KeyMap place_of_key;
  std::vector<std::string_view> last;
  for_each_unexpired(entries, now_ms, [&](const MemoryEntry& entry) {
    const auto place = static_cast<size_t>(place_of_key.at(entry.key, std::ssize(last)));
    (place == last.size() ? last.emplace_back() : last[place]) = entry.bytes;
  });
  std::string kept;
  for (const std::string_view entry : last) kept += entry;
  return kept;
}

/// Why entries that were made on one basis do not apply to an input of another; empty if they do.
std::string difference(const FeedBasis& before, const FeedBasis& now) {
  if (before.key_ids != now.key_ids || before.key_types != now.key_types) return "had another key";
  const bool is_renamed = before.ordering_id != 0 && before.ordering_id == now.ordering_id;
  if (before.ordering_name != now.ordering_name && !is_renamed) {
    return before.ordering_name.empty() ? "were ordered by their places in a log"
                                        : formatted("were ordered by '{}'", before.ordering_name);
  }
  if (common_kind(before.order_kind, now.order_kind)) return "";
  return formatted("had {} in '{}', where this has {}", before.order_kind.describe(), now.ordering_name,
                   now.order_kind.describe());
}

}  // namespace

FeedMemory::FeedMemory(const TableState& table, std::string_view branch, int64_t remember_ms)
    : record_(table, branch),
      erasure_(table::last_erasure_ms(table.metadata->properties)),
      now_ms_(now_ms()),
      remember_ms_(std::min(remember_ms, INT64_MAX - now_ms_)),
      stored_head_(record_.value(kName)) {
  if (stored_head_) decode(*stored_head_);
  if (remember_ms_ > 0) return;
  facts_ = {};
  for (Segment& segment : segments_) segment.expires_ms = 0;
}

std::vector<ProgressValue> FeedMemory::note_rewrite(const TableState& table, int32_t field_id) {
  FeedMemory memory(table, "", INT64_MAX);
  const Schema& schema = table.metadata->schema();
  const auto is_rewritten = [&](int32_t id) {
    return schema.find(id) != nullptr &&
           std::ranges::count(path_to_field(schema.fields, id), field_id, &Field::id) > 0;
  };
  const FeedBasis& basis = memory.facts_.basis;
  if (!is_rewritten(basis.ordering_id) && std::ranges::none_of(basis.key_ids, is_rewritten)) return {};
  memory.facts_.rewritten_column = full_name(schema, field_id);
  return memory.save();
}

void FeedMemory::adopt(FeedBasis basis) {
  if (std::ranges::any_of(segments_, [&](const Segment& segment) { return segment.expires_ms > now_ms_; })) {
    const std::string reason = facts_.rewritten_column.empty()
                                   ? difference(facts_.basis, basis)
                                   : formatted("came before '{}' was rewritten", facts_.rewritten_column);
    if (!reason.empty()) {
      throw InvalidInputError(
          formatted("late events cannot be told from new ones, since the table's earlier loads of a feed "
                    "{}. If none is "
                    "late or repeated, load once with `options.remember = 0`, which forgets them",
                    reason));
    }
    basis.order_kind = common_kind(facts_.basis.order_kind, basis.order_kind).value_or(OrderKind());
  }
  facts_.basis = std::move(basis);
  facts_.rewritten_column.clear();
}

std::string FeedMemory::file_mark(std::string_view path) {
  // The name alone is unique, and stays when the table is moved.
  return std::string(bytes_of_key(fingerprint(path.substr(path.rfind('/') + 1))));
}

void FeedMemory::decode(std::string_view head) {
  Decoder decoder(head);
  if (decoder.read_long() != kMemoryVersion)
    throw UnsupportedError("a newer bergy has loaded this feed into the table; upgrade to go on with it");
  const auto text = [&] { return std::string(decoder.read_bytes()); };
  facts_ = {text(), text(), decoder.read_long(), {text(), decoder.read_long(), text(), decoder.read_long()}};
  FeedBasis& basis = facts_.basis;
  for (int64_t count = decoder.read_long(); count > 0; --count) basis.key_ids.push_back(decoder.read_int());
  basis.key_types = text();
  basis.ordering_name = text();
  basis.ordering_id = decoder.read_int();
  basis.order_kind = {static_cast<OrderKind::Form>(decoder.read_int()), decoder.read_long()};
  facts_.rewritten_column = text();
  next_number_ = decoder.read_long();
  while (decoder.remaining() > 0)
    segments_.push_back({decoder.read_long(), decoder.read_long(), decoder.read_long(), text()});
}

std::string FeedMemory::encode() const {
  std::string head;
  Encoder encoder(head);
  encoder.write_long(kMemoryVersion);
  encoder.write_bytes(facts_.source_table);
  encoder.write_bytes(facts_.newest_snapshot);
  encoder.write_long(facts_.newest_time_ms);
  encoder.write_bytes(facts_.deleted_row.order);
  encoder.write_long(facts_.deleted_row.snapshot_id);
  encoder.write_bytes(facts_.deleted_row.file);
  encoder.write_long(facts_.deleted_row.position);
  const FeedBasis& basis = facts_.basis;
  encoder.write_long(std::ssize(basis.key_ids));
  for (const int32_t id : basis.key_ids) encoder.write_long(id);
  encoder.write_bytes(basis.key_types);
  encoder.write_bytes(basis.ordering_name);
  encoder.write_long(basis.ordering_id);
  encoder.write_long(static_cast<int64_t>(basis.order_kind.form));
  encoder.write_long(basis.order_kind.width);
  encoder.write_bytes(facts_.rewritten_column);
  encoder.write_long(next_number_);
  for (const Segment& segment : segments_) {
    for (const int64_t number : {segment.number, segment.bytes, segment.expires_ms})
      encoder.write_long(number);
    encoder.write_bytes(segment.order);
  }
  return head;
}

std::string FeedMemory::name_of(const Segment& segment) { return formatted("{}.{}", kName, segment.number); }

std::string FeedMemory::read(const Segment& segment) {
  std::optional<std::string> entries = record_.value(name_of(segment));
  if (!entries) throw CorruptFileError(formatted("the record of progress lacks {}", name_of(segment)));
  return std::move(*entries);
}

std::vector<LastChange> FeedMemory::recall(std::span<const Fingerprint> keys, std::string_view earliest) {
  // Those after it are all read, since they overrule it whatever their orders are.
  const auto first = std::ranges::find_if(segments_, [&](const Segment& segment) {
    return segment.expires_ms > now_ms_ && segment.order >= earliest;
  });
  if (first == segments_.end()) return {};
  data::KeyMap number_of_key;
  for (int64_t key = 0; key < std::ssize(keys); ++key) number_of_key.at(bytes_of_key(keys[key]), key);
  std::vector<LastChange> changes(keys.size());
  recalled_orders_.resize(keys.size());
  for (const Segment& segment : std::span(first, segments_.end())) {
    for_each_unexpired(read(segment), now_ms_, [&](const MemoryEntry& entry) {
      if (const int64_t* key = number_of_key.find(entry.key))
        changes[*key] = {entry.change.kind, recalled_orders_[*key].assign(entry.change.order),
                         entry.erasure != erasure_};
    });
  }
  return changes;
}

void FeedMemory::remember(const Fingerprint& key, const LastChange& change) {
  if (remember_ms_ == 0) return;
  if (new_segments_.empty() || std::ssize(new_segments_.back().second) >= kSegmentBytes)
    new_segments_.emplace_back(Segment{.expires_ms = now_ms_ + remember_ms_}, "");
  auto& [segment, entries] = new_segments_.back();
  if (change.order > segment.order) segment.order = change.order;
  Encoder encoder(entries);
  encoder.write_fixed(bytes_of_key(key));
  encoder.write_long(segment.expires_ms);
  encoder.write_long(erasure_);
  encoder.write_long(static_cast<int64_t>(change.kind));
  encoder.write_bytes(change.order);
}

std::string FeedMemory::remove(const Segment& segment, std::vector<ProgressValue>& changes) {
  std::string entries = read(segment);
  changes.push_back({.name = name_of(segment), .expected = entries});
  return entries;
}

/// Takes in the segments before it that are not much larger, so that few remain of many small commits.
void FeedMemory::add_segment(Segment segment, std::string entries, std::vector<ProgressValue>& changes) {
  while (!segments_.empty() && segments_.back().bytes <= 2 * std::ssize(entries) &&
         segments_.back().bytes + std::ssize(entries) <= kSegmentBytes) {
    const Segment& older = segments_.back();
    entries = without_overruled(remove(older, changes) + entries, now_ms_);
    segment.expires_ms = std::max(segment.expires_ms, older.expires_ms);
    segment.order = std::max(segment.order, older.order);
    segments_.pop_back();
  }
  segment.number = next_number_++;
  segment.bytes = std::ssize(entries);
  segments_.push_back(segment);
  changes.push_back({.name = name_of(segment), .value = std::move(entries)});
}

std::vector<ProgressValue> FeedMemory::save() {
  std::vector<ProgressValue> changes;
  const bool has_news = !new_segments_.empty();
  // Otherwise an input that changes nothing would make a snapshot, only to tidy up.
  if (has_news || remember_ms_ == 0) {
    std::erase_if(segments_, [&](const Segment& segment) {
      if (segment.expires_ms <= now_ms_) remove(segment, changes);
      return segment.expires_ms <= now_ms_;
    });
  }
  for (auto& [segment, entries] : new_segments_) add_segment(std::move(segment), std::move(entries), changes);
  std::optional<std::string> head;
  if (!segments_.empty()) head = encode();
  changes.push_back({.name = std::string(kName), .expected = stored_head_, .value = std::move(head)});
  return changes;
}

}  // namespace bergy::rows
