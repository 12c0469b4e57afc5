// Finds a request's route, checks who may call it, runs its handler, and logs the result.
#pragma once

#include <string>
#include <vector>

#include "server/call.h"

namespace bergy::server {

/// What `act` gives, or the protocol's answer for what it throws.
Response or_refusal(const std::function<Response()>& act);

/// Takes each request through the checks that all routes share, and to its route.
class Dispatcher {
 public:
  explicit Dispatcher(Backend& backend);

  Response answer(const Request& request) noexcept;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> segments;
  };

  /// Fills in what the path says. Throws 404 or 405.
  const Route& find_route(Call& call) const;
  void log(const Call& call, const Route* route, const Response& response) const;

  Backend& backend_;
  std::vector<Entry> entries_;
};

}  // namespace bergy::server
