// Learns the columns and statistics of files that are imported from their footers.
#pragma once

#include <set>

#include "bergy/data_file.h"
#include "bergy/error.h"
#include "maintain/hive/layout.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// For a timestamp of microseconds, that of nanoseconds; any other type as it is.
Type with_nanoseconds(const Type& type);

/// The columns of all the files, matched by name, with no ids. Throws InvalidInputError if two disagree on a
/// type.
std::vector<Field> infer_columns(const Job& job, FileIO& io, const HiveSource& source);

/// Files have nanoseconds in timestamp fields of microseconds. A new table can give those another type.
class NanosecondsError : public InvalidInputError {
 public:
  NanosecondsError(const std::string& message, std::set<int32_t> field_ids)
      : InvalidInputError(message),
        field_ids_(std::make_shared<const std::set<int32_t>>(std::move(field_ids))) {}

  const std::set<int32_t>& field_ids() const { return *field_ids_; }

 private:
  /// Shared, so that copying the exception cannot throw.
  std::shared_ptr<const std::set<int32_t>> field_ids_;
};

/// Reads each footer, and gives the files as the table's manifests will list them. The table needs its name
/// mapping. Throws, naming the file, for one that the table would read wrongly.
std::vector<DataFile> describe_files(const Job& job, const TableState& table, const HiveSource& source);

}  // namespace bergy::maintain
