// The public way to read a table's record of progress.
#include "api/access.h"
#include "api/handles.h"
#include "bergy/engine/progress_record.h"
#include "bergy/transaction.h"
#include "table/progress/record.h"

namespace bergy {

std::optional<std::string> Transaction::progress_value(const std::string& name,
                                                       const std::string& branch) const {
  return table::ProgressRecord(impl_->transaction->state(), branch).value(name);
}

struct ProgressReader::Impl {
  table::ProgressRecord record;
  std::set<std::string> staged_keys;
};

ProgressReader::ProgressReader(const TableState& table, const std::string& branch)
    : impl_(new Impl{{table, branch}, table::staged_keys(*table.metadata)}) {}

std::vector<bool> ProgressReader::has_keys(std::span<const std::string> keys) const {
  std::vector<bool> found = impl_->record.has_keys(keys);
  for (size_t i = 0; i < keys.size(); ++i) found[i] = found[i] || impl_->staged_keys.contains(keys[i]);
  return found;
}

std::vector<std::optional<std::string>> ProgressReader::values(std::span<const std::string> names) const {
  return impl_->record.values(names);
}

}  // namespace bergy
