// Accepts HTTP and TLS connections, and hands each request to a function.
#pragma once

#include <functional>
#include <memory>

#include "server/http/exchange.h"
#include "server/options.h"

namespace bergy::server {

/// HTTP and TLS, with a thread for each connection.
class Listener {
 public:
  /// `handle` must not throw. Throws IoError if the address is taken, or a TLS file is no good.
  Listener(const ServerOptions& options, std::function<Response(const Request&)> handle);
  ~Listener();

  int port() const;
  /// Returns after `stop`, once the requests that had begun are answered.
  void run();
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::server
