#include "sync/postgres/copy/snapshot.h"

#include "base/random.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "sync/postgres/tables/position.h"
#include "sync/postgres/tables/system_catalog.h"

namespace bergy::syncing::postgres {
namespace {

constexpr int64_t kCopiedChunkBytes = int64_t{4} << 20;

std::string copy_statement(const SourceTable& table, const Piece& piece) {
  std::vector<std::string> values;
  for (const Column& column : table.columns) {
    // A cast to text would not always give what the type prints, and IS NULL is true of a composite of NULLs.
    const std::string name = quoted_name(column.name);
    values.push_back(column.type.codec == Codec::kPrinted
                         ? formatted("CASE WHEN num_nulls({0}) = 0 THEN concat({0}) END", name)
                         : name);
  }
  std::string condition = formatted("ctid >= '({},0)'", piece.first_page);
  if (piece.end_page) condition += formatted(" AND ctid < '({},0)'", *piece.end_page);
  if (!piece.condition.empty()) condition += " AND " + piece.condition;
  return formatted("COPY (SELECT {} FROM {} WHERE {}) TO STDOUT (FORMAT binary)", join(values, ", "),
                   table.own_rows_sql(), condition);
}

/// Each message of a binary COPY is one row. The first also has the header.
class CopiedRows {
 public:
  CopiedRows(Connection& connection, size_t columns) : connection_(connection), row_(columns) {}

  /// Null at the end.
  const std::vector<Datum>* next() {
    while (connection_.is_copying()) {
      const std::optional<std::string_view> message = connection_.take_copied();
      if (message && parse(WireReader(*message))) return &row_;
      if (!message && connection_.is_copying()) connection_.await_input(std::chrono::seconds(1));
    }
    return nullptr;
  }

 private:
  bool parse(WireReader reader) {
    constexpr size_t kSignatureAndFlagBytes = 15;
    if (!std::exchange(has_header_, true)) {
      reader.bytes(kSignatureAndFlagBytes);
      reader.bytes(reader.number<uint32_t>());
      if (reader.rest().empty()) return false;
    }
    const auto count = reader.number<int16_t>();
    if (count < 0) return false;
    for (Datum& datum : row_) datum = reader.sized_value();
    if (count != std::ssize(row_) || !reader.rest().empty())
      throw MalformedError("PostgreSQL sent a row with other columns than were asked for");
    return true;
  }

  Connection& connection_;
  std::vector<Datum> row_;
  bool has_header_ = false;
};

}  // namespace

int64_t TableSize::pages_for(int64_t wanted_bytes) const {
  return std::max<int64_t>(1, wanted_bytes / std::max<int64_t>(1, bytes / std::max<int64_t>(1, pages)));
}

SourceSnapshot::SourceSnapshot(const Settings& settings, const Slot& slot)
    : url_(settings.url), holder_(settings.url, Connection::Use::kReplication) {
  // Only a new slot gives a snapshot together with its place in the log.
  const ResultRow made = create_slot_with(
      holder_, formatted("CREATE_REPLICATION_SLOT bergy_copy_{} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
                         random_id()));
  lsn_ = parse_lsn(made[1]);
  exported_name_ = made[2];
  with_reader([&](Connection& reader) {
    oldest_xid_ = reader.run("SELECT pg_snapshot_xmin(pg_current_snapshot())").at(0).number(0);
    tables_ = read_source_tables(reader, settings.tables);
    const auto members = slot.members(reader);
    for (SourceTable& table : tables_) {
      if (members && members->contains(table.oid)) table.membership = members->at(table.oid).membership;
    }
  });
}

const SourceTable* SourceSnapshot::find(const TableName& name) const {
  const auto found = std::ranges::lower_bound(tables_, name, {}, &SourceTable::name);
  return found != tables_.end() && found->name == name && found->obstacle.empty() ? &*found : nullptr;
}

size_t SourceSnapshot::readers() { return std::clamp<size_t>(available_threads(), 2, 4); }

TableSize SourceSnapshot::size_of(const SourceTable& table) {
  std::string oids = std::to_string(table.oid);
  for (const Partition& partition : table.partitions) oids += "," + std::to_string(partition.oid);
  TableSize size;
  with_reader([&](Connection& reader) {
    const ResultRow row =
        reader
            .run(formatted("SELECT max(pg_relation_size(oid)) / current_setting('block_size')::int, "
                           "sum(pg_table_size(oid)) FROM unnest('{{{}}}'::oid[]) oid",
                           oids))
            .at(0);
    size = {row.number(0), row.number(1)};
  });
  return size;
}

void SourceSnapshot::read(const SourceTable& table, const Piece& piece,
                          const std::function<void(RowChunk)>& take_rows,
                          const std::function<void(MisfitRow)>& take_misfit) {
  std::vector<Column> columns = table.columns;
  for (Column& column : columns) {
    if (column.type.codec == Codec::kPrinted) column.type = {.codec = Codec::kText, .base = kTextOid};
  }
  // The reader is busy with its COPY.
  const PrintValues print = [&](std::span<const BinaryValue> values) {
    std::vector<std::string> texts;
    with_reader([&](Connection& other) { texts = other.print(values); });
    return texts;
  };
  with_reader([&](Connection& reader) {
    RowBuilder builder(columns);
    reader.begin_copy(copy_statement(table, piece));
    CopiedRows rows(reader, columns.size());
    while (const std::vector<Datum>* row = rows.next()) {
      if (std::optional<std::string> cause = builder.append(*row))
        take_misfit(
            {std::move(*cause), record_text(columns, *row, print), hash_of_key(table, columns, *row)});
      if (builder.bytes() < kCopiedChunkBytes) continue;
      throw_if_cancelled();
      take_rows(builder.finish(print));
    }
    if (!builder.is_empty()) take_rows(builder.finish(print));
  });
}

void SourceSnapshot::with_reader(const std::function<void(Connection&)>& work) {
  std::unique_ptr<Connection> reader;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    reader = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!reader) {
    reader = std::make_unique<Connection>(url_);
    reader->run("SET max_parallel_workers_per_gather = 0; SET enable_tidscan = on");
  }
  reader->run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
              quoted_text(exported_name_));
  work(*reader);
  reader->run("COMMIT");
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(reader));
}

}  // namespace bergy::syncing::postgres
