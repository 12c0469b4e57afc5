// Lists the files of the record of progress in a table's metadata.
#include "table/progress/listing.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/random.h"
#include "table/encryption/side_files.h"
#include "table/locations.h"

namespace bergy::table::progress {
namespace {

constexpr std::string_view kNamePrefix = "progress-";

}  // namespace

bool is_hidden_record_name(std::string_view name) {
  return name.starts_with('_') && name.substr(1).starts_with(kNamePrefix);
}

bool is_record_file(const StatisticsFile& file) {
  const std::string_view name = file_name_of(file.path);
  return file.snapshot_id != INT64_MIN && (name.starts_with(kNamePrefix) || is_hidden_record_name(name));
}

Listing listing_of(const TableMetadata& metadata) {
  Listing listing;
  for (const StatisticsFile& file : metadata.statistics) {
    if (is_record_file(file)) listing.emplace(-file.snapshot_id, &file);
  }
  return listing;
}

bool changes_listing(const MetadataUpdate& change) {
  if (const auto* set = std::get_if<update::SetStatistics>(&change)) return is_record_file(set->file);
  const auto* removal = std::get_if<update::RemoveStatistics>(&change);
  return removal != nullptr && removal->snapshot_id < 0;
}

RecordStore store_of(const Attempt& attempt) {
  return [&attempt](const std::string& name, std::string_view bytes) {
    std::string location = formatted("{}/{}", metadata_folder(*attempt.table.metadata), name);
    attempt.files.own(location);
    const std::string stored = side_file_bytes(attempt.table, std::string(bytes));
    attempt.table.io->write_all(location, stored);
    attempt.files.need(location);
    return ListedFile{std::move(location), std::ssize(stored)};
  };
}

update::SetStatistics store_record(const RecordStore& store, int64_t snapshot_id,
                                   const EncodedRecord& record) {
  const ListedFile file = store(formatted("{}{}.stats", kNamePrefix, random_uuid()), record.bytes);
  JsonWriter out;
  out.begin_object().key("snapshot-id").integer(-snapshot_id).key("statistics-path").string(file.location);
  out.key("file-size-in-bytes").integer(file.size);
  out.key("file-footer-size-in-bytes").integer(record.footer_size);
  // PyIceberg cannot open a table that lists a blob of a type that it does not know.
  out.key("blob-metadata").begin_array().end_array();
  return {{-snapshot_id, file.location, out.end_object().finish()}};
}

update::RemoveStatistics unlist_record(int64_t snapshot_id) { return {-snapshot_id}; }

}  // namespace bergy::table::progress
