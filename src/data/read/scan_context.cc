#include "data/read/scan_context.h"

#include <exception>
#include <utility>

#include "bergy/error.h"
#include "data/read/delete_cache.h"

namespace bergy::data {

ScanContext::ScanContext(table::TableState table)
    : table_(std::move(table)), deletes_(std::make_unique<DeleteCache>()) {
  const Properties& properties = table_.metadata->properties;
  const auto mapping = properties.find(format::kNameMappingProperty);
  if (mapping == properties.end()) return;
  try {
    name_mapping_ = format::parse_name_mapping(mapping->second);
  } catch (const Error&) {
    name_mapping_error_ = std::current_exception();  // Files that have ids can still be read.
  }
}

ScanContext::~ScanContext() = default;

const format::NameMapping* ScanContext::name_mapping() const {
  if (name_mapping_error_) std::rethrow_exception(name_mapping_error_);
  return name_mapping_ ? &*name_mapping_ : nullptr;
}

}  // namespace bergy::data
