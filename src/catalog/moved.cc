#include "catalog/moved.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/storage/forwarding_file_io.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

/// Without scheme and authority, which writers spell in many ways for one place.
Location bare_path(std::string_view location) {
  const Location whole(location);
  return Location(whole.path().empty() && !is_local(location) ? "/" : whole.path());
}

/// Reads what was recorded below one location from below another.
class MovedFileIO final : public ForwardingFileIO {
 public:
  /// `refusal` is for writers, and empty for a table that has no catalog.
  MovedFileIO(const TableState& table, std::string refusal)
      : ForwardingFileIO(table.io),
        io_(table.io),
        recorded_(bare_path(table.metadata->location)),
        actual_(folder_of_metadata_file(table.metadata_location)),
        refusal_(std::move(refusal)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    return ForwardingFileIO::open(to_read(location), size_hint);
  }
  bool exists(const std::string& location) override { return ForwardingFileIO::exists(to_read(location)); }
  std::unique_ptr<OutputFile> create(const std::string& /*location*/) override { refuse(); }
  // A refused write cleans up the files that it did not get to create.
  void remove(const std::string& location) override {
    if (exists(location)) refuse();
  }

  [[noreturn]] void refuse() const {
    throw InvalidInputError(refusal_.empty() ? "the table was opened for reading" : refusal_);
  }
  const std::shared_ptr<FileIO>& below() const { return io_; }

  std::string moved(const std::string& location) {
    const Location bare = bare_path(location);
    if (const auto rest = recorded_.path_to(bare)) return formatted("{}/{}", actual_, *rest);
    // A borrowed file may have a namesake in the table's folder.
    if (is_local(location) && ForwardingFileIO::exists(location)) {
      const auto rest = Location::real(recorded_.text()).path_to(Location::real(location));
      return rest ? formatted("{}/{}", actual_, *rest) : location;
    }
    // A table that was moved before has files recorded under its earlier locations.
    const std::string& path = bare.text();
    for (const std::string_view folder : {"/data/", "/metadata/"}) {
      for (size_t start = path.find(folder); start != std::string::npos;
           start = path.find(folder, start + 1)) {
        std::string candidate = actual_ + path.substr(start);
        if (ForwardingFileIO::exists(candidate)) return candidate;
      }
    }
    return location;
  }

 private:
  std::string to_read(const std::string& location) {
    std::string found = moved(location);
    // Without a catalog, a local copy is read as that, and never from the bucket that it came from.
    if (refusal_.empty() && is_local(actual_)) static_cast<void>(local_path(found));  // For its error.
    return found;
  }

  std::shared_ptr<FileIO> io_;
  Location recorded_;
  std::string actual_;
  std::string refusal_;
};

}  // namespace

std::shared_ptr<FileIO> moved_file_io(const TableState& table) {
  return std::make_shared<MovedFileIO>(table, "");
}

TableState guarded_if_moved(TableState table, std::string_view catalog_options) {
  if (lies_at_its_location(table)) return table;
  table.io = std::make_shared<MovedFileIO>(
      table, formatted("cannot change {}: it was written for {}, and has been moved or "
                       "copied to {}. To make it stand alone, run: `tools.relocate_catalog` {}",
                       table.name, table.metadata->location, folder_of_metadata_file(table.metadata_location),
                       catalog_options));
  return table;
}

void require_not_moved(const TableState& table) {
  if (const auto* io = dynamic_cast<const MovedFileIO*>(table.io.get())) io->refuse();
}

std::shared_ptr<FileIO> io_if_moved(const TableState& table) {
  const auto* io = dynamic_cast<const MovedFileIO*>(table.io.get());
  return io != nullptr ? io->below() : nullptr;
}

std::string present_location(const TableState& table, const std::string& recorded) {
  auto* io = dynamic_cast<MovedFileIO*>(table.io.get());
  return io != nullptr ? io->moved(recorded) : recorded;
}

std::optional<std::string> copy_in_warehouse(FileIO& io, const std::string& location,
                                             const std::string& warehouse) {
  if (warehouse.empty() || !is_local(warehouse) || !is_local(location) ||
      Location(warehouse).contains(Location(location)) ||
      Location::real(warehouse).contains(Location::real(location))) {
    return std::nullopt;
  }
  const std::string path = Location(location).text();
  const size_t folder_size = folder_of_metadata_file(path).size();
  for (size_t slash = path.find('/', 1); slash < folder_size; slash = path.find('/', slash + 1)) {
    if (std::string copy = warehouse + path.substr(slash); io.exists(copy)) return copy;
  }
  return std::nullopt;
}

bool was_moved_from(const TableState& copy, const std::string& location) {
  if (lies_at_its_location(copy)) return false;
  if (Location::real(table::metadata_folder(*copy.metadata)).contains(Location::real(location))) return true;
  // What lies at `location` may itself have been copied from elsewhere.
  return copy.io->exists(location) &&
         copy.io->read_all(location) == copy.io->read_all(copy.metadata_location);
}

std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace bergy::catalog
