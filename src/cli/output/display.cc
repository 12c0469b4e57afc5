#include "cli/output/display.h"

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cwchar>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::cli {

std::string version() { return "bergy " BERGY_VERSION; }

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  for (const char c : text) {
    if (c == '\n') {
      shown += "\\n";
    } else if (c == '\r') {
      shown += "\\r";
    } else if (c == '\t') {
      shown += "\\t";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      shown += formatted("\\x{:02X}", static_cast<int>(c));
    } else {
      shown += c;
    }
  }
  return shown;
}

size_t display_width(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text.size();
  size_t width = 0;
  for (const wchar_t c : to_wide(text)) {
    const int columns = wcwidth(c);
    width += columns < 0 ? 1 : static_cast<size_t>(columns);
  }
  return width;
}

std::string_view prefix_of_width(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size();) {
    const std::string_view character = utf8_prefix(text.substr(end), 1);
    used += display_width(character);
    if (used > width) break;
    end += character.size();
  }
  return text.substr(0, end);
}

std::wstring to_wide(std::string_view text) {
  std::wstring wide;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t c = 0;
    const size_t size = std::mbrtowc(&c, text.data(), text.size(), &state);
    const bool is_valid = size > 0 && size <= text.size();
    wide += is_valid ? c : L'\uFFFD';
    text.remove_prefix(is_valid ? size : 1);
  }
  return wide;
}

std::string to_narrow(std::wstring_view text) {
  std::string narrow;
  for (const wchar_t c : text) {
    std::mbstate_t state{};
    std::array<char, MB_LEN_MAX> bytes{};
    const size_t size = std::wcrtomb(bytes.data(), c, &state);
    if (size <= bytes.size()) narrow.append(bytes.data(), size);
  }
  return narrow;
}

void use_utf8() {
  for (const char* locale : {"C.UTF-8", "en_US.UTF-8", ""}) {
    if (std::setlocale(LC_CTYPE, locale) != nullptr) return;
  }
}

}  // namespace bergy::cli
