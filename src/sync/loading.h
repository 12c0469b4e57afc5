// What the sources share whose rows the loader reads: folders and topics.
#pragma once

#include <span>
#include <string>

#include "bergy/sync.h"

namespace bergy::syncing {

/// Throws UnsupportedError for what a load can do and a sync cannot.
LoadOptions load_options_of(const SyncOptions& options);

/// Tells the user of the columns, if there are any, and of what was inferred about them.
void describe_new_columns(const SyncOptions& options, const Identifier& table, bool is_created,
                          std::span<const Field> columns, std::span<const std::string> notes);

}  // namespace bergy::syncing
