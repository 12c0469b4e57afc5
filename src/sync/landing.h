// Finds the files of a landing folder that a table has not had, and that are whole.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/storage/file_io.h"

namespace bergy::syncing {

class Landing {
 public:
  /// `source` is a pattern, or a folder with all that lies below it. Throws if a local folder is none.
  Landing(const Catalog& catalog, const std::string& source);

  /// In the order of their names. With `keeps_order`, none that follows a file that is still being written.
  std::vector<ListedFile> new_files(const Identifier& table, bool keeps_order);
  bool has(const ListedFile& file) const { return io_->exists(file.location); }

 private:
  std::vector<ListedFile> without_growing(std::vector<ListedFile> files, bool keeps_order);
  /// Each look at the folder finds the same things to say.
  void warn_once(const std::string& message);

  const Catalog& catalog_;
  std::shared_ptr<FileIO> io_;
  std::string source_;
  std::string pattern_;
  bool has_looked_ = false;
  std::set<std::string> warnings_;
};

}  // namespace bergy::syncing
