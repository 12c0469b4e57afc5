// Finds the region and the server of an AWS service that bergy calls without the SDK's client.
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/internal/AWSHttpResourceClient.h>

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "bergy/error.h"
#include "cloud/aws/profile.h"
#include "cloud/aws/sdk.h"
#include "cloud/aws_credentials.h"

namespace bergy::cloud {
namespace {

/// A group of regions with a domain of its own, as in the SDKs' partitions.json.
struct AwsPartition {
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view dual_stack_domain;
};

constexpr auto kAwsPartitions =
    std::to_array<AwsPartition>({{"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
                                 {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
                                 {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
                                 {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
                                 {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
                                 {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
                                 {"", "amazonaws.com", "api.aws"}});

/// Empty off EC2, where it takes a few seconds to find that out.
std::string region_of_instance(const AwsSdk& sdk) {
  if (equals_ignoring_case(aws_variable("AWS_EC2_METADATA_DISABLED"), "true")) return "";
  return ask_abandonable([sdk] {
    const auto instance = Aws::Internal::GetEC2MetadataClient();
    return instance ? instance->GetCurrentRegion() : "";
  });
}

}  // namespace

AwsIdentity regional_aws_identity(const Properties& properties, std::string_view service) {
  const AwsSdk sdk = use_aws_sdk();
  if (configured_aws_region(properties, service)) return aws_identity(properties, service);
  const AwsProfile profile = AwsProfile::of(properties, service);
  profile.require_if_chosen();
  const std::string key = formatted("{}.region", service);
  const std::string region = region_of_instance(sdk);
  if (region.empty()) {
    throw InvalidInputError(formatted(
        "found no AWS region; set {}, AWS_REGION, or the region of the AWS profile {}", key, profile.name));
  }
  return aws_identity(overlaid(properties, {{key, region}}), service);
}

std::string aws_endpoint(const Properties& properties, std::string_view family, std::string_view service,
                         std::string_view region) {
  if (auto endpoint = first_property(properties, {formatted("{}.endpoint", service)})) return *endpoint;
  const AwsSdk sdk = use_aws_sdk();
  const AwsProfile profile = AwsProfile::of(properties, family);
  std::string configured = Aws::Config::EndpointResolver::EndpointSource(std::string(service), profile.name);
  if (!configured.empty()) return configured;

  if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos)
    throw InvalidInputError(formatted("'{}' is not an AWS region, such as eu-west-1", region));
  const AwsPartition& partition = *std::ranges::find_if(
      kAwsPartitions, [&](const AwsPartition& each) { return region.starts_with(each.region_prefix); });
  const bool is_dual_stack = profile.wants_dual_stack();
  // In GovCloud, STS's usual servers are the ones that meet FIPS.
  const bool is_fips_anyway = service == "sts" && region.starts_with("us-gov-") && !is_dual_stack;
  return formatted("https://{}{}.{}.{}", service, profile.wants_fips() && !is_fips_anyway ? "-fips" : "",
                   region, is_dual_stack ? partition.dual_stack_domain : partition.domain);
}

}  // namespace bergy::cloud
