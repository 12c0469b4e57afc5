// Streams the XML parts of an xlsx file out of its ZIP archive.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/files/source_file.h"

struct zip;

namespace bergy::ingest {

/// An element's start tag. Names have no namespace prefix, since writers choose their own.
struct XmlTag {
  std::string_view name;
  const char** attributes;

  /// Empty if it is absent.
  std::string_view operator[](std::string_view attribute) const;
};

/// Any of these may be null.
struct XmlHandlers {
  std::function<void(const XmlTag&)> start;
  /// For a cell or a shared string, `text` is its value: all its runs, without phonetic guides.
  std::function<void(std::string_view name, std::string_view text)> end;
  /// Asked now and then whether the rest is not needed.
  std::function<bool()> has_enough;
};

/// The ZIP archive of XML parts that a workbook is. Errors lack the file's name.
class Package {
 public:
  /// A part that stays in memory may inflate to `most_bytes`.
  Package(const SourceFile& file, size_t most_bytes);

  bool has(const std::string& part) const;
  /// Streams the part through the handlers, and passes on what they throw.
  void parse(const std::string& part, const XmlHandlers& handlers, bool is_sheet = false) const;

 private:
  std::shared_ptr<zip> archive_;
  size_t most_bytes_;
};

}  // namespace bergy::ingest
