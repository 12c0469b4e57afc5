#include "cloud/aws/sts.h"

#include <aws/core/utils/xml/XmlSerializer.h>
#include <aws/sts/model/AssumeRoleRequest.h>

#include "base/formatted.h"
#include "cloud/http.h"
#include "storage/retry.h"

namespace bergy::cloud {
namespace {

/// Told to keep the empty segments that S3's keys may have, the SDK signs STS's path `/` as `//`.
/// So the request goes through our own HTTP client.
class RoleClient final : public Aws::STS::STSClient {
 public:
  RoleClient(const Properties& properties, const Aws::STS::STSClientConfiguration& config,
             std::shared_ptr<Aws::Auth::AWSCredentialsProvider> caller, std::string endpoint)
      : STSClient(caller, nullptr, config),
        http_(properties),
        caller_(std::move(caller)),
        region_(config.region),
        endpoint_(std::move(endpoint)) {
    if (endpoint_.empty())
      endpoint_ = formatted("sts.{}.amazonaws.com{}", region_, region_.starts_with("cn-") ? ".cn" : "");
    if (endpoint_.find("://") == std::string::npos) endpoint_.insert(0, "https://");
  }

  Aws::STS::Model::AssumeRoleOutcome AssumeRole(
      const Aws::STS::Model::AssumeRoleRequest& request) const override {
    Aws::STS::Model::AssumeRoleResult result;
    with_retries([&] { result.SetCredentials(ask(request)); });
    return result;
  }

 private:
  Aws::STS::Model::Credentials ask(const Aws::STS::Model::AssumeRoleRequest& request) const {
    const std::string failure = "cannot assume the role " + request.GetRoleArn();
    const Aws::Auth::AWSCredentials keys = caller_->GetAWSCredentials();
    if (keys.IsEmpty()) throw AccessDeniedError(failure + ": found no AWS credentials");
    const cloud::HttpResponse reply = http_.send(
        {.method = "POST",
         .url = endpoint_,
         .headers = {{"content-type", "application/x-www-form-urlencoded"}},
         .body = request.SerializePayload(),
         .sigv4 = SigV4{
             region_, "sts", {keys.GetAWSAccessKeyId(), keys.GetAWSSecretKey(), keys.GetSessionToken()}}});
    const auto document = Aws::Utils::Xml::XmlDocument::CreateFromXmlString(reply.body);
    const auto find = [&](const char* parent, const char* name) {
      Aws::Utils::Xml::XmlNode node = document.GetRootElement();
      if (!node.IsNull()) node = node.FirstChild(parent);
      return node.IsNull() ? node : node.FirstChild(name);
    };
    if (auto found = find("AssumeRoleResult", "Credentials"); reply.status == 200 && !found.IsNull())
      return {found};
    auto reason = find("Error", "Message");
    const std::string message = formatted("{}: {} answered {} {}", failure, printable_url(endpoint_),
                                          reply.status, reason.IsNull() ? "" : reason.GetText());
    if (reply.status >= 500 || reply.body.find("Throttling") != std::string::npos)
      throw TransientError(message);
    throw IoError(message);
  }

  mutable cloud::HttpClient http_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> caller_;
  std::string region_;
  std::string endpoint_;
};

}  // namespace

std::shared_ptr<Aws::STS::STSClient> make_sts_client(
    const Properties& properties, std::string_view service,
    std::shared_ptr<Aws::Auth::AWSCredentialsProvider> caller, std::string endpoint) {
  Aws::STS::STSClientConfiguration config(kNoRegionLookup);
  configure_aws_client(config, properties, service);
  return std::make_shared<RoleClient>(properties, config, std::move(caller), std::move(endpoint));
}

}  // namespace bergy::cloud
