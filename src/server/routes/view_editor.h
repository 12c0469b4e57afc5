// Changes a view's metadata as the updates of a REST request say.
#pragma once

#include <map>
#include <utility>

#include "base/json.h"
#include "bergy/engine/view_metadata.h"

namespace bergy::server {

/// Applies the protocol's view updates.
class ViewEditor {
 public:
  static constexpr int32_t kLastAdded = -1;

  explicit ViewEditor(ViewMetadata view) : view_(std::move(view)) {}

  void apply(Json update);
  void add_schema(Json schema);
  void add_version(ViewVersion version);
  void make_current(int32_t id);
  ViewMetadata finish();

 private:
  ViewMetadata view_;
  int32_t last_schema_ = kLastAdded;
  int32_t last_version_ = kLastAdded;
  std::map<int32_t, int64_t> new_version_times_;
};

}  // namespace bergy::server
