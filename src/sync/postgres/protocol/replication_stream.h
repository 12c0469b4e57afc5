// Receives a slot's messages, and tells the server how far it may let go of its log.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "sync/postgres/protocol/connection.h"

namespace bergy::syncing::postgres {

class ReplicationStream {
 public:
  struct Event {
    /// Of `pgoutput`, valid until the next event. Empty for a keepalive.
    std::string_view message;
    /// Of a keepalive: every transaction that committed before this has been sent.
    Lsn sent_until = 0;
    bool is_urgent = false;
  };

  /// The slot and its publication have one name. `confirmed` must outlast this, and any thread may raise it.
  ReplicationStream(const std::string& url, const std::string& name, Lsn from,
                    const std::atomic<Lsn>& confirmed);

  /// Nothing if the server has been silent for a moment.
  std::optional<Event> next();
  /// Keeps the server from giving up on us, and passes on what has been confirmed.
  void report();
  /// Reports for the last time, and gives the server a second to take note.
  void close();

 private:
  void report_if_due();

  Connection connection_;
  const std::atomic<Lsn>& confirmed_;
  Lsn received_ = 0;
  Lsn reported_ = 0;
  std::chrono::steady_clock::time_point reported_at_;
  uint32_t messages_ = 0;
};

}  // namespace bergy::syncing::postgres
