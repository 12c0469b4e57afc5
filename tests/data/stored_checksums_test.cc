#include "data/stored_checksums.h"

#include <random>

#include "base/bytes/byte_order.h"
#include "storage/objects/object_input.h"
#include "support/errors.h"

namespace bergy::data {
namespace {

constexpr size_t kBlock = 65536;

/// `body` and a footer, framed as in Parquet.
std::string checksummed(const std::string& body) {
  constexpr size_t kPiece = 100'000;
  ChecksumBuilder builder;
  const size_t streamed = body.size() / kPiece * kPiece;
  for (size_t offset = 0; offset < streamed; offset += kPiece) builder.add(body.substr(offset, kPiece));
  const std::string rest = body.substr(streamed) + "footer" + little_endian<uint32_t>(6) + "PAR1";
  return body.substr(0, streamed) + builder.finish(rest, FileFormat::kParquet);
}

std::shared_ptr<VerifiedInput> verified(const std::string& bytes) {
  return open_verified(open_bytes("f", std::make_shared<std::string>(bytes)), FileFormat::kParquet);
}

std::string bytes_at(InputFile& file, size_t offset, size_t size) {
  std::string bytes(size, '\0');
  file.read_at(static_cast<int64_t>(offset), bytes);
  return bytes;
}

TEST(StoredChecksums, LetAnyRangeBeReadInAnyOrder) {
  std::mt19937 random(1);
  for (const size_t size :
       {size_t{0}, size_t{1}, kBlock - 1, kBlock, kBlock + 1, 5 * kBlock, (130 * kBlock) + 7}) {
    std::string body(size, '\0');
    for (size_t i = 0; i < size; i += 97) body[i] = static_cast<char>(random());
    const std::string bytes = checksummed(body);
    ASSERT_TRUE(bytes.starts_with(body));
    const auto file = verified(bytes);
    for (int i = 0; i < 50; ++i) {
      const size_t offset = random() % bytes.size();
      const size_t count = random() % (std::min(bytes.size() - offset, 2 * kBlock) + 1);
      ASSERT_TRUE(bytes_at(*file, offset, count) == bytes.substr(offset, count)) << size;
    }
    EXPECT_TRUE(bytes_at(*file, 0, bytes.size()) == bytes);
    EXPECT_ERROR(bytes_at(*file, 1, bytes.size()), CorruptFileError, "ends too soon");
  }
}

TEST(StoredChecksums, RefuseEachReadThatTouchesADamagedBlock) {
  std::string bytes = checksummed(std::string(3 * kBlock, 'x'));
  bytes[kBlock + 10] = 'y';
  const auto file = verified(bytes);
  EXPECT_EQ(bytes_at(*file, kBlock - 1, 1) + bytes_at(*file, 2 * kBlock, 1), "xx");
  for (const size_t offset : {kBlock - 1, kBlock + 100, (2 * kBlock) - 1})
    EXPECT_ERROR(bytes_at(*file, offset, 2), CorruptFileError, "bytes 65536 to 131071 do not match");
  EXPECT_ERROR(file->verify_all(), CorruptFileError, "do not match");
}

TEST(StoredChecksums, CoverTheFooter) {
  std::string bytes = checksummed("body");
  bytes[bytes.find("footer")] = 'g';
  EXPECT_ERROR(verified(bytes), CorruptFileError, "footer does not match");
}

TEST(StoredChecksums, AreAbsentFromOtherFiles) {
  const std::string end = "footer" + little_endian<uint32_t>(6) + "PAR1";
  for (const std::string& bytes :
       {std::string(), end, std::string(100, 'x') + end, checksummed("inner") + end})
    EXPECT_EQ(verified(bytes), nullptr);
}

}  // namespace
}  // namespace bergy::data
