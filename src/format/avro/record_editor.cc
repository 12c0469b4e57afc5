#include "format/avro/record_editor.h"

#include <algorithm>

#include "format/avro/container.h"

namespace bergy::avro {

RecordEditor::RecordEditor(const Node& schema, Decoder& records) { read_fields(schema, records); }

void RecordEditor::read_fields(const Node& record, Decoder& records) {
  const auto taken_since = [&](std::string_view before) {
    return std::string(before.substr(0, before.size() - records.remaining()));
  };
  for (const Node& field : record.children) {
    std::string_view before = records.rest();
    const Node& chosen = records.read_branch(field);
    Part& part = parts_.emplace_back(&field, taken_since(before));
    if (chosen.kind == Kind::kRecord) {
      read_fields(chosen, records);
    } else if (chosen.kind != Kind::kNull) {
      before = records.rest();
      records.skip(chosen);
      part.value = taken_since(before);
    }
  }
}

const RecordEditor::Part* RecordEditor::find(int32_t field_id) const {
  const auto part =
      std::ranges::find_if(parts_, [&](const Part& other) { return other.node->field_id == field_id; });
  return part != parts_.end() && part->value ? &*part : nullptr;
}

std::string* RecordEditor::cleared_value(int32_t field_id) {
  const Part* part = find(field_id);
  return part != nullptr ? &parts_[part - parts_.data()].value.emplace() : nullptr;
}

std::optional<std::string> RecordEditor::text(int32_t field_id) const {
  const Part* part = find(field_id);
  return part != nullptr ? std::optional(std::string(Decoder(*part->value).read_bytes())) : std::nullopt;
}

std::optional<int64_t> RecordEditor::number(int32_t field_id) const {
  const Part* part = find(field_id);
  return part != nullptr ? std::optional(Decoder(*part->value).read_long()) : std::nullopt;
}

void RecordEditor::set_text(int32_t field_id, std::string_view text) {
  if (std::string* value = cleared_value(field_id)) Encoder(*value).write_bytes(text);
}

void RecordEditor::set_number(int32_t field_id, int64_t number) {
  if (std::string* value = cleared_value(field_id)) Encoder(*value).write_long(number);
}

void RecordEditor::set_null(int32_t field_id) {
  const Part* found = find(field_id);
  if (found == nullptr || found->node->kind != Kind::kUnion) return;
  const std::vector<Node>& branches = found->node->children;
  Part& part = parts_[found - parts_.data()] = {found->node};
  Encoder(part.branch).write_long(std::ranges::find(branches, Kind::kNull, &Node::kind) - branches.begin());
}

void RecordEditor::edit_map(
    int32_t field_id, const std::function<std::optional<std::string>(int32_t, std::string_view)>& change) {
  const Part* part = find(field_id);
  if (part == nullptr) return;
  const std::string stored = *part->value;
  Decoder pairs(stored);
  Encoder out(*cleared_value(field_id));
  while (int64_t count = pairs.read_item_count()) {
    for (; count > 0; --count) {
      const int32_t key = pairs.read_int();
      if (const std::optional<std::string> value = change(key, pairs.read_bytes())) {
        out.write_long(1);
        out.write_long(key);
        out.write_bytes(*value);
      }
    }
  }
  out.write_long(0);
}

void RecordEditor::write(Encoder out) const {
  for (const Part& part : parts_) {
    out.write_fixed(part.branch);
    if (part.value) out.write_fixed(*part.value);
  }
}

std::string edit_records(std::string_view file, const std::function<void(RecordEditor&)>& edit) {
  ContainerReader reader(file);
  Properties metadata = reader.metadata();
  std::erase_if(metadata, [](const auto& pair) { return pair.first.starts_with("avro."); });
  ContainerWriter writer(reader.metadata().at("avro.schema"), metadata, {});
  while (std::optional<Block> block = reader.next_block()) {
    for (int64_t i = 0; i < block->record_count; ++i) {
      RecordEditor record(*reader.schema(), block->records);
      edit(record);
      record.write(writer.encoder());
      writer.end_record();
    }
  }
  return writer.finish();
}

}  // namespace bergy::avro
