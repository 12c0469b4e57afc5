#include "sync/postgres/protocol/connection.h"

#include <libpq-fe.h>

#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "bergy/engine/sync_source.h"

namespace bergy::syncing::postgres {
namespace {

// With `row_security` off, a policy that would hide rows is an error. The keepalives end the session of a
// machine that has vanished, which would otherwise keep the sync's lock for hours.
constexpr const char* kSessionSettings =
    "SET search_path = ''; SET standard_conforming_strings = on; SET row_security = off; "
    "SET DateStyle = ISO; SET IntervalStyle = iso_8601; SET TimeZone = UTC; SET extra_float_digits = 3; "
    "SET bytea_output = hex; SET lc_monetary = 'C'; SET statement_timeout = 0; SET lock_timeout = 0; "
    "SET idle_in_transaction_session_timeout = 0; SET idle_session_timeout = 0; SET jit = off; "
    "SET synchronous_commit = local; SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; "
    "SET tcp_keepalives_count = 3";

std::string enclosed(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char c : text) result.append(c == quote ? 2 : 1, c);
  return result + quote;
}

std::string first_line(const char* message) {
  const std::string_view text = trim(message);
  return std::string(text.substr(0, text.find('\n')));
}

/// libpq's complaints quote what it could not read, which may be a part of the password.
void check_url(const std::string& url) {
  const std::string_view rest = std::string_view(url).substr(url.find("://") + 3);
  const std::string_view address = rest.substr(0, rest.find('?', rest.find('/')));
  const size_t last_at = address.rfind('@');
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  const bool is_valid =
      options != nullptr && (last_at == address.npos || address.find_first_of("@/") == last_at);
  PQconninfoFree(options);
  if (is_valid) return;
  throw InvalidInputError(
      "the source is not a valid URL. It is written postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 "
      "for @, %2F for / and %25 for % inside those parts");
}

std::unique_ptr<PGconn, void (*)(PGconn*)> open_connection(const std::string& url, Connection::Use use) {
  // What comes before the URL is a default, and what comes after overrules it.
  const std::vector<std::pair<const char*, const char*>> settings{
      {"connect_timeout", "15"},
      {"keepalives_idle", "30"},
      {"keepalives_interval", "10"},
      {"keepalives_count", "3"},
      {"tcp_user_timeout", "120000"},
      {"fallback_application_name", "bergy sync"},
      {"dbname", url.c_str()},
      {"client_encoding", "UTF8"},
      {"replication", use == Connection::Use::kReplication ? "database" : "false"},
      {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

[[noreturn]] void fail_to_connect(PGconn* connection) {
  const std::string message = "cannot connect to PostgreSQL: " + first_line(PQerrorMessage(connection));
  const auto says = [&](std::string_view words) { return message.find(words) != std::string::npos; };
  // libpq gives no code here. A server that answers FATAL has judged us, unless it is busy.
  const bool is_busy = says("the database system is") || says("too many") || says("connection slots") ||
                       says("max_wal_senders") || says("terminating connection");
  if ((says("FATAL:") && !is_busy) || says("invalid ") || PQconnectionNeedsPassword(connection) != 0)
    throw ServerError(message, "");
  throw SourceUnavailableError(message);
}

[[noreturn]] void fail_with(const PGresult* result) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string(text != nullptr ? text : "");
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  // Only the server's errors have a code.
  if (state.empty())
    throw SourceUnavailableError("lost the connection to PostgreSQL: " +
                                 first_line(PQresultErrorMessage(result)));
  const std::string message = "PostgreSQL says: " + field(PG_DIAG_MESSAGE_PRIMARY);
  // The connection, a deadlock, a lack of resources, an operator's doing, and a slot that is in use.
  const bool may_pass = state.starts_with("08") || state.starts_with("40") ||
                        (state.starts_with("53") && state != "53400") || state.starts_with("57") ||
                        state == "55006" || field(PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR";
  if (may_pass) throw SourceUnavailableError(message);
  throw ServerError(message, state);
}

}  // namespace

std::string quoted_name(std::string_view name) { return enclosed(name, '"'); }
std::string quoted_text(std::string_view text) { return enclosed(text, '\''); }

int64_t ResultRow::number(size_t column) const { return parse_integer(values_.at(column)).value_or(0); }

Connection::Connection(const std::string& url, Use use)
    : connection_(nullptr, PQfinish), copied_(nullptr, PQfreemem) {
  check_url(url);
  const auto opened = std::make_shared<decltype(connection_)>(nullptr, PQfinish);
  run_abandonable([opened, url, use] { *opened = open_connection(url, use); });
  connection_ = std::move(*opened);
  if (PQstatus(connection_.get()) != CONNECTION_OK) fail_to_connect(connection_.get());
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  if (server_version() < 140'000) {
    throw UnsupportedError(
        formatted("a sync needs PostgreSQL 14 or later, and the server has {}", server_version() / 10'000));
  }
  run(kSessionSettings + std::string(server_version() >= 170'000 ? "; SET transaction_timeout = 0" : ""));
}

int Connection::server_version() const { return PQserverVersion(connection_.get()); }

std::vector<ResultRow> Connection::run(const std::string& statements) {
  if (PQsendQuery(connection_.get(), statements.c_str()) == 0) fail_as_lost();
  const Result result = last_result();
  std::vector<ResultRow> rows;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    std::vector<std::string> values(PQnfields(result.get()));
    for (int column = 0; column < std::ssize(values); ++column)
      values[column] = PQgetvalue(result.get(), row, column);
    rows.emplace_back(std::move(values));
  }
  return rows;
}

std::vector<std::string> Connection::print(std::span<const BinaryValue> values) {
  // A result may have 1,664 columns.
  constexpr size_t kValuesAtOnce = 1000;
  std::vector<std::string> texts;
  for (size_t first = 0; first < values.size(); first += kValuesAtOnce) {
    std::string query = "SELECT ";
    std::vector<Oid> types;
    std::vector<const char*> starts;
    std::vector<int> sizes;
    for (const BinaryValue& value : values.subspan(first, std::min(kValuesAtOnce, values.size() - first))) {
      types.push_back(value.type);
      starts.push_back(value.bytes.empty() ? "" : value.bytes.data());
      sizes.push_back(static_cast<int>(value.bytes.size()));
      query += (types.size() == 1 ? "$" : ",$") + std::to_string(types.size());
    }
    const int count = static_cast<int>(types.size());
    const std::vector<int> binary(count, 1);
    if (PQsendQueryParams(connection_.get(), query.c_str(), count, types.data(), starts.data(), sizes.data(),
                          binary.data(), 0) == 0)
      fail_as_lost();
    const Result result = last_result();
    for (int column = 0; column < count; ++column) texts.emplace_back(PQgetvalue(result.get(), 0, column));
  }
  return texts;
}

void Connection::check_alive() {
  // The server's last words come before the end.
  receive();
  receive();
}

void Connection::begin_copy(const std::string& statements) {
  if (PQsendQuery(connection_.get(), statements.c_str()) == 0) fail_as_lost();
  last_result();
}

std::optional<std::string_view> Connection::take_copied() {
  if (!is_copying_) return std::nullopt;
  char* bytes = nullptr;
  int size = PQgetCopyData(connection_.get(), &bytes, 1);
  if (size == 0) {
    receive();
    size = PQgetCopyData(connection_.get(), &bytes, 1);
  }
  copied_.reset(bytes);
  if (size > 0) return std::string_view(bytes, size);
  if (size == -1) {
    is_copying_ = false;
    last_result();
  } else if (size < 0) {
    fail_as_lost();
  }
  return std::nullopt;
}

void Connection::await_input(std::chrono::milliseconds limit) {
  throw_if_cancelled();
  if (PQsocket(connection_.get()) < 0) fail_as_lost();
  await_readable(PQsocket(connection_.get()), limit);
}

void Connection::send_copied(std::string_view message) {
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) != 1 ||
      PQflush(connection_.get()) != 0)
    fail_as_lost();
}

void Connection::send_end_of_copy() {
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) fail_as_lost();
}

Connection::Result Connection::next_result() {
  while (PQisBusy(connection_.get()) != 0) {
    await_input(std::chrono::seconds(1));
    receive();
  }
  return {PQgetResult(connection_.get()), PQclear};
}

Connection::Result Connection::last_result() {
  Result last(nullptr, PQclear);
  while (Result result = next_result()) {
    const ExecStatusType status = PQresultStatus(result.get());
    is_copying_ = status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
    if (is_copying_ || status == PGRES_COPY_IN) return result;
    if (!last || PQresultStatus(last.get()) != PGRES_FATAL_ERROR) last = std::move(result);
  }
  if (!last) fail_as_lost();
  if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR) fail_with(last.get());
  return last;
}

void Connection::receive() {
  if (PQconsumeInput(connection_.get()) == 0) fail_as_lost();
}

void Connection::fail_as_lost() const {
  throw SourceUnavailableError("lost the connection to PostgreSQL: " +
                               first_line(PQerrorMessage(connection_.get())));
}

}  // namespace bergy::syncing::postgres
