// A connection to PostgreSQL whose waits can be cancelled, and whose errors say whether they may pass.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sync/postgres/protocol/wire.h"

struct pg_conn;
struct pg_result;

namespace bergy::syncing::postgres {

/// The server refused a statement or a connection, and would again. What may pass is a
/// SourceUnavailableError.
class ServerError : public IoError {
 public:
  ServerError(const std::string& message, std::string_view state) : IoError(message), state_(state) {}

  bool lacks_right() const { return state_ == "42501"; }
  /// A table, a schema or a member of a publication is missing, or is there already.
  bool is_about_a_name() const {
    return state_ == "42P01" || state_ == "3F000" || state_ == "42704" || state_ == "42710";
  }
  bool lacks_free_slot() const { return state_ == "53400"; }

 private:
  std::string state_;
};

std::string quoted_name(std::string_view name);
std::string quoted_text(std::string_view text);

/// The values of a result's row, as text. NULL is empty.
class ResultRow {
 public:
  explicit ResultRow(std::vector<std::string> values) : values_(std::move(values)) {}

  const std::string& operator[](size_t column) const { return values_.at(column); }
  /// 0 for NULL.
  int64_t number(size_t column) const;
  Oid oid(size_t column) const { return static_cast<Oid>(number(column)); }
  bool is_true(size_t column) const { return values_.at(column) == "t"; }

 private:
  std::vector<std::string> values_;
};

struct BinaryValue {
  Oid type;
  std::string_view bytes;
};

/// One thread at a time. Every session has the same settings, so that values print alike in all of them.
class Connection {
 public:
  enum class Use : uint8_t { kQueries, kReplication };

  explicit Connection(const std::string& url, Use use = Use::kQueries);

  /// Such as 180006.
  int server_version() const;

  /// Gives the rows of the last statement.
  std::vector<ResultRow> run(const std::string& statements);
  /// Has the server turn binary values into their text.
  std::vector<std::string> print(std::span<const BinaryValue> values);
  /// Throws SourceUnavailableError if the server has closed this idle connection. It does not wait.
  void check_alive();

  /// For statements of which the last is a COPY, or starts replication.
  void begin_copy(const std::string& statements);
  /// The next message, valid until the next call. Nothing if none has arrived, or the copy has ended.
  std::optional<std::string_view> take_copied();
  bool is_copying() const { return is_copying_; }
  /// Waits until more has arrived, or the time has passed.
  void await_input(std::chrono::milliseconds limit);
  void send_copied(std::string_view message);
  void send_end_of_copy();

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  Result next_result();
  /// Reads the results up to the end, or to the start of a copy. Throws if one is an error.
  Result last_result();
  void receive();
  [[noreturn]] void fail_as_lost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<char, void (*)(void*)> copied_;
  bool is_copying_ = false;
};

}  // namespace bergy::syncing::postgres
