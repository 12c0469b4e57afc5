#include "rows/feed/unchanged_rows.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/runtime/parallel.h"
#include "bergy/spec/schemas.h"
#include "data/write/columns.h"

namespace bergy::rows {
namespace {

/// A sample may need this many of the input's batches, and is large enough with this many rows.
constexpr size_t kMostSampledBatches = 4;
constexpr int kSampledRows = 100;

/// Has `mark` sum up these columns of the stored rows and of the new ones, and keeps the candidates whose two
/// marks are equal. Marks stand in for the rows, which need not fit in memory.
template <typename Mark, typename Marker>
void keep_those_alike(const ChangeFeed& feed, const NewRows& rows, const StoredRows& stored,
                      const std::vector<int>& columns, std::vector<int32_t>& candidates, const Marker& mark) {
  Schema schema;
  for (const int column : columns) schema.fields.push_back(feed.table_schema().fields[column]);
  std::vector<Mark> of_stored(feed.key_count());
  std::vector<char> was_read(feed.key_count());
  stored.read(candidates, schema, [&](const data::BatchPtr& batch, std::span<const int32_t> keys) {
    mark(batch->columns(), keys, [&](int32_t key, const Mark& value) {
      of_stored[key] = value;
      was_read[key] = 1;
    });
  });
  std::vector<char> is_alike(feed.key_count());
  parallel_for(rows.batch_count(), [&](size_t index) {
    std::vector<int32_t> keys(rows.keys(index).begin(), rows.keys(index).end());
    std::ranges::replace_if(keys, [&](int32_t key) { return key >= 0 && was_read[key] == 0; }, -1);
    if (std::ranges::max(keys) < 0) return;
    const data::BatchPtr batch = rows.rows(index);
    std::vector<data::ArrayPtr> values;
    values.reserve(columns.size());
    for (const int column : columns) values.push_back(batch->column(column));
    mark(values, keys,
         [&](int32_t key, const Mark& value) { is_alike[key] = value == of_stored[key] ? 1 : 0; });
  });
  std::erase_if(candidates, [&](int32_t key) { return is_alike[key] == 0; });
}

/// Rows with the same fingerprint are the same.
constexpr auto kFingerprintRows = [](std::span<const data::ArrayPtr> columns, std::span<const int32_t> keys,
                                     const auto& give) {
  std::string bytes;
  for (int64_t row = 0; row < std::ssize(keys); ++row) {
    if (keys[row] < 0) continue;
    data::encode_row(columns, row, bytes);
    give(keys[row], fingerprint(bytes));
  }
};

/// Of one primitive column, and much quicker. It only proves that values differ.
constexpr auto kHashValues = [](std::span<const data::ArrayPtr> columns, std::span<const int32_t> keys,
                                const auto& give) {
  const data::Validity valid(*columns[0]);
  data::visit_values(*columns[0], [&](auto get) {
    for (int64_t row = 0; row < std::ssize(keys); ++row) {
      if (keys[row] < 0) continue;
      using Element = data::ValueOf<decltype(get)>;
      if constexpr (std::is_same_v<Element, Int128>) {
        give(keys[row], valid(row) ? static_cast<size_t>(get(row)) : 0);
      } else {
        give(keys[row], valid(row) ? std::hash<Element>()(get(row)) : 0);
      }
    }
  });
};

/// A column that differs in most of a sample of the candidates, as the time of the last change does.
std::optional<int> find_telltale_column(const ChangeFeed& feed, const NewRows& rows, const StoredRows& stored,
                                        std::span<const int32_t> candidates) {
  const StoredRows::Sample sample = stored.sample(candidates);
  const std::vector<Field>& fields = feed.table_schema().fields;
  std::vector<int> differences(fields.size());
  int compared = 0;
  for (size_t index = 0, batches = 0; index < rows.batch_count() && batches < kMostSampledBatches; ++index) {
    const std::span<const int32_t> keys = rows.keys(index);
    data::BatchPtr batch;
    for (int64_t row = 0; row < std::ssize(keys) && compared < kSampledRows; ++row) {
      const auto found = sample.row_of_key.find(keys[row]);
      if (found == sample.row_of_key.end()) continue;
      if (!batch) batch = rows.rows(index);
      ++compared;
      for (int column = 0; column < std::ssize(fields); ++column) {
        if (has_order(fields[column].type) &&
            !batch->column(column)->RangeEquals(row, row + 1, found->second, *sample.rows->column(column)))
          ++differences[column];
      }
    }
    batches += batch ? 1 : 0;
  }
  const auto most = std::ranges::max_element(differences);
  return 2 * *most > compared ? std::optional(static_cast<int>(most - differences.begin())) : std::nullopt;
}

}  // namespace

std::vector<int32_t> unchanged_keys(const ChangeFeed& feed, const NewRows& rows, const StoredRows& stored,
                                    std::vector<int32_t> candidates) {
  if (candidates.empty()) return {};
  // Files whose rows have all changed are then not read whole.
  if (const std::optional<int> column = find_telltale_column(feed, rows, stored, candidates))
    keep_those_alike<size_t>(feed, rows, stored, {*column}, candidates, kHashValues);
  if (candidates.empty()) return {};
  std::vector<int> all(feed.table_schema().fields.size());
  std::iota(all.begin(), all.end(), 0);
  keep_those_alike<Fingerprint>(feed, rows, stored, all, candidates, kFingerprintRows);
  return candidates;
}

}  // namespace bergy::rows
