// Gives each table a FileIO that reaches every store with its credentials, and renews those.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bergy/engine/file_io.h"
#include "bergy/snapshot.h"
#include "cloud/stores.h"

namespace bergy::cloud {

/// Properties that a catalog gave out for the locations that start with `prefix`.
struct StorageCredential {
  std::string prefix;
  Properties properties;
};

/// How to reach one table's files.
struct StorageAccess {
  Properties properties;
  std::vector<StorageCredential> credentials;
  /// Asks the catalog for new credentials. It may be empty, as may `signer`.
  std::function<std::vector<StorageCredential>()> renew;
  RequestSigner signer;
};

/// Makes FileIOs for local files, S3, GCS and Azure, which share their connections and a cache of metadata
/// files. Nothing connects before a remote location is used. Safe to share between threads.
class FileIOs {
 public:
  /// Takes `io.manifest.cache.max-total-bytes`.
  explicit FileIOs(const Properties& properties);

  std::shared_ptr<FileIO> make(StorageAccess access) const;

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
};

/// For a catalog whose tables all use its own properties.
std::shared_ptr<FileIO> make_file_io(const Properties& properties);

}  // namespace bergy::cloud
