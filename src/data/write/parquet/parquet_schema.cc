#include "data/write/parquet/parquet_schema.h"

#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/variant_fields.h"
#include "data/write/file_encoder.h"
#include "format/avro/schema.h"

namespace bergy::data {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;
using parquet::schema::PrimitiveNode;
using Physical = parquet::Type;

struct Storage {
  Physical::type physical;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
  int length = -1;
};

Storage decimal_storage(const Type& type) {
  const auto logical = LogicalType::Decimal(type.precision(), type.scale());
  if (type.precision() <= 9) return {Physical::INT32, logical};
  if (type.precision() <= 18) return {Physical::INT64, logical};
  return {Physical::FIXED_LEN_BYTE_ARRAY, logical, decimal_byte_width(type.precision())};
}

Storage geospatial_storage(const Type& type) {
  using Algorithm = LogicalType::EdgeInterpolationAlgorithm;
  static const std::map<std::string, Algorithm> algorithms = {{"spherical", Algorithm::SPHERICAL},
                                                              {"vincenty", Algorithm::VINCENTY},
                                                              {"thomas", Algorithm::THOMAS},
                                                              {"andoyer", Algorithm::ANDOYER},
                                                              {"karney", Algorithm::KARNEY}};
  const std::string crs = type.crs() == types::geometry().crs() ? "" : type.crs();
  if (type.kind() == TypeKind::kGeometry) return {Physical::BYTE_ARRAY, LogicalType::Geometry(crs)};
  const auto algorithm = algorithms.find(to_lower(type.algorithm()));
  if (algorithm == algorithms.end()) throw UnsupportedError("cannot write the type " + type.to_string());
  return {Physical::BYTE_ARRAY, LogicalType::Geography(crs, algorithm->second)};
}

Storage storage_of(const Type& type) {
  constexpr auto kMicros = LogicalType::TimeUnit::MICROS;
  constexpr auto kNanos = LogicalType::TimeUnit::NANOS;
  switch (type.kind()) {
    case TypeKind::kUnknown: return {Physical::INT32, LogicalType::Null()};
    case TypeKind::kBoolean: return {Physical::BOOLEAN};
    case TypeKind::kInt: return {Physical::INT32};
    case TypeKind::kLong: return {Physical::INT64};
    case TypeKind::kFloat: return {Physical::FLOAT};
    case TypeKind::kDouble: return {Physical::DOUBLE};
    case TypeKind::kDecimal: return decimal_storage(type);
    case TypeKind::kDate: return {Physical::INT32, LogicalType::Date()};
    case TypeKind::kTime: return {Physical::INT64, LogicalType::Time(false, kMicros)};
    case TypeKind::kTimestamp: return {Physical::INT64, LogicalType::Timestamp(false, kMicros)};
    case TypeKind::kTimestampTz: return {Physical::INT64, LogicalType::Timestamp(true, kMicros)};
    case TypeKind::kTimestampNs: return {Physical::INT64, LogicalType::Timestamp(false, kNanos)};
    case TypeKind::kTimestampTzNs: return {Physical::INT64, LogicalType::Timestamp(true, kNanos)};
    case TypeKind::kString: return {Physical::BYTE_ARRAY, LogicalType::String()};
    case TypeKind::kUuid: return {Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16};
    case TypeKind::kFixed: return {Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::None(), type.length()};
    case TypeKind::kGeometry:
    case TypeKind::kGeography: return geospatial_storage(type);
    default: return {Physical::BYTE_ARRAY};
  }
}

class SchemaBuilder {
 public:
  explicit SchemaBuilder(const VariantLayouts& layouts) : layouts_(layouts) {}

  ParquetSchema build(const Schema& schema) && {
    const NodePtr root = GroupNode::Make("table", Repetition::REQUIRED, struct_nodes(schema.fields));
    return {std::static_pointer_cast<GroupNode>(root), std::move(leaves_)};
  }

 private:
  NodeVector struct_nodes(const std::vector<Field>& fields) {
    if (fields.empty()) throw UnsupportedError("Parquet cannot store a struct that has no fields");
    NodeVector nodes;
    for (int index = 0; index < std::ssize(fields); ++index) {
      if (!is_omitted(fields[index], fields)) nodes.push_back(node(fields[index], index));
    }
    return nodes;
  }

  NodeVector variant_nodes(const Field& field) {
    NodeVector nodes;
    const auto layout = layouts_.find(field.id);
    for (const char* name : {"metadata", "value"}) {
      if (!nodes.empty() && layout != layouts_.end()) return with_shredded(nodes, field, layout->second);
      leaves_.push_back({field.id, field.type, path_});
      leaves_.back().path.push_back({static_cast<int>(nodes.size()), false});
      nodes.push_back(PrimitiveNode::Make(name, Repetition::REQUIRED, Physical::BYTE_ARRAY));
    }
    return nodes;
  }

  /// Adds `value` and `typed_value`.
  NodeVector with_shredded(NodeVector nodes, const Field& field, const VariantLayout& layout) {
    // The bounds of a primitive's `value` tell whether it has more than nulls.
    path_.push_back({static_cast<int>(nodes.size()), true});
    leaves_.push_back({field.id, layout.parts.empty() ? types::binary() : field.type, path_, true});
    nodes.push_back(PrimitiveNode::Make("value", Repetition::OPTIONAL, Physical::BYTE_ARRAY));
    ++path_.back().index;
    nodes.push_back(layout.parts.empty() ? typed_leaf(field, layout) : typed_group(field, layout));
    path_.pop_back();
    return nodes;
  }

  NodePtr typed_leaf(const Field& field, const VariantLayout& layout) {
    leaves_.push_back({field.id, variant::type_of(layout.type, layout.scale), path_, true});
    Storage storage = storage_of(leaves_.back().type);
    if (layout.type == variant::Primitive::kInt8) storage.logical = LogicalType::Int(8, true);
    if (layout.type == variant::Primitive::kInt16) storage.logical = LogicalType::Int(16, true);
    return PrimitiveNode::Make("typed_value", Repetition::OPTIONAL, storage.logical, storage.physical,
                               storage.length);
  }

  NodePtr typed_group(const Field& field, const VariantLayout& layout) {
    const bool is_object = layout.kind == variant::Node::Kind::kObject;
    NodeVector parts;
    for (const VariantLayout& part : layout.parts) {
      path_.push_back({static_cast<int>(parts.size()), false});
      parts.push_back(GroupNode::Make(is_object ? part.key : "element", Repetition::REQUIRED,
                                      with_shredded({}, field, part)));
      path_.pop_back();
    }
    if (is_object) return GroupNode::Make("typed_value", Repetition::OPTIONAL, parts);
    return GroupNode::Make("typed_value", Repetition::OPTIONAL,
                           {GroupNode::Make("list", Repetition::REPEATED, parts)}, LogicalType::List());
  }

  NodePtr node(const Field& field, int index) {
    path_.push_back({index, !field.required});
    NodePtr result = node_at_path(field);
    path_.pop_back();
    return result;
  }

  NodePtr node_at_path(const Field& field) {
    // Java's readers convert the schema to Avro's, so they need names that Avro allows.
    const std::string name = avro::escape_name(field.name);
    const auto repetition = field.required ? Repetition::REQUIRED : Repetition::OPTIONAL;
    const auto group = [&](const NodeVector& children, const std::shared_ptr<const LogicalType>& logical) {
      return GroupNode::Make(name, repetition, children, logical, field.id);
    };
    const std::vector<Field>& children = field.type.fields();
    switch (field.type.kind()) {
      case TypeKind::kStruct: return group(struct_nodes(children), nullptr);
      case TypeKind::kVariant: return group(variant_nodes(field), LogicalType::Variant());
      case TypeKind::kList:
        return group({GroupNode::Make("list", Repetition::REPEATED, {node(children[0], 0)})},
                     LogicalType::List());
      case TypeKind::kMap:
        return group({GroupNode::Make("key_value", Repetition::REPEATED,
                                      {node(children[0], 0), node(children[1], 1)})},
                     LogicalType::Map());
      default: break;
    }
    leaves_.push_back({field.id, field.type, path_});
    const Storage storage = storage_of(field.type);
    return PrimitiveNode::Make(name, repetition, storage.logical, storage.physical, storage.length, field.id);
  }

  const VariantLayouts& layouts_;
  std::vector<ParquetLeaf::Step> path_;
  std::vector<ParquetLeaf> leaves_;
};

}  // namespace

ParquetSchema parquet_schema(const Schema& schema, const VariantLayouts& layouts) {
  return SchemaBuilder(layouts).build(schema);
}

}  // namespace bergy::data
