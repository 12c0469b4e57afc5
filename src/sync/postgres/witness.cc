#include "sync/postgres/witness.h"

#include "base/random.h"
#include "sync/postgres/protocol/pgoutput.h"

namespace bergy::syncing::postgres {

Token write_token(Connection& connection) {
  const int64_t tag = random_id();
  try {
    const std::string statement =
        formatted("SELECT pg_logical_emit_message(true, '{}', '{}'::text)", kTokenPrefix, tag);
    const Lsn written_at = parse_lsn(connection.run(statement).at(0)[0]);
    return {written_at, {parse_lsn(connection.run("SELECT pg_current_wal_flush_lsn()").at(0)[0]), tag}};
  } catch (const ServerError& error) {
    if (!error.lacks_right()) throw;
    throw InvalidInputError(
        formatted("{}. As a superuser, run: GRANT EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, "
                  "text{}) TO {}",
                  error.what(), connection.server_version() >= 170'000 ? ", boolean" : "",
                  connection.run("SELECT quote_ident(current_user)").at(0)[0]));
  }
}

}  // namespace bergy::syncing::postgres
