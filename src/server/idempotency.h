// Makes a request with an Idempotency-Key take effect once, however often it is sent.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "catalog/sql/database.h"
#include "server/http/exchange.h"

namespace bergy::server {

/// The catalog's database, which stores a request's Idempotency-Key in the very transaction that makes its
/// change. So no crash can leave one without the other.
class IdempotentDatabase final : public catalog::Database {
 public:
  static constexpr std::string_view kLifetime = "PT30M";

  /// Creates its table if it is missing.
  explicit IdempotentDatabase(std::shared_ptr<Database> database);

  /// Runs `act` unless the key has been used. Then it gives the stored refusal, or for a success calls
  /// `replay`.
  Response once(const std::string& principal, const Request& request, const std::function<Response()>& act,
                const std::function<Response()>& replay);

  std::vector<std::string> columns_of(const std::string& table) override {
    return database_->columns_of(table);
  }
  std::vector<Row> query(const std::string& sql, const Row& parameters) override {
    return database_->query(sql, parameters);
  }
  int64_t execute(const std::string& sql, const Row& parameters) override {
    return database_->execute(sql, parameters);
  }
  void transact(const std::function<void()>& work, Exclusion exclusion) override;
  void keep_private() override { database_->keep_private(); }

 private:
  struct Key {
    std::string id;
    std::string fingerprint;
  };

  /// The key of this thread's request, until it is stored.
  static std::optional<Key>& pending();
  std::optional<Response> earlier_answer(const Key& key, const std::function<Response()>& replay);
  void store(const Key& key, const Response& response);

  std::shared_ptr<Database> database_;
  std::atomic<int64_t> next_sweep_ms_ = 0;
};

}  // namespace bergy::server
