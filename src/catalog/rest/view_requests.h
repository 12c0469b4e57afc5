// Builds the REST requests that create a view or commit changes to it.
#pragma once

#include <string>

#include "bergy/identifier.h"
#include "bergy/spec/view_metadata.h"

namespace bergy::catalog::rest {

std::string create_view_request(const Identifier& name, const ViewMetadata& view);
/// A CommitViewRequest with the updates that lead from one to the other.
std::string commit_view_request(const ViewMetadata& base, const ViewMetadata& next);

}  // namespace bergy::catalog::rest
