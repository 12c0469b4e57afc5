// Reads and writes names, updates and requirements as the REST protocol spells them.
#pragma once

#include <string>

#include "base/json.h"
#include "table/catalog.h"

// The JSON of the REST catalog protocol, for client and server. Parsers throw CorruptFileError for JSON of
// the wrong shape, and InvalidInputError for an action or a type that the protocol does not have.
namespace bergy::catalog::rest {

Namespace namespace_from_json(Json json);
Identifier identifier_from_json(Json json);
void write_json(JsonWriter& out, const Identifier& name);

table::MetadataUpdate update_from_json(Json json);
table::Requirement requirement_from_json(Json json);
/// A CommitTableRequest, with its identifier. Servers on Iceberg 1.8 or older take only one snapshot in each
/// `remove-snapshots`, which costs any server more time.
void write_json(JsonWriter& out, const table::TableCommit& commit, bool removes_snapshots_singly = false);

}  // namespace bergy::catalog::rest
