// Reads and writes the bodies of the route that manages access.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "server/admin/administration.h"

// Parsers throw CorruptFileError for JSON of the wrong shape, and InvalidInputError for a bad value.
namespace bergy::server {

inline constexpr std::string_view kAccessPath = "/v1/bergy/access";

std::string to_json(const AccessChange& change);
AccessChange access_change_from_json(Json json);

/// The member `grants`.
void write_grants(JsonWriter& out, const std::vector<ListedGrant>& grants);
std::string to_json(const AccessList& list);
AccessList access_list_from_json(Json json);

}  // namespace bergy::server
