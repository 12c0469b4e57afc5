#include "server/idempotency.h"

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "server/access/crypto.h"

namespace bergy::server {

IdempotentDatabase::IdempotentDatabase(std::shared_ptr<Database> database) : database_(std::move(database)) {
  if (!database_->columns_of("bergy_requests").empty()) return;
  const auto create = [&] {
    execute(
        "CREATE TABLE IF NOT EXISTS bergy_requests (request_key VARCHAR(255) NOT NULL PRIMARY KEY, "
        "fingerprint VARCHAR(255) NOT NULL, received_ms BIGINT NOT NULL, status INTEGER NOT NULL, refusal "
        "TEXT)",
        {});
  };
  database_->transact(create, Exclusion::kAllWriters);
}

std::optional<IdempotentDatabase::Key>& IdempotentDatabase::pending() {
  thread_local std::optional<Key> key;
  return key;
}

void IdempotentDatabase::transact(const std::function<void()>& work, Exclusion exclusion) {
  const auto work_and_store = [&] {
    work();
    if (pending()) store(*pending(), {});
  };
  database_->transact(work_and_store, exclusion);
  pending().reset();
}

void IdempotentDatabase::store(const Key& key, const Response& response) {
  constexpr int64_t kMinuteMs = 60'000;
  const int64_t now = now_ms();
  if (int64_t due = next_sweep_ms_; now > due && next_sweep_ms_.compare_exchange_strong(due, now + kMinuteMs))
    execute("DELETE FROM bergy_requests WHERE received_ms < ?", {std::to_string(now - (60 * kMinuteMs))});
  execute("INSERT INTO bergy_requests VALUES (?, ?, ?, ?, ?)",
          {key.id, key.fingerprint, std::to_string(now), std::to_string(response.status), response.body});
}

std::optional<Response> IdempotentDatabase::earlier_answer(const Key& key,
                                                           const std::function<Response()>& replay) {
  const std::vector<Row> rows =
      query("SELECT fingerprint, status, refusal FROM bergy_requests WHERE request_key = ?", {key.id});
  if (rows.empty()) return std::nullopt;
  if (rows[0][0] != key.fingerprint) throw bad_request("this Idempotency-Key was used for another request");
  const auto status = static_cast<int>(parse_integer(*rows[0][1]).value_or(200));
  return status == 200 ? replay() : Response{status, rows[0][2].value_or("")};
}

Response IdempotentDatabase::once(const std::string& principal, const Request& request,
                                  const std::function<Response()>& act,
                                  const std::function<Response()>& replay) {
  const std::string given = to_lower(request.header("idempotency-key"));
  if (given.empty()) return act();
  if (given.size() != 36) throw bad_request("an Idempotency-Key must be a UUID");
  const Key key{sha256_text(given + principal),
                sha256_text(formatted("{} {} {}", request.method, request.target, request.body))};
  if (std::optional<Response> answer = earlier_answer(key, replay)) return std::move(*answer);

  pending() = key;
  Response response = act();
  if (!std::exchange(pending(), std::nullopt) || response.status < 400) return response;
  // The same request may have run beside this one, and won.
  if (std::optional<Response> answer = earlier_answer(key, replay)) return std::move(*answer);
  if (response.status < 500 && response.status != 403)
    database_->transact([&] { store(key, response); }, Exclusion::kWritersOfItsRows);
  return response;
}

}  // namespace bergy::server
