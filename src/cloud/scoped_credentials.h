// Issues the short-lived S3 credentials that the server vends for a table's folders.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy::cloud {

/// What the properties ask S3 to do with new objects, in the words of its headers. Each may be empty.
struct S3Encryption {
  std::string algorithm;
  std::string kms_key;
};
/// Throws InvalidInputError if they contradict each other.
S3Encryption s3_encryption(const Properties& properties);

/// The region for which our own S3 requests are signed, unless that is only a guess.
std::optional<std::string> known_s3_region(const Properties& properties);

/// Gets S3 credentials from STS that reach some folders and nothing else. Safe to share between threads.
class ScopedCredentials {
 public:
  /// Takes `sts.endpoint`, which is `s3.endpoint` unless set, `sts.duration-seconds` and `sts.kms-keys`.
  ScopedCredentials(const Properties& properties, std::string role);
  ~ScopedCredentials();

  /// As Iceberg's `s3.` properties. They are reused for the first half of their life.
  Properties issue(const std::string& principal, const std::vector<std::string>& folders, bool may_write);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::cloud
