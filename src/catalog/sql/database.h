// The interface over SQLite and PostgreSQL: queries and transactions, with all values as text.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bergy::catalog {

/// The little that the SQL catalog needs of a database. Every value is text or NULL, and statements have
/// `?` for their parameters. Safe to share between threads. Failures throw IoError.
class Database {
 public:
  using Row = std::vector<std::optional<std::string>>;

  /// Whom a transaction keeps out. One that only changes rows that it has not read needs the second.
  enum class Exclusion : uint8_t { kAllWriters, kWritersOfItsRows };

  virtual ~Database() = default;

  /// Empty if there is no such table, or no database yet; asking creates nothing.
  virtual std::vector<std::string> columns_of(const std::string& table) = 0;
  virtual std::vector<Row> query(const std::string& sql, const Row& parameters) = 0;
  /// Of each row of a query, with NULL as empty text.
  std::vector<std::string> first_column(const std::string& sql, const Row& parameters) {
    std::vector<std::string> values;
    for (const Row& row : query(sql, parameters)) values.push_back(row[0].value_or(""));
    return values;
  }
  /// Only inside `transact`. Gives the number of rows changed.
  virtual int64_t execute(const std::string& sql, const Row& parameters) = 0;
  /// Rolls back if `work` throws, and may run it again after a lost connection.
  /// Throws CommitUnknownError if it cannot tell whether the transaction committed.
  virtual void transact(const std::function<void()>& work, Exclusion exclusion) = 0;
  /// Call inside `transact`, before storing a secret. A database that is a file becomes its owner's alone.
  virtual void keep_private() {}
};

}  // namespace bergy::catalog
