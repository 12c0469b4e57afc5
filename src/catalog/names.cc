#include "catalog/names.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::catalog {
namespace {

// The width of the SQL catalog's columns, and of a file name.
constexpr size_t kMaxNameBytes = 255;
// At four bytes each, there is still room for a suffix.
constexpr size_t kMaxFolderCharacters = 55;

void check_part(const std::string& part) {
  if (part.empty()) throw InvalidInputError("a name cannot be empty");
  if (!is_valid_utf8(part) || part.find('\0') != std::string::npos) {
    throw InvalidInputError("a name must be UTF-8 text without NUL characters");
  }
  if (part.size() > kMaxNameBytes) {
    throw InvalidInputError(formatted("the name {} is longer than {} bytes", part, kMaxNameBytes));
  }
}

}  // namespace

void check_name(const Namespace& name) {
  check_part(name.to_string());
  for (const std::string& level : name.levels) {
    check_part(level);
    if (level.find('.') != std::string::npos) {
      throw InvalidInputError(formatted("a level of a namespace cannot hold a dot, as '{}' does", level));
    }
  }
}

void check_name(const Identifier& name) {
  check_name(name.parent);
  check_part(name.name);
}

std::string safe_folder_name(std::string_view name) {
  std::string folder(utf8_prefix(name, kMaxFolderCharacters));
  std::ranges::replace_if(
      folder,
      [](char c) {
        const bool is_alphanumeric =
            (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        return !is_alphanumeric && c != '-' && c != '.' && static_cast<unsigned char>(c) < 0x80;
      },
      '_');
  if (folder.starts_with('.')) folder.front() = '_';
  return folder;
}

}  // namespace bergy::catalog
