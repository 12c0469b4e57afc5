// Declares how to make an ObjectStore for S3, GCS or Azure, and what those have in common.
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

constexpr int64_t kUsualPartsAtOnce = 8;

/// `service` is `s3`, `gcs` or `adls`. A write that has got far should not be lost to a short outage.
RetryPolicy store_retry_policy(const Properties& properties, std::string_view service);

/// From the body and the Content-Range header, which may be empty, of the reply to a GET.
ObjectBytes bytes_in_range(ObjectBytes reply, std::optional<ByteRange> range,
                           const std::string& content_range, std::string_view server);

using ConditionalPut = std::function<bool(const ObjectPath& path, std::string_view bytes)>;
/// Some servers ignore the condition and overwrite, which would lose commits. This tries it on a scratch
/// object beside `path`, and throws `no_conditional_write` if so.
void probe_conditional_write(ObjectStore& store, ObjectPath path, const ConditionalPut& put_conditionally,
                             bool may_delete, std::string_view server);
UnsupportedError no_conditional_write(std::string_view server);

}  // namespace bergy::cloud
