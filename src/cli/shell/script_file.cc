#include "cli/shell/script_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::cli {

std::string read_script(const std::string& path) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin
                                                                     : std::fopen(path.c_str(), "rb"));
  std::string script;
  std::array<char, BUFSIZ> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    script.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw IoError(formatted("cannot read {}: {}", path, std::strerror(errno)));
  }
  if (script.find('\0') != std::string::npos) {
    throw InvalidInputError(formatted("{} is not UTF-8 text", path == "-" ? "standard input" : path));
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return script.starts_with(kByteOrderMark) ? script.substr(kByteOrderMark.size()) : script;
}

}  // namespace bergy::cli
