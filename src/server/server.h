// Puts the REST catalog's parts together, and runs it until it is stopped.
#pragma once

#include <memory>
#include <string>

#include "server/options.h"

namespace bergy::server {

/// The REST catalog and its explorer, over a SQL catalog.
class Server {
 public:
  /// Opens the database and takes the address. Throws InvalidInputError for options that would expose the
  /// catalog.
  explicit Server(const ServerOptions& options);
  ~Server();

  std::string url() const;
  /// Returns after `stop`, once the requests that had begun are answered.
  void run();
  /// From any thread.
  void stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::server
