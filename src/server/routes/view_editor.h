#pragma once

#include <map>
#include <utility>
#include "format/json.h"
#include "format/view_metadata.h"

namespace bergy::server {

/// Applies the protocol's view updates.
class ViewEditor {
 public:
  static constexpr int32_t kLastAdded = -1;

  explicit ViewEditor(format::ViewMetadata view) : view_(std::move(view)) {}

  void apply(format::Json update);
  void add_schema(format::Json schema);
  void add_version(format::ViewVersion version);
  void make_current(int32_t id);
  format::ViewMetadata finish();

 private:
  format::ViewMetadata view_;
  int32_t last_schema_ = kLastAdded;
  int32_t last_version_ = kLastAdded;
  std::map<int32_t, int64_t> new_version_times_;
};

}  // namespace bergy::server
