#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/files/source_file.h"

struct zip;

namespace bergy::ingest {

/// An element's start tag. Names have no namespace prefix, since writers choose their own.
class XmlTag {
 public:
  XmlTag(std::string_view name, const char** attributes) : name_(name), attributes_(attributes) {}

  std::string_view name() const { return name_; }
  /// Empty if it is absent.
  std::string_view operator[](std::string_view attribute) const;

 private:
  std::string_view name_;
  const char** attributes_;
};

/// Any of these may be null.
struct XmlHandlers {
  std::function<void(const XmlTag&)> start;
  /// One text may come in several parts.
  std::function<void(std::string_view text)> text;
  std::function<void(std::string_view name)> end;
  /// Asked now and then whether the rest is not needed.
  std::function<bool()> has_enough;
};

/// The ZIP archive of XML parts that a workbook is. Errors are CorruptFileError, without the file's name.
class Package {
 public:
  explicit Package(const SourceFile& file);

  bool has(const std::string& part) const;
  /// Streams the part through the handlers, and passes on what they throw.
  void parse(const std::string& part, const XmlHandlers& handlers) const;

 private:
  std::shared_ptr<zip> archive_;
};

}  // namespace bergy::ingest
