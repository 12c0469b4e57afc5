#pragma once

#include <string>

#include "bergy/identifier.h"
#include "format/view_metadata.h"

namespace bergy::catalog::rest {

std::string create_view_request(const Identifier& name, const format::ViewMetadata& view);
/// A CommitViewRequest with the updates that lead from one to the other.
std::string commit_view_request(const format::ViewMetadata& base, const format::ViewMetadata& next);

}  // namespace bergy::catalog::rest
