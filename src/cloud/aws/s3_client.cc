#include "cloud/aws/s3_client.h"

#include <aws/core/auth/signer-provider/AWSAuthSignerProviderBase.h>
#include <aws/core/auth/signer/AWSAuthSignerBase.h>
#include <aws/core/http/HttpRequest.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "base/properties.h"
#include "cloud/aws/sdk.h"

namespace bergy::cloud {
namespace {

std::exception_ptr& signing_failure() {
  thread_local std::exception_ptr failure;
  return failure;
}

/// With the path encoded as a signature needs it, which is more than the SDK encodes on the wire.
std::string canonical_url(const Aws::Http::URI& uri) {
  const std::string whole = uri.GetURIString(false);
  return whole.substr(0, whole.find('/', whole.find("://") + 3)) + uri.GetURLEncodedPath() +
         uri.GetQueryString();
}

class RemoteSigner final : public Aws::Client::AWSAuthSigner {
 public:
  RemoteSigner(RequestSigner sign, std::string region) : sign_(std::move(sign)), region_(std::move(region)) {}

  using AWSAuthSigner::SignRequest;
  bool SignRequest(Aws::Http::HttpRequest& request) const override {
    try {
      sign(request);
      return true;
    } catch (...) {
      signing_failure() = std::current_exception();
      return false;
    }
  }

  bool PresignRequest(Aws::Http::HttpRequest& /*request*/, long long /*seconds*/) const override {
    return false;
  }
  bool PresignRequest(Aws::Http::HttpRequest& /*request*/, const char* /*region*/,
                      long long /*seconds*/) const override {
    return false;
  }
  bool PresignRequest(Aws::Http::HttpRequest& /*request*/, const char* /*region*/, const char* /*service*/,
                      long long /*seconds*/) const override {
    return false;
  }
  const char* GetName() const override { return "SignatureV4"; }

 private:
  void sign(Aws::Http::HttpRequest& request) const {
    HttpRequest asked{.method = Aws::Http::HttpMethodMapper::GetNameForHttpMethod(request.GetMethod()),
                      .url = canonical_url(request.GetUri())};
    request.SetHeaderValue("x-amz-content-sha256", "UNSIGNED-PAYLOAD");
    for (const auto& [name, value] : request.GetHeaders()) asked.headers[name] = value;
    const std::string url = asked.url;
    sign_(asked, region_);
    if (asked.url != url) request.GetUri() = asked.url;
    for (const auto& [name, value] : asked.headers) request.SetHeaderValue(name, value);
  }

  RequestSigner sign_;
  std::string region_;
};

class OneSigner final : public Aws::Auth::AWSAuthSignerProvider {
 public:
  explicit OneSigner(std::shared_ptr<Aws::Client::AWSAuthSigner> signer) : signer_(std::move(signer)) {}

  std::shared_ptr<Aws::Client::AWSAuthSigner> GetSigner(const Aws::String& /*name*/) const override {
    return signer_;
  }
  void AddSigner(std::shared_ptr<Aws::Client::AWSAuthSigner>& /*signer*/) override {}
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> GetCredentialsProvider() const override {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }

 private:
  std::shared_ptr<Aws::Client::AWSAuthSigner> signer_;
};

class RemotelySignedClient final : public Aws::S3::S3Client {
 public:
  RemotelySignedClient(const Aws::S3::S3ClientConfiguration& config, const RequestSigner& signer)
      : S3Client(std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>(), nullptr, config) {
    m_signerProvider = std::make_shared<OneSigner>(std::make_shared<RemoteSigner>(signer, config.region));
  }
};

void configure_transport(Aws::S3::S3ClientConfiguration& config, const Properties& properties) {
  const Transport transport = transport_for(properties, "s3");
  config.connectTimeoutMs = transport.connect_ms;
  config.requestTimeoutMs = transport.silence_ms;
  config.caFile = with_own_authorities(properties, config.caFile);
  if (const auto& proxy = transport.proxy) {
    config.proxyScheme = Aws::Http::SchemeMapper::FromString(proxy->scheme.c_str());
    config.proxyHost = proxy->host;
    config.proxyPort = proxy->port;
    config.proxyUserName = proxy->user;
    config.proxyPassword = proxy->password;
  }
}

/// An ARN has no path style.
bool names_access_point_by_arn(const Properties& properties) {
  return std::ranges::any_of(properties_under(properties, "s3.access-points."),
                             [](const auto& point) { return point.second.starts_with("arn:"); });
}

}  // namespace

Aws::S3::S3ClientConfiguration s3_configuration(const Properties& properties) {
  Aws::S3::S3ClientConfiguration config(kNoRegionLookup);
  configure_aws_client(config, properties, "s3");
  configure_transport(config, properties);
  config.useDualStack = bool_property(properties, "s3.dualstack-enabled", config.useDualStack);
  config.useArnRegion = bool_property(properties, "s3.use-arn-region-enabled", config.useArnRegion);
  // Many other servers reject the checksums that the SDK sends by default.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  config.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
  const auto endpoint = first_property(properties, {"s3.endpoint"});
  if (endpoint) config.endpointOverride = *endpoint;
  const bool is_virtual = bool_property(properties, "s3.force-virtual-addressing",
                                        !endpoint || names_access_point_by_arn(properties));
  config.useVirtualAddressing = !bool_property(properties, "s3.path-style-access", !is_virtual);
  return config;
}

std::shared_ptr<Aws::S3::S3Client> make_s3_client(const Aws::S3::S3ClientConfiguration& config,
                                                  const Properties& properties, const RequestSigner& signer) {
  std::shared_ptr<Aws::S3::S3Client> client;
  if (signer) {
    client = std::make_shared<RemotelySignedClient>(config, signer);
  } else {
    client = std::make_shared<Aws::S3::S3Client>(
        bool_property(properties, "s3.anonymous", false)
            ? std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>()
            : aws_credentials_provider(properties, "s3"),
        nullptr, config);
  }
  if (bool_property(properties, "s3.acceleration-enabled", false))
    client->accessEndpointProvider()->AccessClientContextParameters().SetAccelerate(true);
  return client;
}

void rethrow_signing_failure() {
  if (signing_failure()) std::rethrow_exception(std::exchange(signing_failure(), nullptr));
}

}  // namespace bergy::cloud
