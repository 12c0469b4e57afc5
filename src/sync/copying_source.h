// How a sync has a table copied again when the source's changes no longer apply to it.
#pragma once

#include <string>
#include <utility>

#include "bergy/engine/sync_source.h"

namespace bergy::syncing {

/// A change needs a value of a row that the table does not have, as after another writer's delete.
class MissingRowError : public InvalidInputError {
 public:
  MissingRowError(const std::string& message, Identifier lacking)
      : InvalidInputError(message), table(std::move(lacking)) {}

  Identifier table;
};

/// A source that has all the rows, and not only their changes.
class CopyingSource : public SyncSource {
 public:
  /// It takes effect at the next `start`.
  virtual void copy_again(const Identifier& table) = 0;
};

}  // namespace bergy::syncing
