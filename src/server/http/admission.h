// Bounds how many requests the server works on at once.
#pragma once

#include <condition_variable>
#include <mutex>

#include "server/options.h"

namespace bergy::server {

/// Safe to share between threads.
class Admission {
 public:
  explicit Admission(RequestLimits limits) : limits_(limits) {}

  /// A request's turn, which lasts as long as this does.
  class Ticket {
   public:
    /// Waits for a while, and then gives up.
    explicit Ticket(Admission& admission);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    bool is_admitted() const { return is_admitted_; }

   private:
    Admission& admission_;
    bool is_admitted_ = false;
  };

 private:
  RequestLimits limits_;
  std::mutex mutex_;
  std::condition_variable left_;
  size_t working_ = 0;
};

}  // namespace bergy::server
