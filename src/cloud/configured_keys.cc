#include "cloud/configured_keys.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "storage/keys/key_file.h"
#include "storage/keys/key_services.h"

namespace bergy::cloud {
namespace {

class RefusingKeyService final : public KeyService {
 public:
  explicit RefusingKeyService(std::string reason) : reason_(std::move(reason)) {}

  std::string wrap(std::string_view, const std::string&) override { throw AccessDeniedError(reason_); }
  std::string unwrap(std::string_view, const std::string&) override { throw AccessDeniedError(reason_); }

 private:
  std::string reason_;
};

}  // namespace

std::shared_ptr<KeyService> configured_key_service(const Properties& properties) {
  constexpr std::string_view kJavasAwsClient = "org.apache.iceberg.aws.AwsKeyManagementClient";
  const auto type = first_property(properties, {"encryption.kms-type"});
  const auto java_class = first_property(properties, {"encryption.kms-impl"});
  const auto file = first_property(properties, {"encryption.key-file"});
  if (!type && !java_class && !file) return nullptr;
  // Java's class may stand beside the file, as that which reads it there.
  if (file && !type && java_class != kJavasAwsClient) return make_key_file_service(*file);
  if (file) {
    return std::make_shared<RefusingKeyService>(
        "encryption.key-file and encryption.kms-* name two key services; set only one");
  }
  if (type ? equals_ignoring_case(*type, "aws") : java_class == kJavasAwsClient)
    return remembering(make_aws_kms(properties));
  return std::make_shared<RefusingKeyService>(
      formatted("the key service {} is not supported; set encryption.kms-type=aws or encryption.key-file",
                type.value_or(java_class.value_or(""))));
}

}  // namespace bergy::cloud
