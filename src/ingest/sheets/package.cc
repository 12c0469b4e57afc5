#include "ingest/sheets/package.h"

#include <expat.h>
#include <zip.h>

#include <cerrno>
#include <exception>
#include <tuple>

#include "base/files/spool.h"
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

/// Lets libzip read an InputFile.
class ArchiveSource {
 public:
  explicit ArchiveSource(std::shared_ptr<InputFile> file) : file_(std::move(file)), size_(file_->size()) {
    zip_error_init(&error_);
  }

  static zip_int64_t call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) noexcept {
    auto* source = static_cast<ArchiveSource*>(self);
    if (command != ZIP_SOURCE_FREE) return source->answer(data, length, command);
    delete source;
    return 0;
  }

 private:
  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, length);
      case ZIP_SOURCE_OPEN: return offset_ = 0;
      case ZIP_SOURCE_TELL: return offset_;
      case ZIP_SOURCE_READ:
        return read({static_cast<char*>(data), std::min<size_t>(length, size_ - offset_)});
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t offset = zip_source_seek_compute_offset(offset_, size_, data, length, &error_);
        if (offset < 0) return -1;
        offset_ = offset;
        return 0;
      }
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        stat->size = size_;
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      default: return 0;
    }
  }

  zip_int64_t read(std::span<char> out) {
    try {
      file_->read_at(offset_, out);
    } catch (const std::exception&) {
      zip_error_set(&error_, ZIP_ER_READ, EIO);
      return -1;
    }
    offset_ += std::ssize(out);
    return std::ssize(out);
  }

  std::shared_ptr<InputFile> file_;
  int64_t size_;
  int64_t offset_ = 0;
  zip_error_t error_{};
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (without_prefix(pair[0]) == attribute) return pair[1];
  }
  return {};
}

Package::Package(const SourceFile& file, size_t most_bytes) : most_bytes_(most_bytes) {
  ByteStream stream(file);
  auto copy = std::make_unique<ArchiveSource>(spool_pieces(std::bind_front(&ByteStream::copy_to, &stream)));
  zip_source_t* source = zip_source_function_create(ArchiveSource::call, copy.get(), nullptr);
  if (source == nullptr) throw std::bad_alloc();
  std::ignore = copy.release();  // The source frees it.
  zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    throw CorruptFileError("it is not a whole ZIP archive");
  }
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
