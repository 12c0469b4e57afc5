// Matches a writer's Avro fields to the known ones once, so that records decode without checks.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "bergy/error.h"
#include "bergy/types.h"
#include "format/avro/binary.h"

namespace bergy::avro {

/// Whether a value written as `node` can be decoded as `type`, one of those that Iceberg's own records use.
bool is_stored_as(const Node& node, const Type& type);

/// How to decode one kind of record: the writer's fields in their order, each matched to a field that we
/// know by its id or, if the writer gave none, by name. It is checked once, so decoding need not check.
template <typename Id>
class RecordPlan {
 public:
  /// `written` must outlive the plan. Throws CorruptFileError if a known field has another type.
  RecordPlan(const Node& written, const std::vector<Field>& known) {
    if (written.kind != Kind::kRecord) throw CorruptFileError("'" + written.name + "' is not a record");
    for (const Node& node : written.children) {
      const auto field = node.field_id ? std::ranges::find(known, *node.field_id, &Field::id)
                                       : std::ranges::find(known, node.name, &Field::name);
      if (field != known.end() && !is_stored_as(node, field->type)) {
        throw CorruptFileError("'" + node.name + "' is not of the type " + field->type.to_string());
      }
      steps_.push_back(
          {&node, field == known.end() ? std::nullopt : std::optional(static_cast<Id>(field->id))});
    }
  }

  /// The field's schema without its null branch; null if the writer left the field out.
  const Node* find(Id id) const {
    const auto step = std::ranges::find(steps_, std::optional(id), &Step::id);
    return step == steps_.end() ? nullptr : &step->node->without_null();
  }

  /// As `find`, but throws CorruptFileError, with `name`, if the field is not there.
  const Node& require(Id id, const std::string& name) const {
    if (const Node* node = find(id)) return *node;
    throw CorruptFileError("its records have no '" + name + "'");
  }

  /// Decodes a record. `read(id, node)` must consume each known field that is not null.
  template <typename Read>
  void run(Decoder& in, const Read& read) const {
    for (const Step& step : steps_) {
      const Node& node = in.read_branch(*step.node);
      if (node.kind == Kind::kNull) continue;
      if (step.id) {
        read(*step.id, node);
      } else {
        in.skip(node);
      }
    }
  }

 private:
  struct Step {
    const Node* node;
    std::optional<Id> id;
  };

  std::vector<Step> steps_;
};

/// Calls `read(item schema)` for each item of an array that is not null.
template <typename Read>
void for_each_item(Decoder& in, const Node& array, const Read& read) {
  while (int64_t count = in.read_item_count()) {
    while (count-- > 0) {
      const Node& item = in.read_branch(array.children[0]);
      if (item.kind != Kind::kNull) read(item);
    }
  }
}

}  // namespace bergy::avro
