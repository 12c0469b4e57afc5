// Checks the names of namespaces and tables, and makes folder names of them.
#pragma once

#include <string>
#include <string_view>

#include "bergy/identifier.h"

namespace bergy::catalog {

/// Throw InvalidInputError for a name that no catalog could store.
void check_name(const Namespace& name);
void check_name(const Identifier& name);

/// One path component that every engine and file system takes as it is. Different names may give the same.
std::string safe_folder_name(std::string_view name);

}  // namespace bergy::catalog
