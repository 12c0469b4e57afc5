#include "sync/postgres/slot.h"

#include "base/bytes/fingerprint.h"
#include "base/cursor.h"
#include "base/runtime/backoff.h"
#include "sync/postgres/origin.h"

namespace bergy::syncing::postgres {
namespace {

// `to_jsonb` also works before version 15, which has no filters and no lists of columns.
constexpr std::string_view kMembersQuery = R"(
SELECT p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND p.pubviaroot AND NOT p.puballtables
    AND coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's'
    AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL,
  r.prrelid, concat_ws('/', p.oid, p.xmin, r.oid),
  (SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
   WHERE c.oid = r.prrelid)
FROM pg_publication p LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid WHERE p.pubname = {})";

/// A slot's name is unique in the server, and has at most 63 small letters, digits and underscores.
std::string slot_name(const std::string& database, const Settings& settings) {
  constexpr size_t kMostReadable = 44;
  const std::vector<std::string> parts{database, settings.target.to_string(), settings.sync_name};
  std::string readable = to_lower(join(parts, "_")).substr(0, kMostReadable);
  std::ranges::replace_if(readable, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return formatted("bergy_{}_{:08x}", readable, static_cast<uint32_t>(fingerprint(join(parts, "\n")).low));
}

std::string listed(std::span<const SourceTable* const> tables) {
  std::vector<std::string> names;
  for (const SourceTable* table : tables) names.push_back(table->own_rows_sql());
  return join(names, ", ");
}

}  // namespace

Slot::Slot(const Settings& settings, Connection& connection)
    : settings_(settings),
      connection_(connection),
      name_(slot_name(connection.run("SELECT current_database()").at(0)[0], settings)) {
  const uint64_t lock = fingerprint(name_).low >> 1;
  // The server may not have noticed yet that the last process is gone.
  for (Backoff backoff({.min_wait_ms = 10, .max_wait_ms = 200, .total_timeout_ms = 2000});;) {
    if (connection.run(formatted("SELECT pg_try_advisory_lock({})", lock)).at(0).is_true(0)) return;
    if (!backoff.wait()) break;
  }
  const ResultRow holder =
      connection
          .run(formatted(
              "SELECT max(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = {} AND objid = {}",
              lock >> 32, lock & UINT32_MAX))
          .at(0);
  throw SlotInUseError(
      formatted("another process is syncing through the slot {}. Stop it; or if it hangs, run: SELECT "
                "pg_terminate_backend({})",
                name_, holder[0]));
}

void Slot::check_server() {
  const ResultRow server =
      connection_
          .run(
              "SELECT current_setting('wal_level'), pg_is_in_recovery(), rolsuper OR rolreplication, "
              "quote_ident(rolname) FROM pg_roles WHERE rolname = session_user")
          .at(0);
  if (server.is_true(1)) throw UnsupportedError("the server is a standby. Sync from the primary");
  if (server[0] != "logical") {
    throw InvalidInputError(formatted(
        "the server's wal_level is {}. Run this, and restart it: ALTER SYSTEM SET wal_level = logical",
        server[0]));
  }
  try {
    database_mark_ = read_database_mark(settings_, connection_);
  } catch (const IoError& error) {
    // Hosted services give the right in their own ways, so only a refusal shows that it is missing.
    if (server.is_true(2)) throw;
    throw InvalidInputError(
        formatted("{}. As a superuser, run: ALTER ROLE {} REPLICATION", error.what(), server[3]));
  }
}

std::optional<Slot::State> Slot::state() const {
  const std::vector<ResultRow> rows =
      connection_.run(formatted("SELECT wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT "
                                "NULL OR plugin <> 'pgoutput', "
                                "coalesce(confirmed_flush_lsn, '0/0'), confirmed_flush_lsn IS NULL FROM "
                                "pg_replication_slots s WHERE slot_name = {}",
                                quoted_text(name_)));
  if (rows.empty()) return std::nullopt;
  if (rows[0].is_true(2)) throw SourceUnavailableError(formatted("the slot {} is still being made", name_));
  return State{.is_lost = rows[0].is_true(0), .confirmed = parse_lsn(rows[0][1])};
}

void Slot::create() {
  create_slot_with(connection_, formatted("SELECT pg_create_logical_replication_slot({}, 'pgoutput')",
                                          quoted_text(name_)));
}

bool Slot::drop() {
  const std::string statement =
      formatted("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {}",
                quoted_text(name_));
  for (Backoff backoff({.min_wait_ms = 10, .max_wait_ms = 200, .total_timeout_ms = 2000});;) {
    try {
      return !connection_.run(statement).empty();
    } catch (const SourceUnavailableError&) {
      if (!backoff.wait()) throw;
    }
  }
}

bool Slot::drop_publication() {
  if (connection_.run("SELECT FROM pg_publication WHERE pubname = " + quoted_text(name_)).empty())
    return false;
  if (alter_publication("DROP PUBLICATION " + name_)) return true;
  throw InvalidInputError(
      formatted("the role does not own the publication. As its owner, run: DROP PUBLICATION {}", name_));
}

std::optional<std::map<Oid, Slot::Member>> Slot::members(Connection& reader) const {
  const std::vector<ResultRow> rows = reader.run(formatted(kMembersQuery, quoted_text(name_)));
  if (rows.empty()) return std::nullopt;
  std::map<Oid, Member> members;
  for (const ResultRow& row : rows) {
    if (!row.is_true(0)) {
      throw InvalidInputError(
          formatted("the publication must name whole tables, and have the options {}. To have the sync make "
                    "it again, run: "
                    "DROP PUBLICATION {}",
                    publication_options(), name_));
    }
    if (row.oid(1) != 0) members[row.oid(1)] = {database_mark_ + row[2], row[3]};
  }
  return members;
}

std::string Slot::publication_options() const {
  return connection_.server_version() >= 180'000
             ? "(publish_via_partition_root, publish_generated_columns = stored)"
             : "(publish_via_partition_root)";
}

void Slot::create_publication(std::span<const SourceTable* const> tables) {
  // A slot reads the publication as it was at each change, and fails where there was none.
  drop();
  if (alter_publication(formatted("CREATE PUBLICATION {} WITH {}", name_, publication_options()))) return;
  throw InvalidInputError(
      formatted("the role may not create a publication. As a superuser, run: CREATE PUBLICATION {} FOR TABLE "
                "{} WITH {}",
                name_, listed(tables), publication_options()));
}

void Slot::publish(std::span<const SourceTable* const> tables) {
  // One at a time, so that we never wait for a table's lock while we hold another's.
  for (; !tables.empty(); tables = tables.subspan(1)) {
    if (alter_publication(formatted("ALTER PUBLICATION {} ADD TABLE {}", name_, tables[0]->own_rows_sql())))
      continue;
    throw InvalidInputError(
        formatted("the role does not own both {} and the publication. As a superuser, run: ALTER PUBLICATION "
                  "{} ADD TABLE {}",
                  tables[0]->name.to_string(), name_, listed(tables)));
  }
}

void Slot::unpublish(const Member& member) {
  const std::string statement = formatted("ALTER PUBLICATION {} DROP TABLE ONLY {}", name_, member.table_sql);
  if (alter_publication(statement)) return;
  throw InvalidInputError(formatted("{} is published but not synced. As the publication's owner, run: {}",
                                    member.table_sql, statement));
}

bool Slot::alter_publication(const std::string& statements) {
  try {
    connection_.run(statements);
    return true;
  } catch (const ServerError& error) {
    // The table has been dropped or renamed since we looked.
    if (error.is_about_a_name()) throw SourceUnavailableError(error.what());
    if (!error.lacks_right()) throw;
    return false;
  }
}

ResultRow create_slot_with(Connection& connection, const std::string& statement) {
  try {
    return connection.run(statement).at(0);
  } catch (const ServerError& error) {
    if (!error.lacks_free_slot()) throw;
    throw InvalidInputError(
        formatted("{}. A sync needs one, and a second while it copies. Drop one that is unused; or run this, "
                  "and restart the "
                  "server: ALTER SYSTEM SET max_replication_slots = {}",
                  error.what(), connection.run("SHOW max_replication_slots").at(0).number(0) + 2));
  }
}

}  // namespace bergy::syncing::postgres
