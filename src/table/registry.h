// What a catalog has on record, and how it takes on what already lies in storage.
#pragma once

#include <string>

#include "bergy/engine/table_state.h"
#include "bergy/identifier.h"

namespace bergy::table {

/// Every catalog that stands for itself implements this; `Catalog::route` finds that one.
class Registry {
 public:
  virtual ~Registry() = default;

  /// bergy takes the namespace `default` to exist always. Other engines see it only once it is on record.
  virtual bool records_default_namespace() = 0;
  /// Points the name of a table that exists to another metadata file, in one step. No file is deleted.
  virtual TableState register_over_table(const Identifier& name, const std::string& metadata_location) = 0;
  virtual void register_view(const Identifier& name, const std::string& metadata_location) = 0;
};

}  // namespace bergy::table
