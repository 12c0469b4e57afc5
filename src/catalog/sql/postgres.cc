#include "catalog/sql/postgres.h"

#include <libpq-fe.h>

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "cloud/http.h"

namespace bergy::catalog {
namespace {

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// libpq refuses parameters that it does not know, so JDBC's are translated.
std::string libpq_uri(const std::string& uri) {
  const size_t start = uri.find("://");
  if (start == std::string::npos)
    throw InvalidInputError("a PostgreSQL catalog is written postgresql://HOST/DATABASE");
  const size_t query = uri.find('?');
  std::string result = "postgresql" + uri.substr(start, query - start);
  if (query == std::string::npos) return result;
  char separator = '?';
  for (std::string& pair : split(std::string_view(uri).substr(query + 1), '&')) {
    if (pair.starts_with("currentSchema="))
      pair = "options=-csearch_path%3D" + pair.substr(pair.find('=') + 1);
    if (pair == "ssl=true") pair = "sslmode=verify-full";
    result += std::exchange(separator, '&') + pair;
  }
  return result;
}

std::string with_numbered_parameters(const std::string& sql) {
  std::string numbered;
  for (int count = 0; const char c : sql)
    numbered += c == '?' ? formatted("${}", ++count) : std::string(1, c);
  return numbered;
}

struct PostgresAddress {
  std::string uri;
  std::string user;
  std::string password;
};

class PostgresConnection {
 public:
  explicit PostgresConnection(const PostgresAddress& address) : server_(cloud::printable_url(address.uri)) {
    // libpq's complaint about a URI quotes it, password and all.
    PQconninfoOption* options = PQconninfoParse(address.uri.c_str(), nullptr);
    if (options == nullptr)
      throw InvalidInputError(formatted("the URI of the catalog {} is not valid", server_));
    PQconninfoFree(options);

    const std::string timeout = std::to_string(kConnectTimeout.count());
    const std::array<const char*, 7> keys{"connect_timeout",
                                          "fallback_application_name",
                                          "client_encoding",
                                          "dbname",
                                          "user",
                                          "password",
                                          nullptr};
    const std::array<const char*, 7> values{
        timeout.c_str(),          "bergy", "UTF8", address.uri.c_str(), address.user.c_str(),
        address.password.c_str(), nullptr};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (!is_healthy()) {
      const std::string message = failure();
      // A server that answers FATAL has judged us, and would again.
      const bool is_refusal =
          message.find("FATAL:") != std::string::npos || PQconnectionNeedsPassword(connection_.get()) != 0;
      const bool is_busy = message.find("the database system is") != std::string::npos ||
                           message.find("too many") != std::string::npos;
      if (is_refusal && !is_busy) throw IoError(message);
      throw TransientError(message);
    }
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  }

  bool is_healthy() const { return !is_stuck_ && PQstatus(connection_.get()) == CONNECTION_OK; }
  bool is_idle() const { return is_healthy() && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE; }

  /// Throws TransientError if the connection is lost.
  PgResult run(const std::string& sql, const Database::Row& parameters = {}) {
    std::vector<const char*> values;
    for (const std::optional<std::string>& value : parameters) {
      if (value && value->find('\0') != std::string::npos)
        throw InvalidInputError("PostgreSQL cannot store a NUL character");
      values.push_back(value ? value->c_str() : nullptr);
    }
    if (PQsendQueryParams(connection_.get(), with_numbered_parameters(sql).c_str(),
                          static_cast<int>(values.size()), nullptr, values.data(), nullptr, nullptr,
                          0) == 0) {
      throw TransientError(failure());
    }
    PgResult result = next_result();
    while (next_result()) {
    }
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
    const char* field = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const std::string_view state = field != nullptr ? field : "";
    // Class 40 is a deadlock or a serialisation failure, and class 22 a value that does not fit.
    if (!is_healthy() || state.starts_with("40")) throw TransientError(failure());
    if (state == "23505") throw AlreadyExistsError("another writer has just taken that name");
    if (state.starts_with("22")) throw InvalidInputError(failure());
    throw IoError(failure());
  }

 private:
  std::string failure() const {
    const std::string_view message = trim(PQerrorMessage(connection_.get()));
    return formatted("cannot use the catalog {}: {}", server_, message.substr(0, message.find('\n')));
  }

  /// libpq alone would wait for a silent server for ever.
  PgResult next_result() {
    while (PQisBusy(connection_.get()) != 0) {
      is_stuck_ = true;  // Stays so if anything here throws, a cancellation too.
      if (!await_readable(PQsocket(connection_.get()), kStallTimeout))
        throw TransientError(formatted("no reply from the catalog {}", server_));
      if (PQconsumeInput(connection_.get()) == 0) throw TransientError(failure());
      is_stuck_ = false;
    }
    return {PQgetResult(connection_.get()), PQclear};
  }

  std::string server_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  bool is_stuck_ = false;
};

class Postgres final : public Database {
 public:
  explicit Postgres(PostgresAddress address) : address_(std::move(address)) {}

  std::vector<std::string> columns_of(const std::string& table) override {
    return first_column("SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0",
                        {table});
  }

  std::vector<Row> query(const std::string& sql, const Row& parameters) override {
    PgResult result(nullptr, PQclear);
    if (PostgresConnection* own = transaction_of_this_thread()) {
      result = own->run(sql, parameters);
    } else {
      with_retries([&] { result = Lease(*this).connection().run(sql, parameters); });
    }
    std::vector<Row> rows(PQntuples(result.get()), Row(PQnfields(result.get())));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < std::ssize(rows[row]); ++column) {
        if (PQgetisnull(result.get(), row, column) == 0)
          rows[row][column] = PQgetvalue(result.get(), row, column);
      }
    }
    return rows;
  }

  int64_t execute(const std::string& sql, const Row& parameters) override {
    return parse_integer(PQcmdTuples(transaction_of_this_thread()->run(sql, parameters).get())).value_or(0);
  }

  void transact(const std::function<void()>& work, Exclusion exclusion) override {
    with_retries([&] {
      Lease lease(*this);
      PostgresConnection& connection = lease.connection();
      connection.run("BEGIN ISOLATION LEVEL READ COMMITTED");
      try {
        // The number is "bergy" in ASCII.
        if (exclusion == Exclusion::kAllWriters) connection.run("SELECT pg_advisory_xact_lock(422608791417)");
        work();
        throw_if_cancelled();
      } catch (...) {
        if (connection.is_healthy()) connection.run("ROLLBACK");
        throw;
      }
      try {
        const FinishScope finish;
        connection.run("COMMIT");
      } catch (const IoError& error) {
        throw CommitUnknownError(error.what());
      } catch (const CancelledError&) {
        throw CommitUnknownError("the work was cancelled before the database answered COMMIT");
      }
    });
  }

 private:
  static constexpr size_t kMostConnections = 16;

  /// This thread's connection, from the pool or new.
  class Lease {
   public:
    explicit Lease(Postgres& pool) : pool_(pool) {
      std::unique_lock lock(pool_.mutex_);
      const auto has_room = [&] { return pool_.leases_.size() < kMostConnections; };
      while (!pool_.released_.wait_for(lock, kCancelCheckInterval, has_room)) throw_if_cancelled();
      pool_.leases_[std::this_thread::get_id()] = this;
      if (pool_.idle_.empty()) return;
      connection_ = std::move(pool_.idle_.back());
      pool_.idle_.pop_back();
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::scoped_lock lock(pool_.mutex_);
      pool_.leases_.erase(std::this_thread::get_id());
      if (connection_ && connection_->is_idle()) {
        pool_.idle_.push_back(std::move(connection_));
      } else {
        pool_.idle_.clear();  // A server that restarted has closed them all.
      }
      pool_.released_.notify_one();
    }

    PostgresConnection& connection() {
      if (!connection_) {
        connection_ = ask_abandonable(
            [address = pool_.address_] { return std::make_unique<PostgresConnection>(address); });
      }
      return *connection_;
    }

   private:
    Postgres& pool_;
    std::unique_ptr<PostgresConnection> connection_;
  };

  PostgresConnection* transaction_of_this_thread() {
    const std::scoped_lock lock(mutex_);
    const auto lease = leases_.find(std::this_thread::get_id());
    return lease == leases_.end() ? nullptr : &lease->second->connection();
  }

  PostgresAddress address_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<std::unique_ptr<PostgresConnection>> idle_;
  std::map<std::thread::id, Lease*> leases_;
};

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& uri, const Properties& properties) {
  return std::make_unique<Postgres>(PostgresAddress{libpq_uri(uri),
                                                    string_property(properties, "jdbc.user", ""),
                                                    string_property(properties, "jdbc.password", "")});
}

}  // namespace bergy::catalog
