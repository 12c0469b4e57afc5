// Configures the AWS SDK's S3 client from properties, with our credentials or remote signing.
#pragma once

#include <aws/s3/S3Client.h>

#include <memory>

#include "cloud/stores.h"

namespace bergy::cloud {

Aws::S3::S3ClientConfiguration s3_configuration(const Properties& properties);

/// With a signer, the client needs no credentials of its own.
std::shared_ptr<Aws::S3::S3Client> make_s3_client(const Aws::S3::S3ClientConfiguration& config,
                                                  const Properties& properties, const RequestSigner& signer);

/// Call after a request has failed. Throws what the signer threw on this thread, which the SDK cannot carry.
void rethrow_signing_failure();

}  // namespace bergy::cloud
