#include "data/parquet_modules.h"

#include <algorithm>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "format/encryption/file_key.h"

namespace bergy::data {

std::string ModuleCipher::context_of(const Module& module) const {
  if (std::max({module.row_group, module.column, module.page}) > INT16_MAX) {
    throw UnsupportedError(
        "an encrypted Parquet file has at most 32768 row groups, columns, and pages in one column of a row "
        "group");
  }
  std::string context = file_aad_ + static_cast<char>(module.kind);
  if (module.kind == Module::Kind::kFooter) return context;
  append_little_endian(context, static_cast<int16_t>(module.row_group));
  append_little_endian(context, static_cast<int16_t>(module.column));
  if (module.kind == Module::Kind::kDataPage || module.kind == Module::Kind::kDataPageHeader)
    append_little_endian(context, static_cast<int16_t>(module.page));
  return context;
}

std::string ModuleCipher::seal(const Module& module, std::string_view plain) const {
  if (std::ssize(plain) > INT32_MAX - kModuleOverhead)
    throw UnsupportedError("a Parquet page takes more than 2 GiB");
  std::string stored = little_endian(static_cast<uint32_t>(plain.size() + kSealBytes));
  append_sealed(stored, key_, plain, context_of(module));
  return stored;
}

std::string_view ModuleCipher::open(const Module& module, std::span<char> stored) const {
  if (std::ssize(stored) >= kModuleOverhead &&
      read_little_endian<uint32_t>({stored.data(), stored.size()}) == stored.size() - kModuleLengthBytes) {
    if (const auto plain = unseal_in_place(key_, stored.subspan(kModuleLengthBytes), context_of(module)))
      return {plain->data(), plain->size()};
  }
  throw_not_authentic(formatted("column {} of row group {}", module.column, module.row_group));
}

}  // namespace bergy::data
