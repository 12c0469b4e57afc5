#include "sync/postgres/tables/system_catalog.h"

#include <set>

#include "base/runtime/backoff.h"
#include "base/text.h"
#include "bergy/engine/sync_source.h"
#include "bergy/engine/upserts.h"
#include "bergy/spec/schemas.h"

namespace bergy::syncing::postgres {
namespace {

constexpr std::string_view kTablesQuery = R"(
SELECT c.oid, n.nspname, c.relname, c.relfilenode, c.relnatts, c.relkind, c.relpersistence, c.relispartition,
  c.relreplident, has_table_privilege(c.oid, 'SELECT'), has_schema_privilege(n.oid, 'USAGE'),
  row_security_active(c.oid), quote_ident(current_user),
  (SELECT array_to_string((i.indkey::int2[])[0:i.indnkeyatts - 1], ',') FROM pg_index i
   WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
     AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END LIMIT 1),
  (SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE {})";

// A catalog of Iceberg's in the same database would feed the sync its own commits.
constexpr std::string_view kEveryTable = R"(c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND c.relname NOT IN ('iceberg_tables', 'iceberg_namespace_properties'))";

constexpr std::string_view kColumnsQuery = R"(
SELECT attrelid, attnum, attname, atttypid, xmin, atttypmod, atthasmissing, attgenerated FROM pg_attribute
WHERE attrelid = ANY ({}) AND attnum > 0 AND NOT attisdropped ORDER BY 1, 2)";

// ATTACH PARTITION updates the row of each column, but not that of `ctid`. So if one command wrote both, the
// table has been a partition from its start.
constexpr std::string_view kPartitionsQuery = R"(
WITH RECURSIVE tree(root, oid, attached) AS (
  SELECT inhparent, inhrelid, xmin::text FROM pg_inherits WHERE inhparent = ANY ({})
  UNION ALL SELECT t.root, i.inhrelid, i.xmin::text FROM tree t JOIN pg_inherits i ON i.inhparent = t.oid)
SELECT t.root, c.oid, c.relfilenode || '/' || t.attached, c.relkind, c.relpersistence, c.relreplident,
  c.oid::regclass,
  c.relfilenode IN (0, c.oid) AND EXISTS (
    SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
    WHERE attrelid = c.oid AND own.attnum > 0 AND system.attnum = -1
      AND own.xmin = system.xmin AND own.cmin = system.cmin),
  (SELECT string_agg(above.attnum::text, ',') FROM pg_attribute own JOIN pg_attribute above USING (attname)
   WHERE own.attrelid = c.oid AND own.atthasmissing AND above.attrelid = t.root),
  c.relfilenode = c.oid, t.attached
FROM tree t JOIN pg_class c USING (oid) ORDER BY 1, 2)";

constexpr std::string_view kTypesQuery = R"(
SELECT t.oid, t.typsend <> 0, t.typbasetype, t.typtypmod,
  CASE WHEN t.typinput = 'array_in'::regproc THEN t.typelem END, t.typtype = 'e',
  coalesce(members.types, (SELECT rngsubtype::text FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))),
  t.oid || '(' || members.mark || ')'
FROM pg_type t, LATERAL (
  SELECT string_agg(atttypid::text, ',') AS types, string_agg(attnum::text, ',' ORDER BY attnum) AS mark
  FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) members
WHERE t.oid = ANY ({}))";

constexpr std::string_view kLabelsQuery =
    "SELECT enumtypid, enumlabel, oid || ':' || enumlabel FROM pg_enum WHERE enumtypid = ANY ({})";

std::string oid_array(const std::set<Oid>& oids) {
  std::string list;
  for (const Oid oid : oids) list += (list.empty() ? "" : ",") + std::to_string(oid);
  return "'{" + list + "}'::oid[]";
}

template <typename Number>
std::vector<Number> numbers_in(const std::string& list) {
  std::vector<Number> numbers;
  for (const std::string& item : split(list, ',')) numbers.push_back(static_cast<Number>(std::stoll(item)));
  std::ranges::sort(numbers);
  return numbers;
}

KnownTypes read_types(Connection& connection, std::set<Oid> wanted) {
  KnownTypes types;
  std::set<Oid> enums;
  while (!wanted.empty()) {
    for (const ResultRow& row :
         connection.run(formatted(kTypesQuery, oid_array(std::exchange(wanted, {}))))) {
      TypeFacts& facts = types[row.oid(0)] = {.has_binary_form = row.is_true(1),
                                              .base = row.oid(2),
                                              .base_modifier = static_cast<int32_t>(row.number(3)),
                                              .element = row.oid(4),
                                              .members = numbers_in<Oid>(row[6]),
                                              .is_enum = row.is_true(5)};
      if (facts.is_enum) enums.insert(row.oid(0));
      if (!row[7].empty()) facts.marks.push_back(row[7]);
      wanted.insert({facts.base, facts.element});
      wanted.insert(facts.members.begin(), facts.members.end());
    }
    std::erase_if(wanted, [&](Oid oid) { return oid == 0 || types.contains(oid); });
  }
  if (enums.empty()) return types;
  for (const ResultRow& row : connection.run(formatted(kLabelsQuery, oid_array(enums)))) {
    types.at(row.oid(0)).labels.push_back(row[1]);
    types.at(row.oid(0)).marks.push_back(row[2]);
  }
  return types;
}

/// A table that is being read, with what only its checks need.
struct Draft {
  SourceTable table;
  /// It, or one of its partitions.
  bool has_full_identity = false;

  void obstruct(const std::string& obstacle) {
    if (table.obstacle.empty()) table.obstacle = obstacle;
  }
};

Draft draft_of(const ResultRow& row) {
  const std::string& identity = row[8];
  Draft draft{.table = {.oid = row.oid(0),
                        .file = row.oid(3),
                        .last_number = static_cast<int>(row.number(4)),
                        .key = numbers_in<int>(row[13]),
                        .primary_key = row.oid(14),
                        .name = {row[1], row[2]},
                        .is_partitioned = row[5] == "p"},
              .has_full_identity = identity == "f"};
  const SourceTable& table = draft.table;
  const std::string name = table.name.to_sql();
  const std::string& role = row[12];
  if (row[5] != "r" && row[5] != "p") draft.obstruct("it is not a table");
  if (row.is_true(7)) draft.obstruct("it is a partition. Sync the table that it is a part of");
  if (row[6] != "p")
    draft.obstruct(formatted("its changes are not logged. Run: ALTER TABLE {} SET LOGGED", name));
  // Once such a table is published, the server refuses every UPDATE and DELETE of it.
  if (table.is_partitioned && (table.key.empty() || (identity != "d" && identity != "f"))) {
    draft.obstruct(
        "a partitioned table needs a primary key that is not deferrable, and the replica identity DEFAULT or "
        "FULL");
  }
  if (identity == "n" || (identity != "f" && table.key.empty())) {
    draft.obstruct(
        formatted("it has no replica identity. Give it a primary key that is not deferrable and REPLICA "
                  "IDENTITY DEFAULT, "
                  "or run: ALTER TABLE {} REPLICA IDENTITY FULL",
                  name));
  }
  if (!row.is_true(10)) {
    draft.obstruct(formatted("the role may not use its schema. Run: GRANT USAGE ON SCHEMA {} TO {}",
                             quoted_name(table.name.schema), role));
  }
  if (!row.is_true(9))
    draft.obstruct(formatted("the role may not read it. Run: GRANT SELECT ON {} TO {}", name, role));
  if (row.is_true(11))
    draft.obstruct(formatted("its policies hide rows from the role. Run: ALTER ROLE {} BYPASSRLS", role));
  return draft;
}

void add_partition(Draft& draft, const ResultRow& row) {
  draft.table.partitions.push_back({.oid = row.oid(1),
                                    .version = row[2],
                                    .attached_by = static_cast<uint32_t>(row.number(10)),
                                    .has_first_file = row.is_true(9),
                                    .began_empty = row.is_true(7)});
  for (const int number : numbers_in<int>(row[8])) {
    const auto column = std::ranges::find(draft.table.columns, number, &Column::number);
    if (column != draft.table.columns.end()) column->fills_old_rows = true;
  }
  if (row[3] == "p") return;
  draft.has_full_identity |= row[5] == "f";
  if (row[3] != "r" || row[4] != "p")
    draft.obstruct(formatted("the changes of its partition {} are not logged", row[6]));
  if (row[5] != "d" && row[5] != "f") {
    draft.obstruct(formatted(
        "a partition's replica identity is not the key. Run: ALTER TABLE {} REPLICA IDENTITY DEFAULT",
        row[6]));
  }
}

void check_columns(Draft& draft, int server_version) {
  const SourceTable& table = draft.table;
  if (table.columns.empty()) draft.obstruct("it has no columns");
  std::set<std::string> names;
  for (const Column& column : table.columns) {
    if (!names.insert(to_lower(column.name)).second)
      draft.obstruct(formatted("its column '{}' differs from another only in letter case", column.name));
    if (!column.type.can_be_sent)
      draft.obstruct(formatted("the server cannot send the type of its column '{}' in binary", column.name));
    if (equals_ignoring_case(column.name, kSyncOperationColumn) ||
        equals_ignoring_case(column.name, kGapsColumn))
      draft.obstruct(formatted("the name of its column '{}' is reserved", column.name));
  }
  for (const int number : table.key) {
    const Column* column = table.find_column(number);
    if (column == nullptr) {
      draft.obstruct("its key has a generated column, which the server does not publish");
    } else if (column->type.is_array || is_floating_point(column->type.iceberg_type())) {
      draft.obstruct(formatted("its key has the column '{}', and Iceberg's keys have no arrays or floats",
                               column->name));
    }
  }
  if (server_version >= 180'000 && draft.has_full_identity && !table.unpublished_columns.empty()) {
    draft.obstruct(
        "it has a virtual column and REPLICA IDENTITY FULL, so the server would refuse its updates once it "
        "is "
        "published. Give it a primary key and REPLICA IDENTITY DEFAULT");
  }
}

std::string condition_for(std::span<const TableName> chosen) {
  if (chosen.empty()) return std::string(kEveryTable);
  std::vector<std::string> pairs;
  for (const TableName& table : chosen)
    pairs.push_back(formatted("({}, {})", quoted_text(table.schema), quoted_text(table.name)));
  return formatted("(n.nspname, c.relname) IN (VALUES {})", join(pairs, ", "));
}

}  // namespace

std::vector<SourceTable> read_source_tables(Connection& connection, std::span<const TableName> chosen) {
  std::map<Oid, Draft> drafts;
  std::set<Oid> all;
  std::set<Oid> partitioned;
  for (const ResultRow& row : connection.run(formatted(kTablesQuery, condition_for(chosen)))) {
    if (row[9].empty()) continue;  // It has been dropped since the snapshot.
    const SourceTable& table = (drafts[row.oid(0)] = draft_of(row)).table;
    all.insert(table.oid);
    if (table.is_partitioned) partitioned.insert(table.oid);
  }

  std::set<Oid> type_oids;
  for (const ResultRow& row : connection.run(formatted(kColumnsQuery, oid_array(all)))) {
    SourceTable& table = drafts.at(row.oid(0)).table;
    if (const std::string& generated = row[7];
        !generated.empty() && (generated != "s" || connection.server_version() < 180'000)) {
      table.unpublished_columns.push_back(row[2]);
      continue;
    }
    type_oids.insert(row.oid(3));
    table.columns.push_back({.number = static_cast<int>(row.number(1)),
                             .name = row[2],
                             .type_oid = row.oid(3),
                             .version = static_cast<uint32_t>(row.number(4)),
                             .modifier = static_cast<int32_t>(row.number(5)),
                             .fills_old_rows = row.is_true(6)});
  }
  if (!partitioned.empty()) {
    for (const ResultRow& row : connection.run(formatted(kPartitionsQuery, oid_array(partitioned))))
      add_partition(drafts.at(row.oid(0)), row);
  }

  const KnownTypes types = read_types(connection, std::move(type_oids));
  std::vector<SourceTable> tables;
  for (auto& [oid, draft] : drafts) {
    for (Column& column : draft.table.columns) {
      column.type = column_type(types, column.type_oid, column.modifier);
      column.type_marks = type_marks(types, column.type_oid);
    }
    check_columns(draft, connection.server_version());
    tables.push_back(std::move(draft.table));
  }
  std::ranges::sort(tables, {}, &SourceTable::name);
  return tables;
}

void begin_reading_after(Connection& connection, std::span<const uint32_t> xids) {
  for (Backoff backoff({.min_wait_ms = 1, .max_wait_ms = 100, .total_timeout_ms = 30'000});;) {
    // Such as `10:20:12,15`: the oldest that runs, the first that had not ended, and those that run.
    const std::vector<std::string> snapshot =
        split(connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT pg_current_snapshot()")
                  .at(0)[0],
              ':');
    const auto first_unseen = static_cast<uint32_t>(std::stoull(snapshot.at(1)));
    const std::vector<uint32_t> running = numbers_in<uint32_t>(snapshot.at(2));
    const auto is_seen = [&](uint32_t xid) {
      return static_cast<int32_t>(xid - first_unseen) < 0 && !std::ranges::binary_search(running, xid);
    };
    if (std::ranges::all_of(xids, is_seen)) return;
    connection.run("COMMIT");
    if (!backoff.wait())
      throw SourceUnavailableError("PostgreSQL has logged a commit that its sessions do not see");
  }
}

}  // namespace bergy::syncing::postgres
