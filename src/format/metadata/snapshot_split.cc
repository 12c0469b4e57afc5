#include "format/metadata/snapshot_split.h"

#include <simdjson.h>

#include <utility>

#include "base/text.h"
#include "format/metadata/metadata_json.h"

namespace bergy {
namespace {

namespace ondemand = simdjson::ondemand;

class SnapshotSplitter {
 public:
  explicit SnapshotSplitter(const std::shared_ptr<std::string>& json)
      : json_(json), has_escapes_(json->find('\\') != std::string::npos) {}

  /// Throws simdjson_error for anything malformed or of an unexpected type.
  std::optional<SplitMetadata> split() {
    json_->reserve(json_->size() + simdjson::SIMDJSON_PADDING);
    document_ = parser_.iterate(json_->data(), json_->size(), json_->capacity());
    ondemand::value list = document_.find_field("snapshots");
    const char* start = list.raw_json_token().data();
    SplitMetadata split;
    for (ondemand::value item : list.get_array()) {
      std::optional<ListedSnapshot> snapshot = read_snapshot(item);
      if (!snapshot) return std::nullopt;
      split.snapshots.push_back(std::move(*snapshot));
    }
    const std::string_view all = *json_;
    const char* end = position();
    split.rest.append(all.data(), start).append("[]");
    if (ondemand::value log; document_.find_field("snapshot-log").get(log) == simdjson::SUCCESS) {
      split.rest.append(end, log.raw_json_token().data()).append("[]");
      if (!read_log(log, split.snapshot_log)) return std::nullopt;
      end = position();
    }
    split.rest.append(all.substr(end - all.data()));
    return split;
  }

 private:
  /// Of the next token.
  const char* position() { return document_.current_location().value(); }

  std::optional<ListedSnapshot> read_snapshot(ondemand::value& item) {
    const char* start = item.raw_json_token().data();
    std::optional<int64_t> id;
    bool has_sequence_number = false;
    bool has_time = false;
    bool has_list = false;
    for (ondemand::field field : item.get_object()) {
      const std::string_view key = field.escaped_key();
      ondemand::value& value = field.value();
      if (key == "summary") {
        if (!read_summary(value)) return std::nullopt;
      } else if (key == "manifest-list" || key == "key-id") {
        check_string(value);
        has_list = has_list || key == "manifest-list";
      } else if (const int64_t number = value.get_int64(); key == "snapshot-id" && !id) {
        id = number;
      } else if (key == "timestamp-ms") {
        has_time = true;
      } else if (key == "sequence-number") {
        has_sequence_number = true;
      } else if (!is_usual_option(key, number)) {
        return std::nullopt;
      }
    }
    if (!id || !has_time || !has_list) return std::nullopt;
    return ListedSnapshot(*id, trim({start, position()}), has_sequence_number, json_);
  }

  /// Returns whether each entry has its two fields and no other.
  static bool read_log(ondemand::value& log, std::vector<SnapshotLogEntry>& entries) {
    for (ondemand::object item : log.get_array()) {
      std::optional<int64_t> time;
      std::optional<int64_t> id;
      for (ondemand::field field : item) {
        const std::string_view key = field.escaped_key();
        std::optional<int64_t>& number = key == "snapshot-id" ? id : time;
        if (number || (key != "snapshot-id" && key != "timestamp-ms")) return false;
        number = field.value().get_int64().value();
      }
      if (!time || !id) return false;
      entries.push_back({*time, *id});
    }
    return true;
  }

  static bool is_usual_option(std::string_view key, int64_t number) {
    return (key == "parent-snapshot-id" && number != kNoSnapshot) ||
           (key == "schema-id" && std::in_range<int32_t>(number)) || key == "first-row-id" ||
           key == "added-rows";
  }

  /// Returns whether it names its operation.
  bool read_summary(ondemand::value& summary) const {
    bool has_operation = false;
    for (ondemand::field field : summary.get_object()) {
      has_operation = has_operation || field.escaped_key() == "operation";
      if (has_escapes_) field.unescaped_key(false).value();
      check_string(field.value());
    }
    return has_operation;
  }

  /// The first pass over the text has checked all of a string but its escapes.
  void check_string(ondemand::value& value) const {
    if (has_escapes_) {
      value.get_string().value();
    } else {
      value.get_raw_json_string().value();
    }
  }

  std::shared_ptr<std::string> json_;
  bool has_escapes_;
  ondemand::parser parser_;
  ondemand::document document_;
};

}  // namespace

std::optional<SplitMetadata> split_off_snapshots(const std::shared_ptr<std::string>& json) {
  try {
    return SnapshotSplitter(json).split();
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

}  // namespace bergy
