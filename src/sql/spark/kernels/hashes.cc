// Digests, and Spark's own hashes of values.
#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include <libdeflate.h>
#include <openssl/evp.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "sql/spark/kernels/value_text.h"

namespace bergy::sql::spark {
namespace {

/// Spark's Murmur3 differs from Iceberg's: it mixes each byte after the last word as a word of its own.
uint64_t spark_murmur(std::string_view bytes, uint64_t seed) {
  auto hash = static_cast<uint32_t>(seed);
  for (size_t done = 0; done < bytes.size();) {
    auto word = static_cast<uint32_t>(int32_t{static_cast<int8_t>(bytes[done])});
    const bool is_whole = done + sizeof word <= bytes.size();
    if (is_whole) std::memcpy(&word, &bytes[done], sizeof word);
    done += is_whole ? sizeof word : 1;
    hash = (std::rotl(hash ^ (std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5) + 0xE6546B64;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6B;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35;
  return static_cast<uint64_t>(int64_t{static_cast<int32_t>(hash ^ (hash >> 16))});
}

uint64_t spark_xxhash(std::string_view bytes, uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename Real>
std::string bytes_of_real(Real number) {
  return bytes_of(std::isnan(number) ? std::numeric_limits<Real>::quiet_NaN() : number + Real{0});
}

std::string hashed_bytes(const Datum& value) {
  const LogicalType& type = value.type();
  if (type.InternalType() == duckdb::PhysicalType::VARCHAR) return duckdb::StringValue::Get(value);
  if (type.id() == LogicalTypeId::FLOAT) return bytes_of_real(value.GetValue<float>());
  if (type.id() == LogicalTypeId::DOUBLE) return bytes_of_real(value.GetValue<double>());
  if (type.id() == LogicalTypeId::INTERVAL || type.id() == LogicalTypeId::UUID)
    throw_unsupported("the hash of such a value");
  const Int128 number = unscaled_of(value);
  if (type.InternalType() != duckdb::PhysicalType::INT128) {
    const bool is_long =
        type.InternalType() == duckdb::PhysicalType::INT64 || type.id() == LogicalTypeId::DECIMAL;
    return is_long ? bytes_of(static_cast<int64_t>(number)) : bytes_of(static_cast<int32_t>(number));
  }
  // The fewest that keep the sign, with the highest first.
  std::string bytes(1, static_cast<char>(number));
  for (Int128 rest = number; rest > 127 || rest < -128;) bytes.insert(0, 1, static_cast<char>(rest >>= 8));
  return bytes;
}

using SeededHash = uint64_t (*)(std::string_view bytes, uint64_t seed);

uint64_t hash_value(SeededHash hash, const Datum& value, uint64_t seed) {
  if (value.IsNull()) return seed;
  if (value.type().id() == LogicalTypeId::MAP) throw_invalid("a map has no hash");
  if (!value.type().IsNested()) return hash(hashed_bytes(value), seed);
  for (const Datum& member : members_of(value)) seed = hash_value(hash, member, seed);
  return seed;
}

template <SeededHash kHash>
void hash_arguments(KernelRow& row) {
  uint64_t seed = 42;
  for (size_t i = 0; i < row.size(); ++i) {
    if (row.is_null(i)) continue;
    seed = row.type(i).id() == LogicalTypeId::VARCHAR ? kHash(row.text(i), seed)
                                                      : hash_value(kHash, row.value(i), seed);
  }
  row.set_integer(static_cast<int64_t>(seed));
}

void sha2(KernelRow& row) {
  const int64_t bits = row.integer(1) == 0 ? 256 : row.integer(1);
  const EVP_MD* kind = bits == 224   ? EVP_sha224()
                       : bits == 256 ? EVP_sha256()
                       : bits == 384 ? EVP_sha384()
                       : bits == 512 ? EVP_sha512()
                                     : nullptr;
  if (kind == nullptr) return row.set_null();
  std::string digest(bits / 8, '\0');
  if (EVP_Digest(row.text(0).data(), row.text(0).size(), reinterpret_cast<unsigned char*>(digest.data()),
                 nullptr, kind, nullptr) != 1)
    throw_invalid("OpenSSL cannot compute SHA-2");
  row.set_text(to_hex(digest));
}

constexpr auto kHashKernels = std::to_array<Kernel>({
    {"hash", hash_arguments<spark_murmur>, true},
    {"xxhash64", hash_arguments<spark_xxhash>, true},
    {"sha2", sha2},
    {"crc32",
     [](KernelRow& row) { row.set_integer(libdeflate_crc32(0, row.text(0).data(), row.text(0).size())); }},
});

}  // namespace

std::span<const Kernel> hash_kernels() { return kHashKernels; }

}  // namespace bergy::sql::spark
