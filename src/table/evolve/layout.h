// Stages a change of the schema or of the partition spec in a transaction.
#pragma once

#include <functional>

#include "table/evolve/schema_editor.h"
#include "table/evolve/spec_editor.h"
#include "table/transaction.h"

namespace bergy::table {

/// Stages the schema that `edit` makes, and keeps the name mapping and the columns' properties in step.
/// It commits over other writers' rows, but not over another schema change.
void update_schema(Transaction& transaction, const std::function<void(SchemaEditor&)>& edit);

/// The same for the partition spec.
void update_spec(Transaction& transaction, const std::function<void(SpecEditor&)>& edit);

}  // namespace bergy::table
