#include "catalog/sql/sqlite.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <mutex>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/backoff.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"

namespace bergy::catalog {
namespace {

/// Polls evenly for about a minute. SQLite's own handler backs off, which starves those who waited longest.
int wait_while_busy(void* /*context*/, int calls) {
  try {
    return Backoff({.retries = 30'000, .min_wait_ms = 2, .max_wait_ms = 2}, calls).wait() ? 1 : 0;
  } catch (const CancelledError&) {
    return 0;  // No exception may cross SQLite.
  }
}

/// Takes all rights from the group and from others, and returns whether they had any. SQLite gives the side
/// files that it makes later the database's mode.
bool restrict_to_owner(sqlite3* connection) {
  bool was_open = false;
  for (const char* suffix : {"", "-journal", "-wal", "-shm"}) {
    const std::string path = std::string(sqlite3_db_filename(connection, "main")) + suffix;
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) continue;
    if (::chmod(path.c_str(), status.st_mode & S_IRWXU) != 0 && errno != ENOENT) {
      throw IoError(formatted(
          "cannot keep the server's secrets in {0} from other users: {1}; have its owner run `chmod 600 {0}`",
          path, std::strerror(errno)));
    }
    was_open = true;
  }
  return was_open;
}

bool has_row(sqlite3* connection, const char* query) {
  const auto stop = [](void*, int, char**, char**) { return 1; };
  return sqlite3_exec(connection, query, stop, nullptr, nullptr) == SQLITE_ABORT;
}

/// For a database that an earlier version made, or that was restored from a backup.
void protect_stored_secrets(sqlite3* connection) {
  if (!has_row(connection, "SELECT 1 FROM bergy_keys UNION ALL SELECT 1 FROM bergy_clients")) return;
  try {
    if (!restrict_to_owner(connection)) return;
    warn(formatted("{} holds the server's secrets, so from now on only its owner can read it",
                   sqlite3_db_filename(connection, "main")));
  } catch (const IoError& error) {
    warn(error.what());
  }
}

/// Fewer do not gain enough to be worth a second file beside the database.
constexpr int64_t kCommitsOfABusyWriter = 10;

class Sqlite final : public Database {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)) {}
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;

  ~Sqlite() override {
    if (transactions_ < kCommitsOfABusyWriter || !connection_) return;
    sqlite3_busy_handler(connection_.get(), nullptr, nullptr);
    try {
      change_journal_mode("persist", "delete");  // Removes the journal.
    } catch (
        ...) {  // NOLINT(bugprone-empty-catch): another writer is using it, and an empty one does no harm.
    }
  }

  std::vector<std::string> columns_of(const std::string& table) override {
    if (path_ != kInMemory && !local_file_io()->exists(path_)) return {};
    return first_column("SELECT name FROM pragma_table_info(?)", {table});
  }

  std::vector<Row> query(const std::string& sql, const Row& parameters) override {
    const auto lock = take_turn();
    const Statement statement = prepare(sql, parameters);
    std::vector<Row> rows;
    for (int code = sqlite3_step(statement.get()); code != SQLITE_DONE;
         code = sqlite3_step(statement.get())) {
      if (code != SQLITE_ROW) fail();
      rows.push_back(read_row(statement.get()));
    }
    return rows;
  }

  int64_t execute(const std::string& sql, const Row& parameters) override {
    const auto lock = take_turn();
    query(sql, parameters);
    return sqlite3_changes(connection_.get());
  }

  void transact(const std::function<void()>& work, Exclusion /*exclusion*/) override {
    const auto lock = take_turn();
    if (!connection_ && path_ != kInMemory) local_file_io()->create_directory(std::string(parent_of(path_)));
    // Making and removing the journal is over half the cost of a commit. Keeping it is as durable.
    if (++transactions_ == kCommitsOfABusyWriter) change_journal_mode("delete", "persist");
    query("BEGIN IMMEDIATE", {});
    try {
      work();
      throw_if_cancelled();
      commit();
    } catch (...) {
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

  void keep_private() override {
    const auto lock = take_turn();
    restrict_to_owner(connection_.get());
  }

 private:
  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  std::string failure(sqlite3* connection) const {
    return formatted("cannot use the catalog {}: {}", path_, sqlite3_errmsg(connection));
  }
  [[noreturn]] void fail(sqlite3* connection) const {
    if (sqlite3_errcode(connection) == SQLITE_BUSY) throw_if_cancelled();
    throw IoError(failure(connection));
  }
  [[noreturn]] void fail() const { fail(connection_.get()); }

  /// The thread that has the connection may itself be waiting for another process.
  std::unique_lock<std::recursive_timed_mutex> take_turn() {
    while (!mutex_.try_lock_for(kCancelCheckInterval)) throw_if_cancelled();
    return {mutex_, std::adopt_lock};
  }

  void connect() {
    sqlite3* opened = nullptr;
    const int code =
        sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    Connection connection(opened, sqlite3_close);
    if (code != SQLITE_OK) throw IoError(failure(opened));
    sqlite3_busy_handler(opened, wait_while_busy, nullptr);
    // The default does not sync the journal's removal, and so may lose the last commit in a power cut.
    if (sqlite3_exec(opened, "PRAGMA synchronous = EXTRA", nullptr, nullptr, nullptr) != SQLITE_OK)
      fail(opened);
    protect_stored_secrets(opened);
    connection_ = std::move(connection);
  }

  /// These two modes are the connection's own. WAL is the file's, so we neither set it nor leave it.
  void change_journal_mode(const std::string& from, const std::string& to) {
    Sqlite::query("PRAGMA schema_version", {});  // Only a read tells SQLite that the file is now in WAL mode.
    if (Sqlite::query("PRAGMA journal_mode", {}).at(0).at(0) == from)
      Sqlite::query("PRAGMA journal_mode = " + to, {});
  }

  Statement prepare(const std::string& sql, const Row& parameters) {
    if (!connection_) connect();
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
    Statement statement(prepared, sqlite3_finalize);
    int index = 0;
    for (const std::optional<std::string>& value : parameters) {
      ++index;
      if (!value) continue;
      if (sqlite3_bind_text64(prepared, index, value->data(), value->size(), nullptr, SQLITE_UTF8) !=
          SQLITE_OK)
        fail();
    }
    return statement;
  }

  static Row read_row(sqlite3_stmt* statement) {
    Row row(static_cast<size_t>(sqlite3_column_count(statement)));
    for (int i = 0; i < std::ssize(row); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
      if (text != nullptr) row[i].emplace(text, sqlite3_column_bytes(statement, i));
    }
    return row;
  }

  void commit() const {
    const int code = sqlite3_exec(connection_.get(), "COMMIT", nullptr, nullptr, nullptr);
    if (code == SQLITE_BUSY) fail();
    if (code != SQLITE_OK) throw CommitUnknownError(failure(connection_.get()));
  }

  std::string path_;
  std::recursive_timed_mutex mutex_;
  Connection connection_{nullptr, sqlite3_close};
  int64_t transactions_ = 0;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(std::string path) { return std::make_unique<Sqlite>(std::move(path)); }

bool is_catalog_database(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) || std::filesystem::file_size(path, error) == 0)
    return false;
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection(opened, sqlite3_close);
  if (code != SQLITE_OK) return false;
  if (has_row(opened, "SELECT 1 FROM sqlite_master WHERE name IN ('iceberg_tables', 'bergy_keys')"))
    return true;
  return sqlite3_errcode(opened) != SQLITE_OK && sqlite3_errcode(opened) != SQLITE_NOTADB;
}

}  // namespace bergy::catalog
