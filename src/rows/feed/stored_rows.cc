#include "rows/feed/stored_rows.h"

#include <tuple>

#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"
#include "rows/write/lineage.h"

namespace bergy::rows {

StoredRows::StoredRows(ChangeSet& changes, const ChangeFeed& feed)
    : changes_(changes),
      feed_(feed),
      newest_(feed.key_count()),
      has_several_(feed.key_count()),
      order_kind_(feed.order_kind()) {}

void StoredRows::find() {
  were_sought_ = true;
  tasks_ = changes_.plan(feed_.filter(false));
  if (tasks_.empty()) return;
  matches_.resize(tasks_.size());
  const TableMetadata& metadata = changes_.metadata();
  std::vector<int32_t> ids = feed_.key_ids();
  if (const std::optional<int32_t> id = feed_.ordering_id()) {
    ids.push_back(*id);
    versions_.resize(newest_.size());
  }
  Schema schema = select_fields(metadata.schema(), ids);
  if (has_lineage(metadata)) {
    schema.fields.push_back(metadata_column(metadata, field_ids::kRowId));
    row_ids_.resize(newest_.size());
  }
  changes_.scan(tasks_, schema, feed_.filter(true),
                [&](size_t task, const data::BatchPtr& rows, std::span<const int64_t> positions) {
                  add(task, *rows, schema, positions);
                });
}

void StoredRows::add(size_t task, const arrow::RecordBatch& rows, const Schema& schema,
                     std::span<const int64_t> positions) {
  const std::vector<int32_t> keys = feed_.find(*feed_.keys_of(rows, schema));
  const size_t count = keys.size() - std::ranges::count(keys, -1);
  if (count == 0) return;
  Matches found;
  found.positions.reserve(count);
  found.keys.reserve(count);
  const std::optional<int32_t> ordering_id = feed_.ordering_id();
  const data::ArrayPtr versions = ordering_id ? data::column_of(rows, schema, *ordering_id) : nullptr;
  std::string version;
  const auto* row_ids =
      row_ids_.empty() ? nullptr : static_cast<const arrow::Int64Array*>(rows.columns().back().get());
  const std::lock_guard lock(mutex_);
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const int32_t key = keys[row];
    if (key < 0) continue;
    found.positions.push_back(positions[row]);
    found.keys.push_back(key);
    const bool is_first = !has(key);
    if (!is_first) has_several_[key] = true;
    const Place place{positions[row], static_cast<int32_t>(task)};
    if (std::tie(place.task, place.position) > std::tie(newest_[key].task, newest_[key].position))
      newest_[key] = place;
    if (row_ids != nullptr && (is_first || (*row_ids)[row] < row_ids_[key])) row_ids_[key] = (*row_ids)[row];
    if (!versions) continue;
    order_kind_ = feed_.require_common_kind(order_kind_, encode_order(*versions, row, version), "the table");
    if (version > versions_[key]) versions_[key] = version;
  }
  const int64_t first = found.positions.front();
  matches_[task].emplace(first, std::move(found));
}

void StoredRows::read(std::span<const int32_t> keys, const Schema& columns, const Consumer& consume) const {
  std::vector<bool> is_wanted(newest_.size());
  std::vector<bool> is_read(tasks_.size());
  for (const int32_t key : keys) is_wanted[key] = is_read[newest_[key].task] = true;
  std::vector<ScanTask> tasks;
  std::vector<int32_t> numbers;
  for (int32_t task = 0; task < std::ssize(tasks_); ++task) {
    if (!is_read[task]) continue;
    tasks.push_back(tasks_[task]);
    numbers.push_back(task);
  }
  const auto pick = [&](size_t index, const data::BatchPtr& rows, std::span<const int64_t> positions) {
    const std::map<int64_t, Matches>& all = matches_[numbers[index]];
    auto next = all.upper_bound(positions.front());
    if (next != all.begin()) --next;
    std::vector<int32_t> row_keys(positions.size(), -1);
    size_t row = 0;
    for (; next != all.end() && next->first <= positions.back(); ++next) {
      const Matches& found = next->second;
      for (size_t match =
               std::ranges::lower_bound(found.positions, positions.front()) - found.positions.begin();
           match < found.keys.size() && found.positions[match] <= positions.back(); ++match) {
        const int32_t key = found.keys[match];
        while (positions[row] < found.positions[match]) ++row;
        if (is_wanted[key] && newest_[key] == Place{positions[row], numbers[index]}) row_keys[row] = key;
      }
    }
    if (std::ranges::max(row_keys) >= 0) consume(rows, row_keys);
  };
  changes_.scan(tasks, columns, feed_.filter(true), pick);
}

StoredRows::Sample StoredRows::sample(std::span<const int32_t> keys) const {
  // The nearer they are to the start of their file, the less is read.
  const int32_t first = std::ranges::min(keys, {}, [&](int32_t key) { return newest_[key].position; });
  const Place& place = newest_[first];
  const Matches& found = std::prev(matches_[place.task].upper_bound(place.position))->second;
  Sample sample{read_positions(changes_.table(), tasks_[place.task], found.positions)};
  constexpr int64_t kMostRows = 2000;
  for (int64_t row = 0; sample.rows && row < std::min(sample.rows->num_rows(), kMostRows); ++row)
    sample.row_of_key.emplace(found.keys[row], row);
  return sample;
}

int64_t StoredRows::remove(const std::function<bool(int32_t key)>& goes) {
  int64_t rows = 0;
  std::vector<uint64_t> going;
  for (size_t task = 0; task < tasks_.size(); ++task) {
    PositionSet positions;
    for (const auto& [first, found] : matches_[task]) {
      going.clear();
      for (size_t match = 0; match < found.keys.size(); ++match) {
        if (goes(found.keys[match])) going.push_back(found.positions[match]);
      }
      positions.addMany(going.size(), going.data());
    }
    rows += changes_.remove_rows(tasks_[task], std::move(positions));
  }
  return rows;
}

data::BatchPtr read_positions(const TableState& table, ScanTask task, std::span<const int64_t> positions) {
  task.deletes.clear();
  const auto wanted = std::make_shared<PositionSet>();
  for (const int64_t position : positions) wanted->add(static_cast<uint64_t>(position));
  return data::next_batch(*data::read_task(std::make_shared<ScanContext>(table), std::move(task),
                                           {.schema = table.metadata->schema(), .only_positions = wanted}));
}

}  // namespace bergy::rows
