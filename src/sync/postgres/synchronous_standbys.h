// Keeps the application's commits from waiting for the sync.
#pragma once

#include "sync/postgres/protocol/connection.h"

namespace bergy::syncing::postgres {

/// Throws, with the statement that mends it, if `synchronous_standby_names` matches this session's name.
/// A reader cannot opt out: the report that moves its slot also releases the commits that wait for a standby.
void refuse_to_be_synchronous_standby(Connection& connection);

}  // namespace bergy::syncing::postgres
