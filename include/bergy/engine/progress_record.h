// Asks a branch's record of progress about many keys or values at once.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"

namespace bergy {

/// A question throws InvalidInputError if its answer depends on history that another engine has removed.
class ProgressReader {
 public:
  /// `branch` is `main` if empty.
  explicit ProgressReader(const TableState& table, const std::string& branch = "");

  /// For each idempotency key, whether a write with it was committed to the branch or is staged for audit.
  std::vector<bool> has_keys(std::span<const std::string> keys) const;
  /// What the writes' ProgressValues have stored under these names.
  std::vector<std::optional<std::string>> values(std::span<const std::string> names) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace bergy
