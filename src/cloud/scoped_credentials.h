// Issues the short-lived S3 credentials that the server vends for a table's folders.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy::cloud {

/// Gets S3 credentials from STS that reach some folders and nothing else. Safe to share between threads.
class ScopedCredentials {
 public:
  /// Takes `sts.endpoint`, which is `s3.endpoint` unless set, and `sts.duration-seconds`.
  ScopedCredentials(const Properties& properties, std::string role);
  ~ScopedCredentials();

  /// As Iceberg's `s3.` properties. They are reused for the first half of their life.
  Properties issue(const std::string& principal, const std::vector<std::string>& folders, bool may_write);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::cloud
