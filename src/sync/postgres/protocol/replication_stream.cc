#include "sync/postgres/protocol/replication_stream.h"

#include "base/runtime/backoff.h"
#include "base/runtime/cancellation.h"
#include "base/time/clock.h"
#include "bergy/engine/sync_source.h"

namespace bergy::syncing::postgres {

ReplicationStream::ReplicationStream(const std::string& url, const std::string& name, Lsn from,
                                     const std::atomic<Lsn>& confirmed)
    : connection_(url, Connection::Use::kReplication), confirmed_(confirmed) {
  const std::string start = formatted(
      "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}, binary 'true', "
      "messages 'true')",
      quoted_name(name), lsn_text(from), quoted_text(quoted_name(name)));
  // The server may not have noticed yet that the slot's last reader is gone.
  for (Backoff backoff({.min_wait_ms = 10, .max_wait_ms = 200, .total_timeout_ms = 3000});;) {
    try {
      connection_.begin_copy(start);
      return;
    } catch (const SourceUnavailableError&) {
      connection_.check_alive();
      if (!backoff.wait()) throw;
    }
  }
}

std::optional<ReplicationStream::Event> ReplicationStream::next() {
  constexpr uint32_t kMessagesBetweenChecks = 1024;
  if (++messages_ % kMessagesBetweenChecks == 0) report_if_due();
  std::optional<std::string_view> bytes = connection_.take_copied();
  if (!bytes && connection_.is_copying()) {
    report_if_due();
    // The server sends each message alone. Waking for each would cost both sides more than decoding it.
    cancellable_sleep(std::chrono::milliseconds(10));
    connection_.await_input(kCancelCheckInterval);
    bytes = connection_.take_copied();
  }
  if (!connection_.is_copying()) throw SourceUnavailableError("PostgreSQL has ended the replication");
  if (!bytes) return std::nullopt;

  WireReader reader(*bytes);
  if (reader.number<char>() == 'w') {
    reader.bytes(3 * sizeof(int64_t));  // Two positions, and the server's time.
    return Event{.message = reader.rest()};
  }
  Event keepalive{.sent_until = reader.number<Lsn>()};
  reader.bytes(sizeof(int64_t));
  keepalive.is_urgent = reader.number<char>() != 0;
  received_ = std::max(received_, keepalive.sent_until);
  if (keepalive.is_urgent) report();
  return keepalive;
}

void ReplicationStream::report_if_due() {
  throw_if_cancelled();
  if (confirmed_ != reported_ || std::chrono::steady_clock::now() > reported_at_ + std::chrono::seconds(1))
    report();
}

void ReplicationStream::report() {
  reported_ = confirmed_;
  reported_at_ = std::chrono::steady_clock::now();
  // Written, flushed and applied. Only the second moves the slot.
  std::string status = "r";
  for (const Lsn lsn : {std::max(received_, reported_), reported_, reported_}) append_number(status, lsn);
  append_number(status, (now_ms() * 1000) - kEpochMicros);
  status += '\0';
  connection_.send_copied(status);
}

void ReplicationStream::close() {
  report();
  connection_.send_end_of_copy();
  // Closing a socket that has unread input could lose the report.
  while (connection_.is_copying() &&
         std::chrono::steady_clock::now() < reported_at_ + std::chrono::seconds(1)) {
    if (!connection_.take_copied() && connection_.is_copying()) connection_.await_input(kCancelCheckInterval);
  }
}

}  // namespace bergy::syncing::postgres
