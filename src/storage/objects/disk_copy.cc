#include "storage/objects/disk_copy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"

namespace bergy {
namespace {

constexpr int64_t kBlock = DiskCopy::kBlockBytes;
constexpr int64_t kWordBytes = sizeof(uint64_t);
/// Keeps every offset far from overflowing, whatever size a server states.
constexpr int64_t kLargestCopiedObject = int64_t{1} << 40;

/// Without a version, nothing would tell that the object has been replaced.
bool can_be_copied(const ObjectBytes& reply) {
  return !reply.version.empty() && reply.object_size > 0 && reply.object_size <= kLargestCopiedObject;
}

int64_t blocks_up_to(int64_t end) { return (end + kBlock - 1) / kBlock; }
int64_t place_of_checksum(int64_t block) { return (1 + block) * kWordBytes; }
int64_t place_of_bytes(const ObjectBytes& reply) {
  return place_of_checksum(blocks_up_to(reply.object_size));
}

template <typename Item>
bool read_exactly(const posix::Descriptor& file, int64_t offset, std::span<Item> out) {
  return ::pread(file.get(), out.data(), out.size_bytes(), offset) == static_cast<ssize_t>(out.size_bytes());
}

template <typename Item>
bool write_exactly(const posix::Descriptor& file, int64_t offset, std::span<Item> items) {
  return ::pwrite(file.get(), items.data(), items.size_bytes(), offset) ==
         static_cast<ssize_t>(items.size_bytes());
}

/// Zero in a new file.
uint64_t stored_tag(const posix::Descriptor& file) {
  uint64_t tag = 0;
  return read_exactly(file, 0, std::span(&tag, 1)) ? tag : 0;
}

/// Of the blocks that hold the range. Zero for one that was never written.
std::vector<uint64_t> stored_checksums(const posix::Descriptor& file, ByteRange range) {
  const int64_t first = range.offset / kBlock;
  std::vector<uint64_t> checksums(blocks_up_to(range.end()) - first);
  if (!read_exactly(file, place_of_checksum(first), std::span(checksums))) std::ranges::fill(checksums, 0);
  return checksums;
}

uint64_t block_checksum(uint64_t tag, int64_t block, std::string_view bytes) {
  const Fingerprint hash = fingerprint(bytes);
  const std::array<uint64_t, 4> parts{tag, static_cast<uint64_t>(block), hash.high, hash.low};
  return fingerprint({reinterpret_cast<const char*>(parts.data()), sizeof(parts)}).low;
}

}  // namespace

ByteRange DiskCopy::widened(ByteRange range) {
  // No such range is kept, and its end could overflow.
  if (range.end() > kLargestCopiedObject) return range;
  const int64_t start = range.offset / kBlock * kBlock;
  return {start, (blocks_up_to(range.end()) * kBlock) - start};
}

DiskCopy::DiskCopy(std::shared_ptr<const DiskCache> cache, std::string_view service, const ObjectPath& object)
    : cache_(std::move(cache)),
      name_(DiskCache::name_for(formatted("{}\n{}\n{}", service, object.authority, object.key))) {}

uint64_t DiskCopy::tag_of(const ObjectBytes& reply) const {
  return fingerprint(formatted("{} {} {}", name_, reply.object_size, reply.version)).low;
}

posix::Descriptor DiskCopy::open(const ObjectBytes& current) const {
  posix::Descriptor file = cache_->open(name_);
  const bool is_current = file.is_open() && can_be_copied(current) && stored_tag(file) == tag_of(current);
  return is_current ? std::move(file) : posix::Descriptor(-1);
}

bool DiskCopy::touch() const {
  const posix::Descriptor file = cache_->open(name_);
  if (file.is_open()) ::futimens(file.get(), nullptr);
  return file.is_open();
}

std::vector<ByteRange> DiskCopy::missing(const ObjectBytes& current,
                                         std::span<const ByteRange> ranges) const {
  const posix::Descriptor file = open(current);
  std::vector<ByteRange> runs;
  for (const ByteRange range : ranges) {
    if (!file.is_open()) {
      runs.push_back(widened(range));
      continue;
    }
    int64_t start = widened(range).offset;
    for (const uint64_t checksum : stored_checksums(file, range)) {
      if (checksum == 0) {
        if (runs.empty() || runs.back().end() != start) runs.push_back({start, 0});
        runs.back().size += kBlock;
      }
      start += kBlock;
    }
  }
  return runs;
}

size_t DiskCopy::read(const ObjectBytes& current, int64_t offset, std::span<char> out) const {
  const posix::Descriptor file = open(current);
  if (!file.is_open()) return 0;
  const uint64_t tag = tag_of(current);
  int64_t block = offset / kBlock;
  size_t filled = 0;
  std::string spare;
  for (const uint64_t checksum : stored_checksums(file, {offset, std::ssize(out)})) {
    const int64_t start = block * kBlock;
    const auto size = static_cast<size_t>(std::min(kBlock, current.object_size - start));
    const auto skipped = static_cast<size_t>(std::max<int64_t>(offset - start, 0));
    const std::span<char> wanted = out.subspan(filled, std::min(size - skipped, out.size() - filled));
    if (checksum == 0) break;
    if (wanted.size() < size) spare.resize(size);
    const std::span<char> whole = wanted.size() < size ? std::span(spare) : wanted;
    if (!read_exactly(file, place_of_bytes(current) + start, whole) ||
        block_checksum(tag, block++, {whole.data(), size}) != checksum)
      break;
    if (wanted.size() < size) spare.copy(wanted.data(), wanted.size(), skipped);
    filled += wanted.size();
  }
  return filled;
}

void DiskCopy::add(const ObjectBytes& reply, int64_t offset) const {
  if (!can_be_copied(reply) || offset % kBlock != 0) return;
  std::string_view bytes = reply.bytes;
  if (offset + std::ssize(bytes) != reply.object_size) bytes.remove_suffix(bytes.size() % kBlock);
  if (bytes.empty() || offset + std::ssize(bytes) > reply.object_size) return;
  const int64_t place = place_of_bytes(reply) + offset;
  const posix::Descriptor file = cache_->open_to_add(name_, std::ssize(bytes), place + std::ssize(bytes));
  if (!file.is_open()) return;

  const uint64_t tag = tag_of(reply);
  if (const uint64_t stored = stored_tag(file);
      stored != 0 && stored != tag && ::ftruncate(file.get(), 0) != 0)
    return;
  std::vector<uint64_t> checksums;
  for (int64_t at = 0; at < std::ssize(bytes); at += kBlock)
    checksums.push_back(block_checksum(tag, (offset + at) / kBlock, bytes.substr(at, kBlock)));
  // The checksums go last, so that a block seems missing until it is whole.
  if (write_exactly(file, 0, std::span(&tag, 1)) && write_exactly(file, place, std::span(bytes)))
    write_exactly(file, place_of_checksum(offset / kBlock), std::span(checksums));
  cache_->count_added(std::ssize(bytes) + (std::ssize(checksums) * kWordBytes));
}

}  // namespace bergy
