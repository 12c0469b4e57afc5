// Reads the partition values in the folders of Hive's layout, and infers their types.
#include "bergy/storage/hive_paths.h"

#include <algorithm>

#include "base/encodings.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"

namespace bergy {

std::optional<std::string> hive_partition_value(const std::string& text) {
  return text == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(text);
}

std::vector<FolderValue> folder_values(const std::vector<std::string>& folders) {
  std::vector<FolderValue> values;
  for (const std::string& name : folders) {
    if (const size_t equals = name.find('='); equals != std::string::npos)
      values.push_back({percent_decode(name.substr(0, equals)),
                        hive_partition_value(percent_decode(name.substr(equals + 1)))});
  }
  return values;
}

Type infer_partition_type(const std::set<std::string>& values) {
  for (const Type& type : {types::int32(), types::int64(), types::date()}) {
    try {
      const auto keeps_spelling = [&](const std::string& text) {
        return to_text(parse_value(text, type), type) == text;
      };
      if (!values.empty() && std::ranges::all_of(values, keeps_spelling)) return type;
    } catch (const InvalidInputError&) {
      // The next type may fit.
    }
  }
  return types::string();
}

}  // namespace bergy
