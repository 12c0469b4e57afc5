// Reads a file of SQL.
#pragma once

#include <string>

namespace bergy::cli {

/// `-` is standard input. Throws IoError, or InvalidInputError for what is not text.
std::string read_script(const std::string& path);

}  // namespace bergy::cli
