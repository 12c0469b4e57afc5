// Gives each table a FileIO that reaches every store with its credentials, and renews those.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bergy/storage/stores.h"
#include "cloud/stores.h"

namespace bergy::cloud {

/// How to reach one table's files.
struct StorageAccess {
  Properties properties;
  std::vector<StorageCredential> credentials;
  /// For new credentials, and for the first if there are none. It may be empty, as may `signer`.
  CredentialSource renew;
  RequestSigner signer;
};

/// Makes FileIOs for local files, S3, GCS and Azure, which share their connections and their caches.
/// Nothing connects before a remote location is used. Safe to share between threads.
class FileIOs {
 public:
  /// Takes `io.manifest.cache.max-total-bytes`, `bergy.disk-cache.*` and the key service, which no server may
  /// choose.
  explicit FileIOs(const Properties& properties);

  std::shared_ptr<FileIO> make(StorageAccess access) const;

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace bergy::cloud
