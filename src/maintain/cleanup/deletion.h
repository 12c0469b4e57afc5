// The checks that come before maintenance deletes files, and the deleting itself.
#pragma once

#include <exception>
#include <string_view>
#include <vector>

#include "catalog/ownership/ownership.h"
#include "maintain/inventory.h"

namespace bergy::maintain {

/// False if the table says that its files are not its to delete, which routine upkeep takes for no error.
bool collects_garbage(const Job& job, const TableState& table);
/// Gives which files may be deleted. Throws InvalidInputError under `gc.enabled=false`, if there is a
/// `catalog::reason_to_keep_files`, or as Ownership does. The job must outlive the result.
catalog::Ownership require_may_delete(const Job& job, const TableState& table, std::string_view work);

/// Takes out the files that someone else uses.
template <typename File>
void spare_used(std::vector<File>& files, const catalog::Ownership& ownership,
                catalog::Ownership::Hidden hidden = catalog::Ownership::Hidden::kAll) {
  std::vector<std::string> locations;
  locations.reserve(files.size());
  for (const File& file : files) locations.push_back(file.location);
  const std::map<std::string, std::string> used = ownership.users_of(locations, hidden);
  std::erase_if(files, [&](const File& file) { return used.contains(file.location); });
}

struct Deletion {
  std::vector<NamedFile> deleted;
  /// Why the others are left, if any are: an AccessDeniedError or an UnsupportedError.
  std::exception_ptr refusal;
};

/// For stores where clients may not delete, as on S3 Tables. Any other failure is thrown.
Deletion delete_where_allowed(const Job& job, const TableState& table, std::vector<NamedFile> files);
/// Throws the refusal too.
void delete_files(const Job& job, const TableState& table, std::vector<NamedFile> files);

}  // namespace bergy::maintain
