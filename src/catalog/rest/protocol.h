#pragma once

#include <string>

#include "format/json.h"
#include "table/catalog.h"

// The JSON of the REST catalog protocol, for client and server. Parsers throw CorruptFileError for JSON of
// the wrong shape, and InvalidInputError for an action or a type that the protocol does not have.
namespace bergy::catalog::rest {

Namespace namespace_from_json(format::Json json);
Identifier identifier_from_json(format::Json json);
void write_json(format::JsonWriter& out, const Identifier& name);

table::MetadataUpdate update_from_json(format::Json json);
table::Requirement requirement_from_json(format::Json json);
/// A CommitTableRequest, with its identifier.
void write_json(format::JsonWriter& out, const table::TableCommit& commit);

}  // namespace bergy::catalog::rest
