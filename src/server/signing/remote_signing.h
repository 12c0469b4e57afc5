// What the server needs to sign its clients' requests to S3.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/files/location.h"
#include "bergy/engine/metastore.h"
#include "cloud/signing/s3_signer.h"

namespace bergy::server {

/// Safe to share between threads.
class RemoteSigning {
 public:
  RemoteSigning(const Properties& properties, const Properties& client_properties, Metastore& pointers)
      : signer(properties, client_properties), pointers_(pointers) {}

  struct Home {
    Location folder;
    Identifier name;
    bool is_dropped = false;
  };
  /// The folders of tables and views, dropped ones too, that are this one or lie in it. The server lets no
  /// two overlap, but an engine that uses the database directly may nest them. The answer may be a second
  /// old, so that not every signature has to read all the pointers.
  std::vector<Home> homes_within(const Location& folder);

  cloud::S3Signer signer;

 private:
  /// By the text of the folder.
  using Homes = std::multimap<std::string, Home>;

  std::shared_ptr<const Homes> recent_homes();

  Metastore& pointers_;
  std::mutex mutex_;
  std::shared_ptr<const Homes> homes_;
  std::chrono::steady_clock::time_point read_at_;
};

}  // namespace bergy::server
