#include "maintain/check/repair.h"

#include <algorithm>
#include <format>
#include <iterator>
#include "catalog/folders.h"
#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "catalog/static_table.h"
#include "format/errors.h"
#include "format/plural.h"
#include "storage/paths.h"
#include "storage/retry.h"
#include "table/warnings.h"

namespace bergy::maintain {

Repair plan_registration(const std::shared_ptr<table::Catalog>& catalog, const std::string& warehouse) {
  const std::shared_ptr<storage::FileIO> io = catalog->file_io();
  std::set<std::string> folders;
  for (const storage::ListedFile& file : io->list_tree(warehouse)) {
    if (catalog::parse_metadata_file_name(storage::file_name_of(file.location)) &&
        storage::file_name_of(storage::parent_of(file.location)) == "metadata")
      folders.insert(catalog::folder_of_metadata_file(file.location));
  }
  for (std::vector<Namespace> left = catalog->list_namespaces({}); !left.empty();) {
    const Namespace parent = left.back();
    left.pop_back();
    std::ranges::copy(catalog->list_namespaces(parent), std::back_inserter(left));
    for (const Identifier& name : catalog->list_tables(parent)) {
      const std::string known = catalog::real_location(
          catalog::folder_of_metadata_file(catalog->load_table(name).metadata_location));
      std::erase_if(folders,
                    [&](const std::string& folder) { return catalog::real_location(folder) == known; });
    }
  }
  Repair repair;
  std::vector<std::pair<Identifier, std::string>> tables;
  for (const std::string& folder : folders) {
    std::string parent = storage::relative_location(storage::parent_of(folder), warehouse).value_or("");
    std::ranges::replace(parent, '/', '.');
    if (parent.ends_with(".db")) parent.resize(parent.size() - 3);
    const auto leave_out = [&](const Error& error) {
      table::warn(std::format("{} is left out: {}", folder, error.what()));
    };
    try {
      const Identifier name(parent.empty() ? table::default_namespace() : Namespace(parent),
                            std::string(storage::file_name_of(folder)));
      if (catalog->find_view(name)) continue;
      const std::string file = catalog::load_static_table(folder, false, io).metadata_location;
      if (catalog->table_exists(name)) throw AlreadyExistsError(std::format("{} is taken", name.to_string()));
      repair.steps.push_back(
          std::format("Register {} from {}. If it was dropped, it comes back.", name.to_string(), file));
      tables.emplace_back(name, file);
    } catch (const storage::AccessDeniedError& error) {
      leave_out(error);
    } catch (const IoError&) {
      throw;  // It says nothing about the table, which the next try may well find.
    } catch (const Error& error) {
      leave_out(error);
    }
  }
  repair.apply = [catalog, tables] {
    for (const auto& [name, file] : tables) {
      try {
        if (!catalog->namespace_exists(name.parent)) catalog->create_namespace(name.parent, {});
        catalog->register_table(name, file);
      } catch (const Error&) {
        format::rethrow_with_context(std::format(
            "the repair is not finished (what it has restored stays; run it again): cannot register {}",
            name.to_string()));
      }
    }
  };
  return repair;
}

Repair plan_earlier_metadata(const Job& job, const std::string& location) {
  const std::shared_ptr<storage::FileIO> io = job.catalog->file_io();
  const std::string folder(storage::parent_of(location));
  std::vector<catalog::MetadataFileName> files = catalog::list_metadata_files(*io, folder);
  std::erase_if(files, [&](const catalog::MetadataFileName& file) {
    return !file.version || *file.version >= catalog::metadata_version(location);
  });
  for (; !files.empty(); files.pop_back()) {
    try {
      const table::TableState earlier =
          catalog::read_table(job.name.to_string(), std::format("{}/{}", folder, files.back().name), io);
      const int64_t undone = catalog::metadata_version(location) - *files.back().version;
      return {{std::format("Go back to {}. That undoes the {} after it, whose rows cannot be counted.",
                           earlier.metadata_location, format::count_of(undone, "commit"))},
              [&job, earlier, location] {
                job.catalog->replace_metadata(
                    job.name, {earlier.name, location, earlier.metadata, earlier.io}, *earlier.metadata);
              }};
    } catch (const CorruptFileError&) {
      // The one before may be whole.
    }
  }
  return {};
}

}  // namespace bergy::maintain
