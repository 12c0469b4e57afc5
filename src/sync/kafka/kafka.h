// The sync of a Kafka topic.
#pragma once

#include <string>

#include "bergy/sync.h"

namespace bergy::syncing {

SyncProgress sync_kafka(Catalog& catalog, const std::string& url, const std::string& target,
                        const SyncOptions& options);

}  // namespace bergy::syncing
