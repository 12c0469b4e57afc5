#include "base/encodings.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  // OpenSSL would pass over these at the ends, and take `=` for a zero anywhere.
  const auto is_stray = [](char c) { return c <= ' ' || c == '=' || c == '-'; };
  if (text.size() != (digits.size() + 3) / 4 * 4 || digits.size() % 4 == 1 ||
      std::ranges::any_of(digits, is_stray))
    return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size())) < 0)
    return std::nullopt;
  bytes.resize(digits.size() * 3 / 4);
  return bytes;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> from_base64url(std::string_view text) {
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.resize((text.size() + 3) / 4 * 4, '=');
  return from_base64(standard);
}

std::string percent_encode(std::string_view bytes, std::string_view also_plain) {
  std::string text;
  for (const char c : bytes) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
        c == '_' || also_plain.find(c) != std::string_view::npos) {
      text += c;
    } else {
      text += formatted("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return text;
}

std::string percent_decode(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size() ? from_hex(text.substr(i + 1, 2)) : std::nullopt;
    bytes += byte ? byte->front() : text[i];
    if (byte) i += 2;
  }
  return bytes;
}

std::string to_form(const Properties& fields) {
  std::string form;
  for (const auto& [name, value] : fields)
    form += formatted("{}{}={}", form.empty() ? "" : "&", percent_encode(name), percent_encode(value));
  return form;
}

}  // namespace bergy
