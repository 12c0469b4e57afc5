// bergy's own storage for local files, S3, GCS and Azure, with credentials that the caller supplies.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bergy/snapshot.h"
#include "bergy/storage/file_io.h"

namespace bergy {

/// Storage properties, such as `s3.access-key-id`, for the locations that start with `prefix`. The longest
/// prefix that fits wins, and an empty one fits all.
struct StorageCredential {
  std::string prefix;
  Properties properties;
};

/// Gives credentials that are valid now. It is called from any thread, one call at a time, and must not use
/// the FileIO that asks. If it throws, the request that needed them fails with an IoError, and the next asks
/// again.
using CredentialSource = std::function<std::vector<StorageCredential>()>;

/// Storage as `properties` describe it. Nothing connects before a remote location is used.
///
/// `credentials`, if given, are laid over the properties. They are asked for before the first remote request,
/// when the store denies one, and shortly before the time in `s3.session-token-expires-at-ms`,
/// `gcs.oauth2.token-expires-at` or `adls.sas-token-expires-at-ms.ACCOUNT`.
std::shared_ptr<FileIO> make_file_io(const Properties& properties, const CredentialSource& credentials = {});

}  // namespace bergy
