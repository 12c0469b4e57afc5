// Tells a file's format from its first bytes and its name.
#include <array>
#include <filesystem>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "ingest/files/source_file.h"
#include "ingest/files/text_stream.h"

namespace bergy::ingest {
namespace {

constexpr size_t kSniffedBytes = 4096;

void refuse_other_formats(std::string_view first_bytes, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kSignatures{{
      {"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; save it as .xlsx without one"},
      {"\xfd\x37zXZ", "compressed with xz; pipe it through `xz -dc`"},
      {"BZh91AY&SY", "compressed with bzip2; pipe it through `bzip2 -dc`"},
      {"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through `lz4 -dc`"},
      {"7z\xbc\xaf", "a 7-Zip archive; unpack it first"},
      {"%PDF-", "a PDF document"},
      {"SQLite format 3", "a SQLite database"},
      {"<?xml ", "XML, which bergy does not load"},
      {"<html", "HTML, which bergy does not load"},
  }};
  for (const auto& [signature, kind] : kSignatures) {
    if (first_bytes.starts_with(signature)) throw UnsupportedError(formatted("{} is {}", name, kind));
  }
  constexpr size_t kTarMagicOffset = 257;
  if (first_bytes.find("ustar") == kTarMagicOffset && first_bytes[kTarMagicOffset - 1] == '\0') {
    throw UnsupportedError(formatted("{} is a tar archive; unpack it first", name));
  }
}

/// Such as `.csv`, also for `orders.CSV.gz`.
std::string extension_of(const std::string& name) {
  std::filesystem::path path = to_lower(name);
  if (path.extension() == ".gz" || path.extension() == ".zst") path = path.stem();
  return path.extension().string();
}

/// A CSV header may start with `[id]`.
bool starts_as_json(const SourceFile& file, const std::string& encoding) {
  std::string start;
  TextStream(file, encoding).fill(start, kSniffedBytes);
  const std::string_view text = trim(start);
  // A feed of change events may start with a tombstone.
  if (!text.starts_with('[')) return text.starts_with('{') || trim(text.substr(0, text.find('\n'))) == "null";
  const std::string_view first_item = trim(text.substr(1));
  return first_item.empty() || first_item.find_first_of("{[]") == 0;
}

}  // namespace

InputFormat detect_format(const SourceFile& file, const std::string& encoding) {
  std::string start;
  ByteStream(file).read_into(start, kSniffedBytes);
  if (start.starts_with("PAR1\x15")) return InputFormat::kParquet;
  if (start.starts_with("Obj\x01")) return InputFormat::kAvro;
  if (start.starts_with("PK\x03\x04")) return InputFormat::kXlsx;
  refuse_other_formats(start, file.name());

  // A header may start with these letters too, as in `ORCID`.
  const bool has_zero = start.find('\0') != std::string::npos;
  if (start.starts_with("ORC") && has_zero) return InputFormat::kOrc;
  if (start.starts_with("PAR1") && has_zero) return InputFormat::kParquet;

  const std::string extension = extension_of(file.name());
  if (extension == ".parquet") return InputFormat::kParquet;
  if (extension == ".orc") return InputFormat::kOrc;
  if (extension == ".avro") return InputFormat::kAvro;
  if (extension == ".xlsx") return InputFormat::kXlsx;
  if (extension == ".csv" || extension == ".tsv") return InputFormat::kCsv;
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return InputFormat::kJson;
  return starts_as_json(file, encoding) ? InputFormat::kJson : InputFormat::kCsv;
}

}  // namespace bergy::ingest
