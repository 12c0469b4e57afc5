#include "catalog/folders.h"

#include <algorithm>
#include <filesystem>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "catalog/metadata_files.h"
#include "storage/retry.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

// The width of the SQL catalog's columns, and of a file name.
constexpr size_t kMaxNameBytes = 255;
// At four bytes each, there is still room for a suffix.
constexpr size_t kMaxFolderCharacters = 55;
// A warehouse holds namespaces, which hold tables.
constexpr int kSearchDepth = 3;

void check_part(const std::string& part) {
  if (part.empty()) throw InvalidInputError("a name cannot be empty");
  if (!is_valid_utf8(part) || part.find('\0') != std::string::npos) {
    throw InvalidInputError("a name must be UTF-8 text without NUL characters");
  }
  if (part.size() > kMaxNameBytes) {
    throw InvalidInputError(formatted("the name {} is longer than {} bytes", part, kMaxNameBytes));
  }
}

std::optional<std::string> search_below(FileIO& io, const std::string& folder, int depth) {
  for (const DirectoryEntry& entry : io.list(folder)) {
    if (!entry.is_directory) continue;
    std::string child = formatted("{}/{}", folder, entry.name);
    if (holds_table(io, child)) return child;
    if (auto found = depth > 1 ? search_below(io, child, depth - 1) : std::nullopt) return found;
  }
  return std::nullopt;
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

std::string real_location(const std::string& location) {
  if (!is_local(location)) return comparable_location(location);
  const std::string path = absolute_location(location);
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(path, error);
  return error ? path : real.string();
}

bool overlap(std::string_view left, std::string_view right) {
  if (left.size() > right.size()) std::swap(left, right);
  return right.starts_with(left) &&
         (left.size() == right.size() || left.ends_with('/') || right[left.size()] == '/');
}

std::vector<std::string> folders_of(const TableMetadata& table) {
  std::vector<std::string> folders{std::string(without_trailing_slashes(table.location))};
  for (std::string folder : {table::data_folder(table), table::metadata_folder(table)}) {
    if (folder != folders[0] + "/data" && folder != folders[0] + "/metadata")
      folders.push_back(std::move(folder));
  }
  return folders;
}

std::vector<std::string> folders_of(const ViewMetadata& view) {
  return {view.location, string_property(view.properties, "write.metadata.path", view.location)};
}

std::vector<std::string> folders_in_file(FileIO& io, const std::string& metadata_file) {
  try {
    return folders_of(parse_table_metadata(io.read_all(metadata_file), metadata_file));
  } catch (const CorruptFileError&) {
    return folders_of(parse_view_metadata(io.read_all(metadata_file), metadata_file));
  }
}

std::optional<std::string> new_data_folder(const TableMetadata* base, const TableMetadata& next) {
  std::string folder = table::data_folder(next);
  if (base != nullptr && folder == table::data_folder(*base)) return std::nullopt;
  if (folder == formatted("{}/data", without_trailing_slashes(next.location)) ||
      is_within(real_location(folder), real_location(next.location)))
    return std::nullopt;
  return folder;
}

bool lies_apart(FileIO& io, const std::string& metadata_file) {
  try {
    const std::vector<std::string> folders = folders_in_file(io, metadata_file);
    const std::string real = real_location(std::string(parent_of(metadata_file)));
    return !is_within(real, real_location(folders.front())) && real == real_location(folders.back());
  } catch (const Error&) {
    return false;
  }
}

bool holds_table(FileIO& io, const std::string& folder) {
  return !list_metadata_files(io, folder + "/metadata").empty();
}

std::optional<std::string> enclosing_table(FileIO& io, const std::string& folder) {
  for (std::string path = folder; path.size() > 1 && !path.ends_with(":/");
       path = std::string(parent_of(path))) {
    try {
      const std::string metadata = path + "/metadata";
      const std::vector<MetadataFileName> files = list_metadata_files(io, metadata);
      if (files.empty()) continue;
      if (is_within(folder, metadata) || !lies_apart(io, metadata + "/" + files.back().name)) return path;
    } catch (const AccessDeniedError&) {
      break;  // Credentials often reach no higher than the warehouse.
    }
  }
  return std::nullopt;
}

std::optional<std::string> enclosed_table(FileIO& io, const std::string& folder) {
  return search_below(io, folder, kSearchDepth);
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
