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
  RoleClient(const Properties& properties, std::string_view service,
             const Aws::STS::STSClientConfiguration& config,
             std::shared_ptr<Aws::Auth::AWSCredentialsProvider> caller, std::string endpoint)
      : STSClient(caller, nullptr, config),
        // STS is not under the authority of a REST catalog.
        http_(properties, service == "rest" ? "s3" : service),
        caller_(std::move(caller)),
        region_(config.region),
        endpoint_(std::move(endpoint)) {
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
    const std::string cause = reason.IsNull() ? "" : reason.GetText();
    // The message for a wrong signature goes on to quote the request, with its session token.
    const std::string message = formatted("{}: {} answered {} {}", failure, printable_url(endpoint_),
                                          reply.status, cause.substr(0, cause.find('\n')));
    if (reply.body.find("Throttling") != std::string::npos) throw TransientError(message, Busy());
    if (reply.status >= 500) throw TransientError(message, busy_from(reply));
    if (reply.status != 403) throw IoError(message);
    throw IoError(message + ". Check the caller's credentials, and that the role's trust policy admits it");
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
  if (endpoint.empty()) endpoint = aws_endpoint(properties, service, "sts", config.region);
  return std::make_shared<RoleClient>(properties, service, config, std::move(caller), std::move(endpoint));
}

}  // namespace bergy::cloud
