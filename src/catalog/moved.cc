#include "catalog/moved.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/engine/forwarding_file_io.h"
#include "bergy/error.h"
#include "catalog/folders.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

/// Without scheme and authority, which writers spell in many ways for one place.
std::string bare_path(std::string_view location) {
  if (is_local(location)) return comparable_location(location);
  location.remove_prefix(location.find(':') + 1);
  if (location.starts_with("//")) location.remove_prefix(std::min(location.find('/', 2), location.size()));
  return location.empty() ? "/" : comparable_location(location);
}

/// Reads what was recorded below one location from below another.
class MovedFileIO final : public ForwardingFileIO {
 public:
  MovedFileIO(const std::shared_ptr<FileIO>& io, const std::string& recorded, std::string actual,
              std::string refusal)
      : ForwardingFileIO(io),
        io_(io),
        recorded_(bare_path(recorded)),
        actual_(std::move(actual)),
        refusal_(std::move(refusal)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    return ForwardingFileIO::open(moved(location), size_hint);
  }
  bool exists(const std::string& location) override { return ForwardingFileIO::exists(moved(location)); }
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
    const std::string path = bare_path(location);
    if (const auto rest = relative_location(path, recorded_)) return formatted("{}/{}", actual_, *rest);
    // A borrowed file may have a namesake in the table's folder.
    if (is_local(location) && ForwardingFileIO::exists(location)) {
      const auto rest = relative_location(real_location(location), real_location(recorded_));
      return rest ? formatted("{}/{}", actual_, *rest) : location;
    }
    // A table that was moved before has files recorded under its earlier locations.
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
  std::shared_ptr<FileIO> io_;
  std::string recorded_;
  std::string actual_;
  std::string refusal_;
};

}  // namespace

std::string folder_of_metadata_file(std::string_view location) {
  const std::string_view folder = parent_of(location);
  return std::string(file_name_of(folder) == "metadata" ? parent_of(folder) : folder);
}

bool lies_at_its_location(const TableState& table) {
  return is_within(real_location(table.metadata_location),
                   real_location(table::metadata_folder(*table.metadata)));
}

std::shared_ptr<FileIO> moved_file_io(const TableState& table, std::string refusal) {
  return std::make_shared<MovedFileIO>(table.io, table.metadata->location,
                                       folder_of_metadata_file(table.metadata_location), std::move(refusal));
}

TableState guarded_if_moved(TableState table, std::string_view catalog_options) {
  if (lies_at_its_location(table)) return table;
  table.io =
      moved_file_io(table, formatted("cannot change {}: it was written for {}, and has been moved or "
                                     "copied to {}. To make it stand alone, run: `tools.relocate` {}",
                                     table.name, table.metadata->location,
                                     folder_of_metadata_file(table.metadata_location), catalog_options));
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

std::optional<std::string> twin_in_warehouse(FileIO& io, const std::string& location,
                                             const std::string& warehouse) {
  if (warehouse.empty() || !is_local(warehouse) || !is_local(location) || is_within(location, warehouse) ||
      is_within(real_location(location), real_location(warehouse))) {
    return std::nullopt;
  }
  const std::string path = comparable_location(location);
  const size_t folder_size = folder_of_metadata_file(path).size();
  for (size_t slash = path.find('/', 1); slash < folder_size; slash = path.find('/', slash + 1)) {
    if (std::string twin = warehouse + path.substr(slash); io.exists(twin)) return twin;
  }
  return std::nullopt;
}

bool was_moved_from(const TableState& twin, const std::string& location) {
  if (lies_at_its_location(twin)) return false;
  if (is_within(real_location(location), real_location(table::metadata_folder(*twin.metadata)))) return true;
  // What lies at `location` may be a copy itself.
  return twin.io->exists(location) &&
         twin.io->read_all(location) == twin.io->read_all(twin.metadata_location);
}

std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace bergy::catalog
