#include "server/staged_folders.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/time/clock.h"
#include "bergy/storage/file_io.h"
#include "catalog/ownership/table_folders.h"
#include "table/locations.h"

namespace bergy::server {
namespace {

/// The folder and those below it, outermost first; none unless folders are all that it holds. Links are not
/// followed.
std::vector<std::string> empty_tree_at(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return {};
  std::vector<std::string> tree{folder};
  for (fs::recursive_directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (!fs::is_directory(it->symlink_status(error))) return {};
    tree.push_back(it->path());
  }
  return error ? std::vector<std::string>() : tree;
}

}  // namespace

StagedFolders::StagedFolders(std::shared_ptr<catalog::Database> database, std::string catalog_name)
    : database_(std::move(database)), catalog_name_(std::move(catalog_name)) {}

std::vector<std::string> StagedFolders::folders_where(const std::string& condition,
                                                      const std::string& value) {
  if (database_->columns_of("bergy_staged_folders").empty()) return {};
  return database_->first_column(
      "SELECT folder FROM bergy_staged_folders WHERE catalog_name = ? AND " + condition + " ORDER BY folder",
      {catalog_name_, value});
}

std::optional<std::string> StagedFolders::find_unused(const Identifier& name, const std::string& parent) {
  if (!is_local(parent)) return std::nullopt;
  for (const std::string& folder : folders_where("chosen_for = ?", name.to_string())) {
    if (Location(parent_of(folder)) == Location(parent) && !empty_tree_at(folder).empty()) return folder;
  }
  return std::nullopt;
}

void StagedFolders::make(const TableMetadata& staged, const std::optional<Identifier>& chosen_for) {
  const std::vector<std::string> folders = catalog::folders_of(staged);
  if (std::ranges::none_of(folders, is_local)) return;
  const std::shared_ptr<FileIO> io = local_file_io();
  const int64_t now = now_ms();
  const std::string oldest = std::to_string(now - std::chrono::milliseconds(kLifetime).count());
  const auto record = [&] {
    database_->execute(
        "CREATE TABLE IF NOT EXISTS bergy_staged_folders (catalog_name VARCHAR(255) NOT NULL, folder TEXT "
        "NOT "
        "NULL, chosen_for TEXT NOT NULL, staged_ms BIGINT NOT NULL, PRIMARY KEY (catalog_name, folder))",
        {});
    for (const std::string& folder : folders_where("staged_ms < ?", oldest)) {
      const std::vector<std::string> tree = empty_tree_at(folder);
      for (const std::string& each : std::views::reverse(tree)) io->remove_directory_if_empty(each);
    }
    database_->execute("DELETE FROM bergy_staged_folders WHERE catalog_name = ? AND staged_ms < ?",
                       {catalog_name_, oldest});
    for (const std::string& folder : folders) {
      if (!is_local(folder)) continue;
      const std::string path = absolute_location(folder);
      const bool was_ours =
          database_->execute("DELETE FROM bergy_staged_folders WHERE catalog_name = ? AND folder = ?",
                             {catalog_name_, path}) > 0;
      if (was_ours || !io->exists(path)) {
        const std::string name = chosen_for && folder == folders.front() ? chosen_for->to_string() : "";
        database_->execute("INSERT INTO bergy_staged_folders VALUES (?, ?, ?, ?)",
                           {catalog_name_, path, name, std::to_string(now)});
      }
    }
  };
  // One replica at a time, so that none removes a folder that another is just handing out again.
  database_->transact(record, catalog::Database::Exclusion::kAllWriters);
  for (const std::string& folder : folders) {
    if (is_local(folder)) io->create_directory(folder);
  }
  if (const std::string metadata = table::metadata_folder(staged); is_local(metadata))
    io->create_directory(metadata);
}

}  // namespace bergy::server
