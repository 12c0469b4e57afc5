// Branches are read with the current schema, so an older snapshot may lack values that they need.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"

namespace bergy::table {

/// The ids of the fields whose values were rewritten into new fields of another type, between commas.
inline constexpr std::string_view kRewrittenFieldsProperty = "bergy.rewritten-field-ids";

/// Those of them that an earlier schema has. Rows of that time read as NULL in the new fields.
std::vector<const Field*> rewritten_fields(const TableMetadata& metadata, const Schema& then);

/// Says which of the snapshot's files may hold a NULL in the field, if any does.
std::optional<std::string> find_nulls(const TableState& table, const Snapshot& snapshot, const Field& field);

/// For a snapshot, or some of its files, that a branch is to have. Throws InvalidInputError if a column has
/// become required since, and they may lack a value for it, or if a column has been rewritten since.
void require_values(const TableState& table, const Snapshot& snapshot);
void require_values(const TableState& table, const Snapshot& snapshot, std::span<const DataFile> files);

}  // namespace bergy::table
