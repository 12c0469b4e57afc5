#include "sync/postgres/verify.h"

#include <arrow/api.h>

#include <ranges>

#include "base/bytes/byte_order.h"
#include "base/bytes/fingerprint.h"
#include "base/plural.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/table.h"
#include "sync/postgres/tables/table_history.h"

namespace bergy::syncing::postgres {
namespace {

constexpr size_t kBuckets = size_t{1} << 16;
constexpr int64_t kMostRowsInMemory = 500'000;
constexpr int64_t kMostRowsNamed = 100;
constexpr int64_t kVerifiedPieceBytes = int64_t{64} << 20;

/// Different values give different bytes, also when others follow.
void append_cell(std::string& bytes, const arrow::Array& values, int64_t row) {
  bytes += values.IsValid(row) ? '\1' : '\0';
  if (values.IsNull(row)) return;
  if (values.type_id() == arrow::Type::BOOL) {
    bytes += static_cast<const arrow::BooleanArray&>(values).Value(row) ? '\1' : '\0';
  } else if (values.type_id() == arrow::Type::LIST) {
    const auto& lists = static_cast<const arrow::ListArray&>(values);
    append_little_endian(bytes, lists.value_length(row));
    for (int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item)
      append_cell(bytes, *lists.values(), item);
  } else if (arrow::is_binary_like(values.type_id())) {
    const std::string_view text = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    append_little_endian(bytes, text.size());
    bytes += text;
  } else {
    const int64_t width = values.type()->byte_width();
    bytes.append(values.data()->GetValues<char>(1, (values.offset() + row) * width), width);
  }
}

enum Side : uint8_t { kSource, kTarget };

/// Of some rows on each side, in any order.
struct Tally {
  std::array<int64_t, 2> rows{};
  std::array<uint64_t, 2> sums{};

  void add(Side side, uint64_t row_hash) {
    ++rows[side];
    sums[side] += row_hash;
  }
  bool agrees() const { return rows[kSource] == rows[kTarget] && sums[kSource] == sums[kTarget]; }

  std::string verdict() const {
    if (rows[kTarget] == 0) return "is missing from the table";
    if (rows[kSource] == 0) return "is only in the table";
    if (rows[kSource] == rows[kTarget]) return "differs";
    return formatted("is {} in the source, and {} in the table", count_of(rows[kSource], "time"),
                     count_of(rows[kTarget], "time"));
  }
};

/// It tallies both sides in buckets of keys, and reads them again only for the buckets that disagree.
class Comparison {
 public:
  Comparison(SourceSnapshot& snapshot, const SourceTable& source, const Table& target)
      : snapshot_(snapshot), source_(source), target_(target) {
    const Schema stored = target.schema();
    for (const Column& column : source.columns) {
      if (source.key.empty() || source.is_in_key(column.number)) key_.push_back(fields_.size());
      fields_.push_back(require_field(stored, column.name));
    }
  }

  /// Gives the lines to note, and whether the rows are the same.
  bool run(std::vector<std::string>& lines) {
    std::vector<Tally> buckets(kBuckets);
    for_each_row([&](Side side, const Row& row) { buckets[row.bucket].add(side, row.hash); });
    int64_t row_count = 0;
    int64_t suspect_rows = 0;
    bool is_complete = true;
    std::vector<bool> is_suspect(kBuckets);
    for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
      row_count += buckets[bucket].rows[kSource];
      if (buckets[bucket].agrees()) continue;
      is_suspect[bucket] = suspect_rows < kMostRowsInMemory;
      is_complete &= is_suspect[bucket];
      suspect_rows += buckets[bucket].rows[kSource] + buckets[bucket].rows[kTarget];
    }
    if (misfits_ > 0)
      lines.push_back(formatted("{}: not compared, for a value that does not fit: {}", target_.name(),
                                count_of(misfits_, "row")));
    if (suspect_rows == 0) {
      lines.push_back(formatted("{} equals {} at {}: {}", target_.name(), source_.name.to_string(),
                                lsn_text(snapshot_.lsn()), count_of(row_count, "row")));
      return true;
    }

    std::map<std::string, Tally> keys;
    for_each_row([&](Side side, const Row& row) {
      if (is_suspect[row.bucket]) keys[key_text(row)].add(side, row.hash);
    });
    std::erase_if(keys, [](const auto& entry) { return entry.second.agrees(); });
    lines.push_back(formatted("{} differs from {} at {} in {}{}", target_.name(), source_.name.to_string(),
                              lsn_text(snapshot_.lsn()), is_complete ? "" : "at least ",
                              count_of(std::ssize(keys), "row")));
    for (const auto& [key, tally] : keys | std::views::take(kMostRowsNamed))
      lines.push_back(formatted("  {} {}", key, tally.verdict()));
    return false;
  }

 private:
  struct Row {
    const arrow::ArrayVector* columns;
    int64_t index;
    size_t bucket;
    uint64_t hash;
  };
  /// Called on one thread at a time.
  using VisitRow = std::function<void(Side, const Row&)>;

  std::string key_text(const Row& row) const {
    std::vector<std::string> parts;
    for (const size_t column : key_) {
      const Field& field = fields_[column];
      parts.push_back(field.name + " = " +
                      to_text(data::value_at(*(*row.columns)[column], row.index, field.type), field.type));
    }
    return join(parts, ", ");
  }

  void visit_rows(Side side, const arrow::ArrayVector& columns, const VisitRow& visit) {
    std::vector<Row> rows;
    std::string bytes;
    for (int64_t index = 0; index < columns[0]->length(); ++index) {
      bytes.clear();
      for (const size_t column : key_) append_cell(bytes, *columns[column], index);
      const size_t bucket = fingerprint(bytes).low % kBuckets;
      for (const data::ArrayPtr& values : columns) append_cell(bytes, *values, index);
      rows.push_back({&columns, index, bucket, fingerprint(bytes).low});
    }
    const std::scoped_lock lock(mutex_);
    for (const Row& row : rows) visit(side, row);
  }

  void for_each_row(const VisitRow& visit) {
    misfits_ = 0;
    const TableSize size = snapshot_.size_of(source_);
    const int64_t step = size.pages_for(kVerifiedPieceBytes);
    const int64_t pieces = (size.pages / step) + 1;
    const auto take_rows = [&](const RowChunk& chunk) {
      arrow::ArrayVector columns;
      for (const Field& field : fields_)
        columns.push_back(
            data::conform(chunk.rows()->column(static_cast<int>(columns.size())), field, field.name));
      visit_rows(kSource, columns, visit);
    };
    parallel_waits(SourceSnapshot::readers(), pieces, [&](size_t index) {
      const int64_t page = static_cast<int64_t>(index) * step;
      snapshot_.read(source_, {page, page + step}, take_rows, [&](const MisfitRow&) { ++misfits_; });
    });

    const data::CanonicalRows stored = data::to_canonical(target_.scan().to_arrow());
    while (const data::BatchPtr batch = data::next_batch(*stored.batches)) {
      arrow::ArrayVector columns;
      for (const Field& field : fields_) columns.push_back(data::column_of(*batch, stored.schema, field.id));
      visit_rows(kTarget, columns, visit);
    }
  }

  SourceSnapshot& snapshot_;
  const SourceTable& source_;
  const Table& target_;
  /// The table's, for each of the source's columns.
  std::vector<Field> fields_;
  /// Places in `fields_`; all of them if there is no key.
  std::vector<size_t> key_;
  std::mutex mutex_;
  std::atomic<int64_t> misfits_ = 0;
};

}  // namespace

void verify_tables(const Settings& settings, FollowedTables& tables, SourceSnapshot& snapshot) {
  std::vector<std::string> differing;
  for (const FollowedTable* table : tables.present()) {
    const SourceTable* source = snapshot.find(table->source.name);
    const auto require_unaltered = [&] {
      tables.refresh();
      if (source != nullptr && table->is_present && has_same_pages(*source, table->source)) return;
      throw ConflictError(formatted("{} was altered or truncated while it was verified. Verify again",
                                    table->source.name.to_string()));
    };
    require_unaltered();
    const Table target = settings.catalog.load_table(table->target);
    std::vector<std::string> lines;
    if (!Comparison(snapshot, *source, target).run(lines)) differing.push_back(target.name());
    require_unaltered();
    for (const std::string& line : lines) settings.note(line);
  }
  if (differing.empty()) return;
  throw Error(
      formatted("the source's rows are not those of {}. Drop such a table, and the sync copies it again",
                join(differing, ", ")));
}

}  // namespace bergy::syncing::postgres
