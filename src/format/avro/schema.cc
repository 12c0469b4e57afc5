#include "format/avro/schema.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/type_limits.h"

namespace bergy::avro {
namespace {

// In the order of Kind.
constexpr auto kPrimitiveNames =
    std::to_array<std::string_view>({"null", "boolean", "int", "long", "float", "double", "bytes", "string"});

// Named types that refer to each other can describe an exponentially large tree in a short text.
constexpr size_t kMaxNodes = 1'000'000;
// A level of an Iceberg type takes up to three.
constexpr size_t kMaxLevels = 400;
// Each costs time in every record, which the size of the data does not bound.
constexpr size_t kMaxEmptyTypes = 20'000;

/// What a copy costs, in nodes. Long names count as several.
size_t weight_of(const Node& node, size_t level = 1) {
  if (level > kMaxLevels)
    throw CorruptFileError(formatted("its Avro schema is nested more than {} levels deep", kMaxLevels));
  size_t bytes = sizeof node + node.name.size() + node.logical_type.size();
  for (const std::string& symbol : node.symbols) bytes += sizeof(std::string) + symbol.size();
  size_t weight = bytes / sizeof node;
  for (const Node& child : node.children) weight += weight_of(child, level + 1);
  return weight;
}

/// Adds the types that take no bytes to `count`, and returns whether this is one.
bool count_empty_types(const Node& node, size_t& count) {
  bool is_empty =
      node.kind == Kind::kNull || node.kind == Kind::kRecord || (node.kind == Kind::kFixed && node.size == 0);
  for (const Node& child : node.children) {
    if (node.kind != Kind::kUnion || child.kind != Kind::kNull) is_empty &= count_empty_types(child, count);
  }
  count += is_empty ? 1 : 0;
  return is_empty;
}

class SchemaParser {
 public:
  Node parse(Json json) {
    if (json.is_string()) return by_name(json.as_view());
    if (json.is_array()) {
      Node node{.kind = Kind::kUnion};
      for (const Json branch : json.items()) node.children.push_back(parse(branch));
      return node;
    }
    const Json type = json["type"];
    const std::string name = defined_name(json);
    const std::string outer = namespace_;
    if (!name.empty()) namespace_ = name.substr(0, name.rfind('.') + 1);
    Node node = type.is_string() ? parse_object(json, type.as_view()) : parse(type);
    namespace_ = outer;
    // Kafka Connect names its own logical types under the first two. The last that is there counts.
    for (const char* key : {"connect.type", "connect.name", "logicalType"}) {
      if (const auto logical = json.find(key)) node.logical_type = logical->as_string();
    }
    if (const auto precision = json.find("precision")) node.precision = precision->as_int32();
    if (const auto scale = json.find("scale")) node.scale = scale->as_int32();
    if (const auto utc = json.find("adjust-to-utc")) {
      node.adjust_to_utc = utc->is_bool() ? utc->as_bool() : utc->as_view() == "true";
    }
    if (!name.empty()) {
      named_.insert_or_assign(name, copy_of(node));
      full_names_.insert_or_assign(short_name(name), name);
    }
    return node;
  }

 private:
  static std::string short_name(std::string_view name) {
    return std::string(name.substr(name.rfind('.') + 1));
  }

  /// With its namespace. Empty if the type has no name.
  std::string defined_name(Json json) const {
    std::string name = string_or_empty(json, "name");
    if (name.empty() || name.find('.') != std::string::npos) return name;
    const auto own = json.find("namespace");
    if (!own) return namespace_ + name;
    return own->as_view().empty() ? name : formatted("{}.{}", own->as_view(), name);
  }

  Node by_name(std::string_view name) {
    const auto* const primitive = std::ranges::find(kPrimitiveNames, name);
    if (primitive != kPrimitiveNames.end())
      return {.kind = static_cast<Kind>(primitive - kPrimitiveNames.begin())};
    auto named =
        named_.find(name.find('.') == name.npos ? namespace_ + std::string(name) : std::string(name));
    // Not every writer is exact about namespaces.
    if (const auto latest = full_names_.find(short_name(name));
        named == named_.end() && latest != full_names_.end())
      named = named_.find(latest->second);
    if (named == named_.end()) {
      throw CorruptFileError(formatted("its Avro schema has the unknown or recursive type '{}'", name));
    }
    return copy_of(named->second);
  }

  Node copy_of(const Node& node) {
    copied_nodes_ += weight_of(node);
    if (copied_nodes_ > kMaxNodes) {
      throw CorruptFileError(
          formatted("its Avro schema is too large: its named types come to more than {} nodes", kMaxNodes));
    }
    return node;
  }

  static Node labelled(Node node, std::string name, Json holder, std::string_view id_key) {
    node.name = std::move(name);
    if (const auto id = holder.find(id_key)) {
      node.field_id =
          id->is_string() ? static_cast<int32_t>(parse_integer(id->as_view()).value_or(-1)) : id->as_int32();
    }
    return node;
  }

  Node parse_object(Json json, std::string_view type) {
    Node node;
    if (type == "record") {
      node.kind = Kind::kRecord;
      for (const Json field : json["fields"].items()) {
        std::string name = field.find("iceberg-field-name").value_or(field["name"]).as_string();
        node.children.push_back(labelled(parse(field["type"]), std::move(name), field, "field-id"));
      }
    } else if (type == "array") {
      node.kind = Kind::kArray;
      node.children.push_back(labelled(parse(json["items"]), "element", json, "element-id"));
    } else if (type == "map") {
      node.kind = Kind::kMap;
      node.children.push_back(labelled({.kind = Kind::kString}, "key", json, "key-id"));
      node.children.push_back(labelled(parse(json["values"]), "value", json, "value-id"));
    } else if (type == "fixed") {
      node.kind = Kind::kFixed;
      node.size = json["size"].as_int32();
      if (node.size < 0 || node.size > kMaxFixedLength)
        throw CorruptFileError(
            formatted("its Avro schema has a fixed of {} bytes; the most is {}", node.size, kMaxFixedLength));
    } else if (type == "enum") {
      node.kind = Kind::kEnum;
      for (const Json symbol : json["symbols"].items()) node.symbols.push_back(symbol.as_string());
    } else {
      node = by_name(type);
    }
    return node;
  }

  /// Of the type that is being defined, with a dot at its end unless it is empty.
  std::string namespace_;
  std::map<std::string, Node> named_;
  /// For each name without its namespace, the last type that had it.
  std::map<std::string, std::string> full_names_;
  size_t copied_nodes_ = 0;
};

class SchemaWriter {
 public:
  std::string write(const std::vector<Field>& fields, std::string_view name) {
    write_record(fields, std::string(name));
    return out_.finish();
  }

 private:
  void write_record(const std::vector<Field>& fields, const std::string& record_name) {
    out_.begin_object()
        .key("type")
        .string("record")
        .key("name")
        .string(record_name)
        .key("fields")
        .begin_array();
    for (const Field& field : fields) {
      const std::string name = escape_name(field.name);
      out_.begin_object().key("name").string(name).key("type");
      write_optional(field);
      if (!field.doc.empty()) out_.key("doc").string(field.doc);
      if (!field.required) out_.key("default").raw("null");
      if (name != field.name) out_.key("iceberg-field-name").string(field.name);
      out_.key("field-id").integer(field.id).end_object();
    }
    out_.end_array().end_object();
  }

  void write_optional(const Field& field) {
    const bool is_union = !field.required && field.type.kind() != TypeKind::kUnknown;
    if (is_union) out_.begin_array().string("null");
    write_type(field.type, field.id);
    if (is_union) out_.end_array();
  }

  // Avro forbids defining a name twice, so the later uses refer to the first.
  void write_fixed(const std::string& name, int size, const Type& type) {
    if (!defined_.insert(name).second) {
      out_.string(name);
      return;
    }
    out_.begin_object().key("type").string("fixed").key("name").string(name).key("size").integer(size);
    if (type.kind() == TypeKind::kUuid) out_.key("logicalType").string("uuid");
    if (type.kind() == TypeKind::kDecimal) {
      out_.key("logicalType").string("decimal");
      out_.key("precision").integer(type.precision()).key("scale").integer(type.scale());
    }
    out_.end_object();
  }

  void write_logical(std::string_view type, std::string_view logical,
                     std::optional<bool> utc = std::nullopt) {
    out_.begin_object().key("type").string(type).key("logicalType").string(logical);
    if (utc) out_.key("adjust-to-utc").boolean(*utc);
    out_.end_object();
  }

  void write_map(const Field& key, const Field& value) {
    out_.begin_object().key("type");
    if (key.type.kind() == TypeKind::kString) {
      out_.string("map").key("key-id").integer(key.id).key("value-id").integer(value.id).key("values");
      write_optional(value);
    } else {
      out_.string("array").key("logicalType").string("map").key("items");
      write_record({key, value}, formatted("k{}_v{}", key.id, value.id));
    }
    out_.end_object();
  }

  void write_type(const Type& type, int32_t field_id) {
    switch (type.kind()) {
      case TypeKind::kUnknown: out_.string("null"); break;
      case TypeKind::kBoolean:
      case TypeKind::kInt:
      case TypeKind::kLong:
      case TypeKind::kFloat:
      case TypeKind::kDouble:
      case TypeKind::kString: out_.string(type.to_string()); break;
      case TypeKind::kBinary:
      case TypeKind::kGeometry:
      case TypeKind::kGeography: out_.string("bytes"); break;
      case TypeKind::kDate: write_logical("int", "date"); break;
      case TypeKind::kTime: write_logical("long", "time-micros"); break;
      case TypeKind::kTimestamp: write_logical("long", "timestamp-micros", false); break;
      case TypeKind::kTimestampTz: write_logical("long", "timestamp-micros", true); break;
      case TypeKind::kTimestampNs: write_logical("long", "timestamp-nanos", false); break;
      case TypeKind::kTimestampTzNs: write_logical("long", "timestamp-nanos", true); break;
      case TypeKind::kUuid: write_fixed("uuid_fixed", 16, type); break;
      case TypeKind::kFixed: write_fixed(formatted("fixed_{}", type.length()), type.length(), type); break;
      case TypeKind::kDecimal:
        write_fixed(formatted("decimal_{}_{}", type.precision(), type.scale()),
                    decimal_byte_width(type.precision()), type);
        break;
      case TypeKind::kVariant:
        out_.begin_object().key("type").string("record").key("name").string(formatted("r{}", field_id));
        out_.key("logicalType").string("variant").key("fields");
        out_.raw(R"([{"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}])").end_object();
        break;
      case TypeKind::kStruct: write_record(type.fields(), formatted("r{}", field_id)); break;
      case TypeKind::kList:
        out_.begin_object()
            .key("type")
            .string("array")
            .key("element-id")
            .integer(type.fields()[0].id)
            .key("items");
        write_optional(type.fields()[0]);
        out_.end_object();
        break;
      case TypeKind::kMap: write_map(type.fields()[0], type.fields()[1]); break;
    }
  }

  JsonWriter out_;
  std::set<std::string> defined_;
};

}  // namespace

const Node& Node::without_null() const {
  if (kind != Kind::kUnion) return *this;
  const auto is_value = [](const Node& branch) { return branch.kind != Kind::kNull; };
  return std::ranges::count_if(children, is_value) == 1 ? *std::ranges::find_if(children, is_value) : *this;
}

Node parse_schema(std::string_view json) {
  Node root = SchemaParser().parse(JsonDocument(json).root());
  weight_of(root);  // Checks the depth.
  count_empty_types(root, root.empty_types);
  if (root.empty_types > kMaxEmptyTypes)
    throw CorruptFileError(
        formatted("its Avro schema has more than {} types that take no bytes", kMaxEmptyTypes));
  return root;
}

std::string schema_json(const std::vector<Field>& fields, std::string_view record_name) {
  return SchemaWriter().write(fields, record_name);
}

std::string escape_name(std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    const bool digit = c >= '0' && c <= '9';
    if (digit && escaped.empty()) escaped += '_';
    if (digit || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_') {
      escaped += c;
    } else {
      escaped += formatted("_x{:X}", static_cast<uint8_t>(c));
    }
  }
  return escaped;
}

}  // namespace bergy::avro
