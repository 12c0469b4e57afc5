// Wraps and unwraps keys with AWS KMS, in the same requests as Java's AwsKeyManagementClient.
#include <mutex>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "bergy/engine/errors.h"
#include "cloud/aws_json_error.h"
#include "cloud/configured_keys.h"

namespace bergy::cloud {
namespace {

class KmsConnection {
 public:
  explicit KmsConnection(const Properties& properties)
      : http_(properties, "kms"),
        retries_(RetryPolicy::from(properties, "kms")),
        identity_(regional_aws_identity(properties, "kms")),
        endpoint_(aws_endpoint(properties, "kms", "kms", identity_.region)),
        name_(formatted("KMS at {} ({})", printable_url(endpoint_), identity_.region)),
        algorithm_(string_property(properties, "kms.encryption-algorithm-spec", "SYMMETRIC_DEFAULT")) {}

  struct Action {
    std::string_view name;
    std::string_view input;
    std::string_view output;
  };

  std::string call(const Action& action, std::string_view bytes, const std::string& key_id) {
    JsonWriter out;
    out.begin_object().key("KeyId").string(key_id).key("EncryptionAlgorithm").string(algorithm_);
    const std::string body = out.key(action.input).string(to_base64(bytes)).end_object().finish();
    HttpResponse response;
    with_retries(retries_, [&] {
      response = http_.send({.method = "POST",
                             .url = endpoint_,
                             .headers = {{"content-type", "application/x-amz-json-1.1"},
                                         {"x-amz-target", formatted("TrentService.{}", action.name)}},
                             .body = body,
                             .sigv4 = SigV4{identity_.region, "kms", identity_.credentials()}});
      if (response.status != 200) refuse(response, action);
    });
    try {
      if (auto result = from_base64(JsonDocument(response.body).root()[action.output].as_view()))
        return std::move(*result);
    } catch (const CorruptFileError&) {  // NOLINT(bugprone-empty-catch): its message might quote the key.
    }
    throw IoError(formatted("the reply of {} to {} is malformed", name_, action.name));
  }

 private:
  [[noreturn]] void refuse(const HttpResponse& response, const Action& action) const {
    const AwsJsonError error(response, name_, action.name);
    if (error.is("Throttling") || response.status == 429)
      throw TransientError(error.message, busy_from(response).value_or(Busy()));
    if (response.status >= 500) throw TransientError(error.message, busy_from(response));
    throw AccessDeniedError(error.message);
  }

  HttpClient http_;
  RetryPolicy retries_;
  AwsIdentity identity_;
  std::string endpoint_;
  /// For messages.
  std::string name_;
  std::string algorithm_;
};

class AwsKms final : public KeyService {
 public:
  explicit AwsKms(Properties properties) : properties_(std::move(properties)) {}

  std::string wrap(std::string_view key, const std::string& key_id) override {
    return connection().call({"Encrypt", "Plaintext", "CiphertextBlob"}, key, key_id);
  }
  std::string unwrap(std::string_view wrapped, const std::string& key_id) override {
    return connection().call({"Decrypt", "CiphertextBlob", "Plaintext"}, wrapped, key_id);
  }

 private:
  KmsConnection& connection() {
    const std::scoped_lock lock(mutex_);
    if (!connection_) connection_ = std::make_unique<KmsConnection>(properties_);
    return *connection_;
  }

  Properties properties_;
  std::mutex mutex_;
  std::unique_ptr<KmsConnection> connection_;
};

}  // namespace

std::shared_ptr<KeyService> make_aws_kms(Properties properties) {
  return std::make_shared<AwsKms>(std::move(properties));
}

}  // namespace bergy::cloud
