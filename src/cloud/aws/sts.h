// Makes the client through which bergy assumes an AWS role.
#pragma once

#include <aws/sts/STSClient.h>

#include <memory>
#include <string>

#include "cloud/aws/sdk.h"

namespace bergy::cloud {

/// A client for AssumeRole alone, which throws IoError if that fails. An empty `endpoint` is AWS's own.
std::shared_ptr<Aws::STS::STSClient> make_sts_client(
    const Properties& properties, std::string_view service,
    std::shared_ptr<Aws::Auth::AWSCredentialsProvider> caller, std::string endpoint);

}  // namespace bergy::cloud
