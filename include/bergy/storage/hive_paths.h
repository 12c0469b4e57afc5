// Reads the partition values that Hive's layout puts in paths, as in `region=eu/day=2026-03-02`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bergy/types.h"

namespace bergy {

struct FolderValue {
  std::string key;
  /// Nothing for NULL.
  std::optional<std::string> value;
};

/// What those of the folders' names say that are `key=value`, with their percent-coding undone.
std::vector<FolderValue> folder_values(const std::vector<std::string>& folders);

/// The text itself, or nothing if it is Hive's word for NULL.
std::optional<std::string> hive_partition_value(const std::string& text);

/// The narrowest of int, long, date and string that spells every value as it is written.
Type infer_partition_type(const std::set<std::string>& values);

}  // namespace bergy
