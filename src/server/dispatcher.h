// Finds a request's route, checks who may call it, runs its handler, and logs the result.
#pragma once

#include <string>
#include <vector>

#include "server/call.h"
#include "server/http/admission.h"

namespace bergy::server {

/// What `act` gives, or the protocol's answer for what it throws.
Response or_refusal(const std::function<Response()>& act);

/// Takes each request through the checks that all routes share, and to its route.
class Dispatcher {
 public:
  explicit Dispatcher(Backend& backend);

  Response answer(const Request& request) noexcept;
  /// All that it answers.
  std::vector<Route> routes() const;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> segments;
  };

  /// Fills in what the path says. Throws 404 or 405.
  const Route& find_route(Call& call) const;
  /// Within the limits on time and on work at once.
  Response run_limited(Call& call, const Route& route);
  Response run(Call& call, const Route& route) const;
  void log(const Call& call, const Route* route, const Response& response) const;

  Backend& backend_;
  std::vector<Entry> entries_;
  Admission admission_;
};

}  // namespace bergy::server
