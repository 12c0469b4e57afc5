#include "base/json.h"

#include <simdjson.h>

#include <bit>
#include <charconv>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {

using simdjson::dom::element;

struct JsonAccess {
  static element unwrap(const Json& json) { return std::bit_cast<element>(json.element_); }

  static Json wrap(element value, std::string_view key) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(value);
    json.key_ = key;
    return json;
  }

  template <typename Kind>
  static Kind get(const Json& json, std::string_view description) {
    Kind result{};
    if (unwrap(json).get(result) != simdjson::SUCCESS) fail(json, description);
    return result;
  }

  [[noreturn]] static void fail(const Json& json, std::string_view description) {
    throw CorruptFileError(formatted("{} must be {}, not {}",
                                     json.key_.empty() ? "the JSON" : "'" + std::string(json.key_) + "'",
                                     description, utf8_prefix(json.to_text(), 60)));
  }
};

// Here rather than in text.cc, which is then spared simdjson's large header.
bool is_valid_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

bool Json::is_null() const { return JsonAccess::unwrap(*this).is_null(); }
bool Json::is_bool() const { return JsonAccess::unwrap(*this).is_bool(); }
bool Json::is_integer() const { return JsonAccess::unwrap(*this).is_int64(); }
bool Json::is_string() const { return JsonAccess::unwrap(*this).is_string(); }
bool Json::is_array() const { return JsonAccess::unwrap(*this).is_array(); }
bool Json::is_object() const { return JsonAccess::unwrap(*this).is_object(); }

bool Json::as_bool() const { return JsonAccess::get<bool>(*this, "true or false"); }
double Json::as_double() const { return JsonAccess::get<double>(*this, "a number"); }
std::string_view Json::as_view() const { return JsonAccess::get<std::string_view>(*this, "a string"); }
std::string Json::to_text() const { return simdjson::minify(JsonAccess::unwrap(*this)); }

int64_t Json::as_int64() const {
  // Some writers print a snapshot id as unsigned. Java wraps it around, and so do their manifests.
  if (!is_integer() && JsonAccess::unwrap(*this).is_uint64()) {
    return static_cast<int64_t>(JsonAccess::get<uint64_t>(*this, "an integer"));
  }
  return JsonAccess::get<int64_t>(*this, "an integer");
}

int32_t Json::as_int32() const {
  const auto number = JsonAccess::get<int64_t>(*this, "an integer");
  if (number != static_cast<int32_t>(number)) JsonAccess::fail(*this, "a 32-bit integer");
  return static_cast<int32_t>(number);
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const element item : JsonAccess::get<simdjson::dom::array>(*this, "an array")) {
    items.push_back(JsonAccess::wrap(item, key_));
  }
  return items;
}

Properties Json::as_properties() const {
  Properties properties;
  for_each_member([&](std::string_view key, Json value) {
    if (value.is_null()) return;
    properties.insert_or_assign(properties.end(), std::string(key),
                                value.is_string() ? value.as_string() : value.to_text());
  });
  return properties;
}

Json Json::operator[](std::string_view key) const {
  if (const std::optional<Json> value = find(key)) return *value;
  throw CorruptFileError(
      formatted("'{}' is missing{}", key, key_.empty() ? "" : " from '" + std::string(key_) + "'"));
}

std::optional<Json> Json::find(std::string_view key) const {
  const auto object = JsonAccess::get<simdjson::dom::object>(*this, "an object");
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member.key_equals(key) && !member.value().is_null())
      return JsonAccess::wrap(member.value(), member.key());
  }
  return std::nullopt;
}

void Json::for_each_member(const std::function<void(std::string_view, Json)>& visit) const {
  for (const auto [key, value] : JsonAccess::get<simdjson::dom::object>(*this, "an object")) {
    visit(key, JsonAccess::wrap(value, key));
  }
}

struct JsonDocument::Impl {
  simdjson::dom::parser parser;
  element root;
};

JsonDocument::JsonDocument(std::string_view text, size_t deepest) : impl_(std::make_unique<Impl>()) {
  if (trim(text).empty()) throw CorruptFileError("there is no JSON: it is empty");
  simdjson::error_code error = impl_->parser.allocate(text.size(), deepest + 1);
  if (error == simdjson::SUCCESS) error = impl_->parser.parse(text.data(), text.size()).get(impl_->root);
  if (error == simdjson::DEPTH_ERROR)
    throw CorruptFileError(formatted("JSON may be nested {} deep at most", deepest));
  if (error != simdjson::SUCCESS) {
    throw CorruptFileError(
        formatted("it is not valid JSON, or is cut short ({})", simdjson::error_message(error)));
  }
}

JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return JsonAccess::wrap(impl_->root, {}); }

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (needs_comma_) text_ += ',';
  text_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
  raw("\"");
  bool ascii = true;
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    ascii = ascii && byte < 0x80;
    if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
    text_ += text.substr(copied, i - copied);
    if (byte == '\n') {
      text_ += "\\n";
    } else {
      text_ += byte < 0x20 ? "\\u00" + to_hex(text.substr(i, 1)) : std::string{'\\', text[i]};
    }
    copied = i + 1;
  }
  if (!ascii && !is_valid_utf8(text)) {
    throw InvalidInputError("a name or other text is not valid UTF-8; its bytes are " +
                            to_hex(text.substr(0, 40)));
  }
  text_ += text.substr(copied);
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::integer(int64_t number) {
  std::array<char, 20> digits{};
  return raw({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

JsonWriter& JsonWriter::properties(const Properties& properties) {
  begin_object();
  for (const auto& [name, value] : properties) key(name).string(value);
  return end_object();
}

std::optional<int64_t> find_int64(Json json, std::string_view key) {
  const std::optional<Json> value = json.find(key);
  return value ? std::optional(value->as_int64()) : std::nullopt;
}

std::optional<int32_t> find_int32(Json json, std::string_view key) {
  const std::optional<Json> value = json.find(key);
  return value ? std::optional(value->as_int32()) : std::nullopt;
}

std::vector<Json> items_of(Json json, std::string_view key) {
  const std::optional<Json> array = json.find(key);
  return array ? array->items() : std::vector<Json>();
}

std::string string_or_empty(Json json, std::string_view key) {
  const std::optional<Json> value = json.find(key);
  return value ? value->as_string() : "";
}

std::vector<std::string> strings_of(Json json, std::string_view key) {
  std::vector<std::string> strings;
  for (const Json item : items_of(json, key)) strings.push_back(item.as_string());
  return strings;
}

Properties properties_of(Json json, std::string_view key) {
  const std::optional<Json> object = json.find(key);
  return object ? object->as_properties() : Properties();
}

JsonWriter& JsonWriter::strings(std::span<const std::string> texts) {
  begin_array();
  for (const std::string& text : texts) string(text);
  return end_array();
}

}  // namespace bergy
