// Declares how to make an ObjectStore for S3, GCS or Azure.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bergy/snapshot.h"
#include "cloud/http.h"
#include "storage/objects/object_store.h"

namespace bergy::cloud {

/// Has a catalog sign a request to S3, by changing its URL and headers.
using RequestSigner = std::function<void(HttpRequest& request, const std::string& region)>;

/// `signer` may be empty.
std::shared_ptr<ObjectStore> make_s3_store(const Properties& properties, RequestSigner signer);
std::shared_ptr<ObjectStore> make_gcs_store(const Properties& properties);
/// For one container, which `authority` names as `container@account.dfs.core.windows.net`.
std::shared_ptr<ObjectStore> make_azure_store(const Properties& properties, const std::string& authority);

}  // namespace bergy::cloud
