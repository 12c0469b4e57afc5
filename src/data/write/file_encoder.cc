#include "data/write/file_encoder.h"

#include <charconv>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "format/types/schema_json.h"

namespace bergy::data {
namespace {

constexpr size_t kOutputBufferBytes = size_t{64} << 10;

[[noreturn]] void refuse(const Properties::value_type& property, std::string_view wanted) {
  throw InvalidInputError(
      formatted("table property {} is '{}'; it must be {}", property.first, property.second, wanted));
}

}  // namespace

void CountingOutput::write(std::string_view bytes) noexcept {
  size_ += std::ssize(bytes);
  if (failure_) return;
  try {
    if (buffer_.size() + bytes.size() <= kOutputBufferBytes) {
      buffer_ += bytes;
      return;
    }
    file_->write(buffer_);
    buffer_.clear();
    file_->write(bytes);
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void CountingOutput::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

void CountingOutput::close() {
  check();
  file_->write(buffer_);
  file_->close();
}

std::string FormatProperties::key(std::string_view name) const {
  std::string for_deletes = formatted("write.delete.{}", name);
  return for_deletes_ && properties_.contains(for_deletes) ? for_deletes : formatted("write.{}", name);
}

int64_t FormatProperties::positive(std::string_view name, int64_t fallback) const {
  const auto property = properties_.find(key(name));
  if (property == properties_.end()) return fallback;
  const auto number = parse_integer(trim(property->second));
  if (!number || *number <= 0) refuse(*property, "a whole number above 0");
  return *number;
}

double FormatProperties::probability(std::string_view name, double fallback) const {
  const auto property = properties_.find(key(name));
  if (property == properties_.end()) return fallback;
  const std::string& text = property->second;
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (end == text.data() + text.size() && number > 0 && number < 1) return number;
  refuse(*property, "a number between 0 and 1");
}

std::string FormatProperties::one_of(std::string_view name, const std::vector<std::string>& choices) const {
  const auto property = properties_.find(key(name));
  if (property == properties_.end()) return choices.front();
  std::string choice = to_lower(trim(property->second));
  if (std::ranges::find(choices, choice) == choices.end()) {
    refuse(*property, "one of " + join(choices, ", "));
  }
  return choice;
}

bool is_omitted(const Field& field, std::span<const Field> siblings) {
  const auto is_unknown = [](const Field& other) { return other.type.kind() == TypeKind::kUnknown; };
  return is_unknown(field) && !std::ranges::all_of(siblings, is_unknown);
}

std::string schema_text(const Schema& schema) {
  JsonWriter out;
  write_json(out, schema);
  return out.finish();
}

}  // namespace bergy::data
