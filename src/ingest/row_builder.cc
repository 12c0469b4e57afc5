#include "ingest/row_builder.h"

#include <arrow/api.h>

#include <format>
#include <unordered_set>
#include <utility>

#include "data/arrow_status.h"
#include "data/arrow_values.h"
#include "format/text.h"
#include "format/values.h"
#include "ingest/json_lines.h"
#include "ingest/names.h"
#include "ingest/variant_cell.h"

namespace bergy::ingest {
namespace {

using data::check;

/// A field, its Arrow builder, and the same for its children.
struct Node {
  const Field* field;
  arrow::ArrayBuilder* builder;
  std::vector<Node> children;
  /// Of a struct: the name and the child that each position of the previous object had.
  std::vector<std::pair<std::string, size_t>> matches;
  /// The number of the last object that gave this field a value.
  int64_t last_object = -1;

  template <typename Builder>
  Builder& as() const {
    return static_cast<Builder&>(*builder);
  }
};

Node make_node(const Field& field, arrow::ArrayBuilder* builder) {
  Node node{.field = &field, .builder = builder};
  const std::vector<Field>& children = field.type.fields();
  if (field.type.kind() == TypeKind::kList) {
    node.children.push_back(make_node(children[0], node.as<arrow::ListBuilder>().value_builder()));
  } else if (field.type.kind() == TypeKind::kMap) {
    node.children.push_back(make_node(children[0], node.as<arrow::MapBuilder>().key_builder()));
    node.children.push_back(make_node(children[1], node.as<arrow::MapBuilder>().item_builder()));
  } else {
    for (size_t i = 0; i < children.size(); ++i) {
      node.children.push_back(make_node(children[i], builder->child(static_cast<int>(i))));
    }
  }
  return node;
}

size_t match_member(Node& parent, size_t position, std::string_view name) {
  if (position < parent.matches.size() && parent.matches[position].first == name) {
    return parent.matches[position].second;
  }
  const std::vector<Field>& fields = parent.field->type.fields();
  const std::optional<size_t> child = find_field(fields, name);
  if (!child) throw CellError(describe_unknown_column(fields, name));
  if (position == parent.matches.size()) parent.matches.emplace_back();
  parent.matches[position] = {std::string(name), *child};
  return *child;
}

/// Runs `work`, and adds the name to the path of its error.
template <typename Work>
void within(std::string_view name, const Work& work) {
  try {
    work();
  } catch (CellError& error) {
    error.add_parent(name.empty() ? "\"\"" : name);
    throw;
  }
}

[[noreturn]] void refuse_shape(const Cell& cell, const Type& type) {
  throw CellError(std::format("{} is not a valid {}",
                              quote_value(cell.is_nested() ? to_json(cell) : std::string(cell.text)),
                              type.to_string()));
}

/// A CSV field holds a nested value as JSON.
bool holds_json(const Cell& cell) {
  const std::string_view text = format::trim(cell.text);
  return cell.kind == Cell::Kind::kUntyped && (text.starts_with('{') || text.starts_with('['));
}

void append_null(const Node& node) {
  if (node.field->required) throw CellError("the column is required, and this row has no value for it");
  check(node.builder->AppendNull());
}

}  // namespace

class RowBuilder::Impl {
 public:
  Impl(const Schema& schema, ValueReader values)
      : schema_(data::to_arrow_schema(schema)),
        row_{.type = types::struct_of(schema.fields)},
        builder_(data::unwrap(arrow::MakeBuilder(arrow::struct_(schema_->fields())))),
        root_(make_node(row_, builder_.get())),
        values_(std::move(values)) {}

  void append_row(const Cell& row) { append_struct(root_, row); }

  data::BatchPtr finish() {
    const auto rows = std::static_pointer_cast<arrow::StructArray>(data::unwrap(builder_->Finish()));
    return arrow::RecordBatch::Make(schema_, rows->length(), rows->fields());
  }

 private:
  void append(Node& node, const Cell& cell) {
    const Type& type = node.field->type;
    if (cell.kind == Cell::Kind::kNull) {
      append_null(node);
    } else if (type.kind() == TypeKind::kString) {
      check(node.as<arrow::StringBuilder>().Append(cell.is_nested() ? to_json(cell) : cell.text));
    } else if (type.kind() == TypeKind::kVariant) {
      append_variant(node, cell);
    } else if (cell.is_nested()) {
      append_nested(node, cell);
    } else if (const std::string_view text = format::trim(cell.text); text.empty()) {
      append_empty(node, cell);
    } else if (type.is_nested()) {
      if (!holds_json(cell)) refuse_shape(cell, type);
      append_nested(node, json_.parse(text));
    } else {
      append_primitive(node, text, cell.kind);
    }
  }

  static void append_empty(const Node& node, const Cell& cell) {
    if (node.field->type.kind() == TypeKind::kBinary && cell.text.empty()) {
      check(node.builder->AppendEmptyValue());
    } else {
      append_null(node);
    }
  }

  void append_variant(const Node& node, const Cell& cell) {
    data::append_value(*node.builder, to_variant(holds_json(cell) ? json_.parse(cell.text) : cell),
                       node.field->type);
  }

  void append_primitive(const Node& node, std::string_view text, Cell::Kind kind) {
    const Type& type = node.field->type;
    // A JSON number is spelt in one way everywhere.
    const auto number = [&] { return kind == Cell::Kind::kNumber ? text : values_.plain_number(text, type); };
    switch (type.kind()) {
      case TypeKind::kBoolean:
        return check(node.as<arrow::BooleanBuilder>().Append(ValueReader::boolean(text, type)));
      case TypeKind::kInt:
        return check(node.as<arrow::Int32Builder>().Append(
            static_cast<int32_t>(ValueReader::integer(number(), type))));
      case TypeKind::kLong:
        return check(node.as<arrow::Int64Builder>().Append(ValueReader::integer(number(), type)));
      case TypeKind::kFloat:
        return check(
            node.as<arrow::FloatBuilder>().Append(static_cast<float>(ValueReader::floating(number(), type))));
      case TypeKind::kDouble:
        return check(node.as<arrow::DoubleBuilder>().Append(ValueReader::floating(number(), type)));
      case TypeKind::kDecimal: {
        const Int128 unscaled = ValueReader::decimal(number(), type);
        return check(node.as<arrow::Decimal128Builder>().Append(
            arrow::Decimal128(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled))));
      }
      case TypeKind::kDate: return check(node.as<arrow::Date32Builder>().Append(values_.date(text, type)));
      case TypeKind::kTime: return check(node.as<arrow::Time64Builder>().Append(values_.time(text, type)));
      case TypeKind::kTimestamp:
      case TypeKind::kTimestampTz:
      case TypeKind::kTimestampNs:
      case TypeKind::kTimestampTzNs:
        return check(node.as<arrow::TimestampBuilder>().Append(values_.timestamp(text, type)));
      default: return data::append_value(*node.builder, ValueReader::other(text, type), type);
    }
  }

  void append_nested(Node& node, const Cell& cell) {
    const TypeKind kind = node.field->type.kind();
    if (kind == TypeKind::kStruct && cell.kind == Cell::Kind::kObject) {
      append_struct(node, cell);
    } else if (kind == TypeKind::kMap && cell.kind == Cell::Kind::kObject) {
      append_map(node, cell);
    } else if (kind == TypeKind::kList && cell.kind == Cell::Kind::kList) {
      check(node.as<arrow::ListBuilder>().Append());
      for (const Cell& element : cell.items) within("element", [&] { append(node.children[0], element); });
    } else {
      refuse_shape(cell, node.field->type);
    }
  }

  void append_map(Node& node, const Cell& cell) {
    check(node.as<arrow::MapBuilder>().Append());
    const Node& key = node.children[0];
    std::unordered_set<Value, format::ValueHash> keys;
    for (const Cell& entry : cell.items) {
      within("key", [&] {
        // Keys are compared as values, since `1` and `01` are one integer.
        const auto [value, is_new] = keys.insert(ValueReader::other(entry.name, key.field->type));
        if (!is_new) throw CellError(std::format("{} appears twice", quote_value(entry.name)));
        data::append_value(*key.builder, *value, key.field->type);
      });
      within("value", [&] { append(node.children[1], entry); });
    }
  }

  void append_struct(Node& node, const Cell& cell) {
    const int64_t object = node.builder->length();
    check(node.as<arrow::StructBuilder>().Append());
    for (size_t i = 0; i < cell.items.size(); ++i) {
      const Cell& member = cell.items[i];
      within(member.name, [&] {
        Node& child = node.children[match_member(node, i, member.name)];
        if (std::exchange(child.last_object, object) == object)
          throw CellError("the row has this column twice");
        append(child, member);
      });
    }
    if (cell.items.size() == node.children.size()) return;
    for (const Node& child : node.children) {
      if (child.last_object == object) continue;
      if (child.field->write_default.is_null()) {
        within(child.field->name, [&] { append_null(child); });
      } else {
        data::append_value(*child.builder, child.field->write_default, child.field->type);
      }
    }
  }

  std::shared_ptr<arrow::Schema> schema_;
  Field row_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  Node root_;
  ValueReader values_;
  JsonParser json_;
};

RowBuilder::RowBuilder(const Schema& schema, ValueReader values)
    : impl_(std::make_unique<Impl>(schema, std::move(values))) {}

RowBuilder::~RowBuilder() = default;

void RowBuilder::append(const Cell& row) { impl_->append_row(row); }

data::BatchPtr RowBuilder::finish() { return impl_->finish(); }

}  // namespace bergy::ingest
