#include "data/write/variants/layout.h"

#include <algorithm>
#include <memory>
#include <queue>
#include <random>
#include <set>
#include <tuple>

#include "base/text.h"
#include "bergy/spec/values.h"
#include "bergy/spec/variant_fields.h"

namespace bergy::data {
namespace {

using variant::Primitive;
using NodeKind = variant::Node::Kind;

/// Each takes two columns. Java allows as many in one object.
constexpr int kMostShreddedFields = 300;
constexpr int kDeepestShredded = 10;
/// Keys that are data, such as ids, must not fill the memory.
constexpr int kMostKeysCounted = 20'000;
constexpr size_t kLongestShreddedKey = 200;

/// Readers join a column's path into one name, or take a name for a C string.
bool can_name_a_column(std::string_view key) {
  return !key.empty() && key.size() <= kLongestShreddedKey &&
         key.find(".typed_value") == std::string_view::npos &&
         std::ranges::none_of(key, [](uint8_t c) { return c < ' '; });
}

/// What has been seen at one path.
struct Census {
  using Shape = std::tuple<NodeKind, Primitive, int>;

  int64_t rows = 0;
  int64_t last_row = -1;
  std::map<Shape, int64_t> shapes;
  std::map<std::string_view, Census> members;
  std::unique_ptr<Census> element;
  bool is_chosen = false;

  Shape commonest() const {
    if (shapes.empty()) return {};
    return std::ranges::max_element(shapes, {}, [](const auto& entry) { return entry.second; })->first;
  }
};

class CensusTaker {
 public:
  void add_row(std::string_view metadata, std::string_view value) {
    ++row_;
    add(root_, value, variant::Dictionary(metadata), 0);
  }

  VariantLayout layout() {
    choose_fields();
    return layout_of(root_);
  }

 private:
  void add(Census& census, std::string_view value, const variant::Dictionary& dictionary, int depth) {
    census.rows += std::exchange(census.last_row, row_) == row_ ? 0 : 1;
    const variant::Node node = variant::parse(value, dictionary);
    if (node.kind == NodeKind::kPrimitive) {
      const auto [type, scale] = column_for(node);
      if (type != Primitive::kNull) ++census.shapes[{node.kind, type, scale}];
      return;
    }
    ++census.shapes[{node.kind, Primitive::kNull, 0}];
    if (depth == kDeepestShredded) return;
    for (const variant::Slot& slot : node.slots) {
      if (Census* part = node.kind == NodeKind::kArray ? &element_of(census) : member_of(census, slot.key))
        add(*part, node.item(slot), dictionary, depth + 1);
    }
  }

  static Census& element_of(Census& array) {
    if (!array.element) array.element = std::make_unique<Census>();
    return *array.element;
  }

  Census* member_of(Census& object, std::string_view key) {
    if (const auto found = object.members.find(key); found != object.members.end()) return &found->second;
    if (keys_ == kMostKeysCounted || !can_name_a_column(key)) return nullptr;
    ++keys_;
    return &object.members[key];
  }

  /// The commonest first, each once what holds it is chosen.
  void choose_fields() {
    // A fiftieth of the rows; or of a few rows, which prove less, a tenth.
    const int64_t fewest_rows = std::max(root_.rows / 50, std::min<int64_t>(root_.rows / 10, 20));
    // The count keeps ties in the order of their keys.
    std::priority_queue<std::tuple<int64_t, int, Census*>> waiting;
    int count = 0;
    const auto offer = [&](Census& part) {
      if (part.rows >= fewest_rows && !part.shapes.empty()) waiting.emplace(part.rows, --count, &part);
    };
    offer(root_);
    for (int chosen = 0; chosen <= kMostShreddedFields && !waiting.empty(); ++chosen) {
      Census& census = *std::get<Census*>(waiting.top());
      waiting.pop();
      census.is_chosen = true;
      const NodeKind kind = std::get<NodeKind>(census.commonest());
      if (kind == NodeKind::kArray) offer(element_of(census));
      if (kind != NodeKind::kObject) continue;
      for (auto& [key, member] : census.members) offer(member);
    }
  }

  static VariantLayout layout_of(const Census& census) {
    VariantLayout layout;
    if (!census.is_chosen) return layout;
    std::tie(layout.kind, layout.type, layout.scale) = census.commonest();
    if (layout.kind == NodeKind::kArray) {
      if (VariantLayout element = layout_of(*census.element); element.is_shredded())
        layout.parts.push_back(std::move(element));
    }
    // Many readers take names that differ only in letter case for one.
    std::set<std::string> names;
    for (const auto& [key, member] : census.members) {
      VariantLayout part = layout_of(member);
      if (!part.is_shredded() || !names.insert(to_lower(key)).second) continue;
      part.key = key;
      layout.parts.push_back(std::move(part));
    }
    return layout;
  }

  Census root_;
  int64_t row_ = 0;
  int keys_ = 0;
};

}  // namespace

std::pair<Primitive, int> column_for(const variant::Node& primitive) {
  if (primitive.type == Primitive::kFalse) return {Primitive::kTrue, 0};
  if (!variant::is_decimal(primitive.type)) return {primitive.type, 0};
  const auto [unscaled, scale] = variant::scalar_of(primitive).value.as_decimal();
  const int digits = variant::most_digits(primitive.type);
  const bool fits = scale <= digits && unscaled < power_of_ten(digits) && unscaled > -power_of_ten(digits);
  return {fits ? primitive.type : Primitive::kNull, scale};
}

VariantLayout infer_layout(const arrow::StructArray& variants, int64_t most_rows) {
  const auto& metadata = static_cast<const arrow::BinaryArray&>(*variants.field(0));
  const auto& values = static_cast<const arrow::BinaryArray&>(*variants.field(1));
  const int64_t stride = std::max<int64_t>(1, variants.length() / most_rows);
  // Even steps would miss the kinds of rows that take turns.
  std::minstd_rand place;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same rows get the same layout.
  CensusTaker taker;
  for (int64_t start = 0; start + stride <= variants.length(); start += stride) {
    const int64_t row = start + (static_cast<int64_t>(place()) % stride);
    if (variants.IsValid(row)) taker.add_row(metadata.GetView(row), values.GetView(row));
  }
  return taker.layout();
}

}  // namespace bergy::data
