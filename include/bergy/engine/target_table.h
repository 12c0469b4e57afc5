// The rules for a table that rows are loaded into, by a command that may also create it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// Fields as a table of this version can have them: optional, without ids, and in version 1 or 2 with
/// microseconds for nanoseconds, which refuses any value that would change.
std::vector<Field> storable_fields(const std::vector<Field>& fields, int format_version);
Type storable_type(const Type& type, int format_version);

/// The type of a new column for values of two types. Nothing if only one of them has a time zone.
std::optional<Type> type_for_both(const Type& first, const Type& second);

/// What a table would have if it were created. These throw as that would, and ask no catalog, since some
/// prepare a place for a table as soon as a transaction starts.
int planned_format_version(const Properties& properties);
Schema planned_schema(const TableDefinition& definition);
/// The same, with the catalog's `table-default.*` and `table-override.*`. It has no location, and it also
/// throws for a master key that is not at hand.
TableMetadata planned_table(const Catalog& catalog, const Identifier& name,
                            const TableDefinition& definition);

/// Such as `is not partitioned in that way`, unless the table has the properties and any partitioning given.
std::optional<std::string> difference_from(const TableMetadata& table, const Properties& properties,
                                           const std::vector<PartitionTerm>& partition_by);

/// Whether the catalog may create the table as soon as a transaction for it starts, as some servers do.
bool may_create_before_commit(const Catalog& catalog, const Identifier& table);

/// Runs `create`, which creates the table. A missing namespace is made first, and dropped again if it is left
/// empty. Returns false if another writer created the table meanwhile.
bool create_unless_overtaken(Catalog& catalog, const Identifier& table, const std::function<void()>& create);

}  // namespace bergy
