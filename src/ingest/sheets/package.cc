#include "ingest/sheets/package.h"

#include <expat.h>
#include <unistd.h>
#include <zip.h>

#include <exception>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "ingest/limits.h"

namespace bergy::ingest {
namespace {

constexpr int kXmlChunkBytes = 64 << 10;
/// Excel allows a cell 32,767 characters.
constexpr size_t kLongestCellBytes = size_t{8} << 20;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

struct XmlReading {
  const XmlHandlers& handlers;
  std::exception_ptr error;
  std::string text;
  bool is_in_text = false;
  bool is_phonetic = false;
  /// Of the text, and of all that was read since an element last ended, which expat may be holding.
  size_t open_bytes = 0;

  void start(const char* tag, const char** attributes) {
    const std::string_view name = without_prefix(tag);
    if (name == "c" || name == "si") text.clear();
    is_phonetic |= name == "rPh";
    is_in_text = (name == "t" || name == "v") && !is_phonetic;
    if (handlers.start) handlers.start({name, attributes});
  }

  void add(const char* more, int size) {
    if (is_in_text) text.append(more, static_cast<size_t>(size));
  }

  void end(const char* tag) {
    const std::string_view name = without_prefix(tag);
    is_phonetic &= name != "rPh";
    is_in_text = false;
    open_bytes = text.size();
    if (handlers.end) handlers.end(name, text);
  }

  /// No exception may pass through expat, which is C.
  template <auto kMethod, typename... Arguments>
  static void call(void* self, Arguments... arguments) {
    XmlReading& reading = *static_cast<XmlReading*>(self);
    try {
      if (!reading.error) (reading.*kMethod)(arguments...);
    } catch (...) {
      reading.error = std::current_exception();
    }
  }
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (without_prefix(pair[0]) == attribute) return pair[1];
  }
  return {};
}

Package::Package(const SourceFile& file, size_t most_bytes) : most_bytes_(most_bytes) {
  posix::Descriptor descriptor = make_temporary_file();
  ByteStream(file).copy_to(
      [&](std::string_view bytes) { write_fully(descriptor, bytes, "a temporary file"); });
  lseek(descriptor.get(), 0, SEEK_SET);
  zip_t* archive = zip_fdopen(descriptor.get(), 0, nullptr);
  if (archive == nullptr) throw CorruptFileError("it is not a whole ZIP archive");
  descriptor.release();
  archive_.reset(archive, zip_discard);
}

bool Package::has(const std::string& part) const {
  return zip_name_locate(archive_.get(), part.c_str(), ZIP_FL_NOCASE) >= 0;
}

void Package::parse(const std::string& part, const XmlHandlers& handlers, bool is_sheet) const {
  const auto fail = [&](std::string_view cause) { throw CorruptFileError(formatted("{}: {}", part, cause)); };
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry(
      zip_fopen(archive_.get(), part.c_str(), ZIP_FL_NOCASE), zip_fclose);
  zip_stat_t declared;
  if (!entry || zip_stat(archive_.get(), part.c_str(), ZIP_FL_NOCASE, &declared) != 0)
    fail(zip_strerror(archive_.get()));
  if (const size_t most = is_sheet ? kMostSheetBytes : most_bytes_; declared.size > most) {
    throw InvalidInputError(formatted("{} inflates to more than {} MiB; save the sheet as CSV{}", part,
                                      most >> 20, is_sheet ? "" : ", or raise `options.memory_limit`"));
  }
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlReading reading{handlers};
  XML_SetUserData(parser.get(), &reading);
  XML_SetElementHandler(parser.get(), XmlReading::call<&XmlReading::start, const char*, const char**>,
                        XmlReading::call<&XmlReading::end, const char*>);
  XML_SetCharacterDataHandler(parser.get(), XmlReading::call<&XmlReading::add, const char*, int>);

  std::string chunk(kXmlChunkBytes, '\0');
  for (zip_int64_t size = 1; size > 0 && !(handlers.has_enough && handlers.has_enough());) {
    size = zip_fread(entry.get(), chunk.data(), chunk.size());
    if (size < 0) fail(zip_file_strerror(entry.get()));
    if (__builtin_sub_overflow(declared.size, size, &declared.size))
      fail("it is longer than the archive says");
    reading.open_bytes += static_cast<size_t>(size);
    if (reading.open_bytes > kLongestCellBytes)
      fail(formatted("a cell or a tag is longer than {} MiB", kLongestCellBytes >> 20));
    const XML_Status status =
        XML_Parse(parser.get(), chunk.data(), static_cast<int>(size), size == 0 ? 1 : 0);
    if (reading.error) std::rethrow_exception(reading.error);
    if (status != XML_STATUS_OK) fail(XML_ErrorString(XML_GetErrorCode(parser.get())));
  }
}

}  // namespace bergy::ingest
