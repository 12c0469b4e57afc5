// Encrypted tables under a caller's own key service, with changed bytes in each kind of file.

#include "bergy/encryption.h"

#include <numeric>

#include "base/bytes/ciphers.h"
#include "base/random.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/catalogs.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/writing.h"
#include "format/encryption/gcm_stream.h"
#include "support/errors.h"
#include "support/flipped_bits.h"
#include "support/id_rows.h"
#include "support/temp_dir.h"
#include "table/encryption/table_keys.h"

namespace bergy {
namespace {

/// Unlike `ids_in`, it throws what the scan does.
std::vector<int64_t> read_ids(const Table& table) {
  const auto reader = data::to_reader(table.scan().to_arrow());
  std::vector<int64_t> ids;
  while (const auto batch = data::next_batch(*reader)) {
    const arrow::Int64Array column(batch->column_data(0));
    ids.insert(ids.end(), column.raw_values(), column.raw_values() + column.length());
  }
  return ids;
}

class CountingKeys final : public KeyService {
 public:
  std::string wrap(std::string_view key, const std::string& key_id) override {
    ++calls;
    return seal(master, key, key_id);
  }
  std::string unwrap(std::string_view wrapped, const std::string& key_id) override {
    ++calls;
    if (const auto key = unseal(master, std::string(wrapped), key_id)) return *key;
    throw NotFoundError("no such key");
  }

  std::string master = random_bytes(32);
  std::atomic<int> calls = 0;
};

class EncryptedTable : public testing::Test {
 protected:
  Catalog open() const {
    return open_catalog({.warehouse = folder.path()}, with_key_service(local_file_io(), keys));
  }

  /// With the ids 1 to 999, a deletion vector and a record of progress.
  Table make(const std::string& format) const {
    Table table = open().create_table("t", {.schema = {{{.name = "id", .type = types::int64()}}},
                                            .properties = {{"encryption.key-id", "k1"},
                                                           {"write.format.default", format},
                                                           {"write.delete.mode", "merge-on-read"}}});
    std::vector<int64_t> ids(1000);
    std::iota(ids.begin(), ids.end(), 0);
    table.append(test::rows_of(ids), {.idempotency_key = "once"});
    table.delete_rows("id = 0");
    return table;
  }

  static void expect_refusal(const std::string& path, const std::function<void()>& read) {
    EXPECT_THAT(read, testing::ThrowsMessage<Error>(
                          testing::AllOf(testing::HasSubstr(path), testing::HasSubstr("the key 'k1'"))));
  }

  test::TempDir folder;
  std::shared_ptr<CountingKeys> keys = std::make_shared<CountingKeys>();
};

class EncryptedFiles : public EncryptedTable, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Formats, EncryptedFiles, testing::Values("parquet", "avro"));

TEST_P(EncryptedFiles, AChangedByteIsAnErrorThatNamesTheFileAndTheKey) {
  Table table = make(GetParam());
  const std::string old_list = table.snapshots().front().manifest_list;
  int files = 0;
  for (const std::string& name : folder.files()) {
    const std::string path = folder / name;
    if (name.ends_with(".json") || name.starts_with("catalog.db") || path == old_list) continue;
    SCOPED_TRACE(name);
    ++files;
    for (int warming = 0; warming < 3; ++warming) ASSERT_EQ(read_ids(table).size(), 999);
    const auto read = [&] {
      if (!name.ends_with(".stats"))
        read_ids(table);
      else
        table.append(test::rows_of({1}), {.idempotency_key = "once"});
    };
    // A Parquet file would fail its checksums, but whoever changes it can take those away.
    if (name.ends_with(".parquet")) test::hide_bergys_checksums(path);
    const std::string whole = test::read_file(path);
    test::for_flipped_bits(path, 100, [&] {
      if (!name.ends_with(".parquet")) return expect_refusal(path, read);
      try {
        // Not every byte of it is read.
        const std::vector<int64_t> ids = read_ids(table);
        EXPECT_EQ(std::accumulate(ids.begin(), ids.end(), int64_t{0}), 999 * 500);
      } catch (const Error&) {
        expect_refusal(path, read);
      }
    });
    test::flip_bit(path, 8 * 100);
    expect_refusal(path, read);
    test::write_file(path, whole.substr(0, whole.size() - 1));
    expect_refusal(path, read);
    test::write_file(path, whole);
  }
  EXPECT_EQ(files, 6);  // The data, its vector, their manifests, the list and the record.
}

TEST_P(EncryptedFiles, NoOtherFileCanTakeItsPlace) {
  Table table = make(GetParam());
  const std::string path = table.scan().plan_files().front().file.path;
  Table plain = open().create_table(
      "plain", {.schema = table.schema(), .properties = {{"write.format.default", GetParam()}}});
  for (Table* other : {&table, &plain}) {
    DataWriter writer(state_of(*other));
    writer.write(test::rows_of(std::vector<int64_t>(1000, 7)));
    test::write_file(path, test::read_file(writer.finish().front().path));
    expect_refusal(path, [&] { read_ids(table); });
  }
}

TEST_F(EncryptedTable, TheServiceIsAskedOnceAndItsFailureIsNoMissingFile) {
  make("parquet");
  keys->calls = 0;
  Table table = open().load_table("t");
  table.append(test::rows_of({1000}));
  EXPECT_EQ(read_ids(table).size(), 1000);
  EXPECT_EQ(keys->calls, 1);

  keys->master = random_bytes(32);
  EXPECT_ERROR(read_ids(open().load_table("t")), IoError, "the key service failed: no such key");
}

TEST_F(EncryptedTable, TheKeyThatSealsOthersIsRenewedAfterTwoYears) {
  TableState table = state_of(make("parquet"));
  table::MetadataUpdates updates;
  const table::KeyEncryptionKey young = table::current_encryption_key(table, updates);
  EXPECT_THAT(updates, testing::IsEmpty());

  const auto aged = std::make_shared<TableMetadata>(*table.metadata);
  std::string& entry = aged->encryption_keys.at(young.id);
  entry.replace(entry.find(young.timestamp), young.timestamp.size(),
                std::to_string(std::stoll(young.timestamp) - (int64_t{731} * 86'400'000)));
  table.metadata = aged;
  EXPECT_NE(table::current_encryption_key(table, updates).key, young.key);
  EXPECT_THAT(updates, testing::SizeIs(1));
  // The time is authenticated, so no one can make an old key look young.
  EXPECT_ERROR(table::list_key_of(table, *aged->current_snapshot()), AccessDeniedError,
               "cannot be decrypted");
}

TEST_F(EncryptedTable, AnEngineCanNeitherAddAPlainFileNorExposeAKey) {
  Table table = make("parquet");
  Table plain = open().create_table("plain", {.schema = table.schema()});
  EXPECT_ERROR(new_file_location(state_of(table), {}), UnsupportedError, "is encrypted");
  const auto add = [](const Table& from, Table& to) {
    DataWriter writer(state_of(from));
    writer.write(test::rows_of({1}));
    Transaction transaction = to.transaction();
    append_files(transaction, writer.finish());
  };
  EXPECT_ERROR(add(plain, table), InvalidInputError, "is a plain file");
  EXPECT_ERROR(add(table, plain), InvalidInputError, "would show the key");
}

TEST_F(EncryptedTable, APlainWriteThatAKeyOvertakesIsRefused) {
  Table table = open().create_table(
      "t", {.schema = {{{.name = "id", .type = types::int64()}}}, .properties = {{"format-version", "3"}}});
  Transaction late = table.transaction();
  late.append(test::rows_of({1}));
  Transaction encrypting = open().load_table("t").transaction();
  encrypting.set_properties({{"encryption.key-id", "k1"}});
  encrypting.commit();
  EXPECT_ERROR(late.commit(), ConflictError, "has made the table encrypted");
  EXPECT_THAT(folder.files(".parquet"), testing::IsEmpty());
}

TEST(GcmStream, BlocksCanNeitherMoveNorGo) {
  constexpr size_t kBlock = 1 << 20;
  const test::TempDir folder;
  FileKey key = FileKey::random(24);
  std::string stored;
  for (const size_t size : {size_t{0}, kBlock - 1, kBlock, kBlock + 1, 2 * kBlock}) {
    const std::string plain = random_bytes(size);
    const std::string path = folder / std::to_string(size);
    const auto output = encrypting_stream(key, local_file_io()->create(path));
    for (size_t done = 0; done < size; done += 300'001) output->write(plain.substr(done, 300'001));
    output->close();
    stored = test::read_file(path);
    key.file_length = gcm_stream_size(std::ssize(plain));
    EXPECT_TRUE(decrypt_stream(key, stored) == plain);
    EXPECT_TRUE(decrypt_stream(key, encrypt_stream(key, plain)) == plain);
    std::string rest(size - (size / 3), '\0');
    decrypting_stream(key, local_file_io()->open(path, {}))->read_at(static_cast<int64_t>(size / 3), rest);
    EXPECT_TRUE(plain.ends_with(rest));
  }
  const size_t second = 8 + kBlock + kSealBytes;
  EXPECT_ERROR(decrypt_stream(key, stored.substr(0, second)), CorruptFileError, "was written with");
  EXPECT_ERROR(
      decrypt_stream(key, stored.substr(0, 8) + stored.substr(second) + stored.substr(8, second - 8)),
      CorruptFileError, "its block 0");
}

TEST(ScratchCipher, HidesBytesThatAreReadInOtherPieces) {
  const ScratchCipher cipher;
  const std::string plain(9'000'005, 'x');
  std::string bytes = plain;
  cipher.apply(7, bytes);
  EXPECT_EQ(bytes.find("xxxxxxxx"), std::string::npos);
  cipher.apply(7, std::span(bytes).first(100));
  cipher.apply(107, std::span(bytes).subspan(100));
  EXPECT_TRUE(bytes == plain);

  cipher.encrypt_block(1, 16, bytes);
  EXPECT_EQ(bytes.find("xxxxxxxx"), std::string::npos);
  cipher.decrypt_block(1, 16, bytes);
  EXPECT_TRUE(bytes == plain);
}

}  // namespace
}  // namespace bergy
