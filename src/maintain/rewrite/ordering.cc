#include "maintain/rewrite/ordering.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <algorithm>
#include <random>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "rows/read/table_reader.h"
#include "table/evolve/settings.h"
#include "table/evolve/sort_text.h"

namespace bergy::maintain {
namespace {

data::KeyArray column_keys(const arrow::RecordBatch& batch, const Schema& schema, int32_t field_id) {
  return data::encode_keys({{data::column_of(batch, schema, field_id)}});
}

/// Interleaves the bits of each value's rank in a sample of its column. With the values' own bits, a column
/// with a wide range would decide the order alone.
class ZCurve {
 public:
  ZCurve(Schema schema, std::vector<int32_t> columns)
      : schema_(std::move(schema)), columns_(std::move(columns)), samples_(columns_.size()) {}

  void sample(const arrow::RecordBatch& batch, const Schema& batch_schema) {
    std::vector<data::KeyArray> keys;
    for (const int32_t id : columns_) keys.push_back(column_keys(batch, batch_schema, id));
    for (int64_t row = 0; row < batch.num_rows(); ++row, ++rows_seen_) {
      const uint64_t slot = rows_seen_ < kSampleSize ? rows_seen_ : random_() % (rows_seen_ + 1);
      for (size_t column = 0; slot < kSampleSize && column < keys.size(); ++column) {
        if (slot == samples_[column].size()) samples_[column].emplace_back();
        samples_[column][slot] = keys[column]->GetView(row).substr(0, kLongestSample);
      }
    }
  }

  void finish_sampling() {
    for (std::vector<std::string>& sample : samples_) std::ranges::sort(sample);
  }

  data::KeyArray operator()(const arrow::RecordBatch& batch) const {
    const size_t width = columns_.size() * kBits / 8;
    std::string bytes(width * batch.num_rows(), '\0');
    for (size_t column = 0; column < columns_.size(); ++column) {
      const data::KeyArray keys = column_keys(batch, schema_, columns_[column]);
      const std::vector<std::string>& sample = samples_[column];
      for (int64_t row = 0; row < batch.num_rows(); ++row) {
        const size_t below =
            std::ranges::lower_bound(sample, keys->GetView(row), std::less<std::string_view>()) -
            sample.begin();
        const size_t rank = (below << kBits) / (sample.size() + 1);
        for (size_t bit = 0; bit < kBits; ++bit) {
          const size_t place = (bit * columns_.size()) + column;
          char& byte = bytes[(row * width) + (place / 8)];
          byte = static_cast<char>(byte | (((rank >> (kBits - 1 - bit)) & 1) << (7 - (place % 8))));
        }
      }
    }
    arrow::BinaryBuilder builder;
    for (size_t start = 0; start < bytes.size(); start += width)
      data::check(builder.Append(std::string_view(bytes).substr(start, width)));
    return std::static_pointer_cast<arrow::BinaryArray>(data::unwrap(builder.Finish()));
  }

 private:
  static constexpr size_t kBits = 16;
  static constexpr uint64_t kSampleSize = 16'384;
  static constexpr size_t kLongestSample = 128;

  Schema schema_;
  std::vector<int32_t> columns_;
  std::vector<std::vector<std::string>> samples_;
  uint64_t rows_seen_ = 0;
  std::mt19937_64 random_;
};

}  // namespace

Ordering::Ordering(const TableMetadata& metadata, const RewriteOptions& options) {
  const std::string strategy = to_lower(options.strategy);
  const std::string_view text = trim(options.sort_order);
  if (!strategy.empty() && strategy != "binpack" && strategy != "sort")
    throw InvalidInputError(formatted("the strategy is binpack or sort, not '{}'", options.strategy));
  if (strategy == "binpack" && !text.empty()) throw InvalidInputError("a sort_order needs the strategy sort");
  if (strategy == "sort" && text.empty() && metadata.sort_order().fields.empty())
    throw InvalidInputError("the table has no sort order, so the strategy sort needs a sort_order");
  if (text.empty()) return;

  const table::WrittenOrder written = table::parse_sort_order(text);
  SortOrder order = table::bind_sort_order(written.terms, metadata.schema());
  if (written.is_z_order) {
    for (const SortField& field : order.fields) z_columns_.push_back(field.source_id);
  } else if (order.fields != metadata.sort_order().fields) {
    order_ = std::move(order);
  }
}

data::KeyMaker Ordering::keys_for(const Job& job, const TableState& table,
                                  std::vector<ScanTask> tasks) const {
  const Schema& schema = table.metadata->schema();
  if (!order_.fields.empty())
    return [schema, order = order_](const arrow::RecordBatch& batch) {
      return data::sort_keys(batch, schema, order);
    };
  if (z_columns_.empty()) return nullptr;
  ZCurve curve(schema, z_columns_);
  const rows::RowStream stream = rows::read_table(table, std::move(tasks), select_fields(schema, z_columns_));
  while (const data::BatchPtr batch = data::next_batch(*stream.batches)) {
    job.check_cancelled();
    curve.sample(*batch, stream.schema);
  }
  curve.finish_sampling();
  return curve;
}

}  // namespace bergy::maintain
