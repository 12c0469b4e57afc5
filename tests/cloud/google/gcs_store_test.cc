// Files on GCS, against a stand-in that keeps to the rules of its JSON API and fails on request.
#include <gtest/gtest.h>

#include <set>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "cloud/file_ios.h"
#include "storage/objects/object_output.h"
#include "support/errors.h"
#include "support/stand_in.h"

namespace bergy::cloud {
namespace {

using server::Response;

/// The bucket `lake`, with one upload at a time and two entries a page.
struct GcsBucket {
  static constexpr std::string_view kObjects = "/storage/v1/b/lake/o";

  Response answer(test::Asked& asked) {
    if (asked.path == "/session") return continue_upload(asked);
    if (asked.path == "/upload" + std::string(kObjects)) return insert(asked);
    if (asked.path == kObjects) return list(asked.query);
    const auto object = objects.find(percent_decode(asked.path.substr(asked.path.rfind('/') + 1)));
    if (!asked.path.starts_with(kObjects) || object == objects.end()) return {404};
    if (asked.method == "DELETE") return objects.erase(object), Response{204};
    if (asked.query["alt"] != "media") return {.body = describe(object->first)};
    if (asked.headers.contains("range") && object->second.empty()) return {416};
    return {asked.headers.contains("range") ? 206 : 200,
            object->second,
            "text/plain",
            {{"x-goog-generation", std::to_string(generation)}}};
  }

  std::string describe(const std::string& name) {
    return formatted(R"({{"name":{},"size":"{}","updated":"2026-01-01T00:00:00.123Z"}})", json_string(name),
                     objects[name].size());
  }

  Response insert(test::Asked& asked) {
    if (asked.query["uploadType"] == "resumable") {
      uploading = asked.query["name"];
      received.clear();
      return {.headers = {{"Location", "http://" + asked.headers["host"] + "/session?upload_id=1"}}};
    }
    if (checks_conditions && asked.query["ifGenerationMatch"] == "0" && objects.contains(asked.query["name"]))
      return {412};
    objects[asked.query["name"]] = asked.body;
    ++generation;
    return {};
  }

  Response continue_upload(test::Asked& asked) {
    if (asked.method == "DELETE") return {499};
    const std::string range = asked.headers["content-range"].substr(6);
    const size_t start = range.starts_with('*') ? received.size() : std::stoul(range);
    if (start > received.size() || (range.ends_with('*') && asked.body.size() % (256 << 10) != 0))
      return {400};
    if (std::exchange(drops_half_a_chunk, false)) asked.body.resize(asked.body.size() / 2);
    received += asked.body.substr(std::min(received.size() - start, asked.body.size()));
    if (!range.ends_with(formatted("/{}", received.size())))
      return {.status = 308, .headers = {{"Range", formatted("bytes=0-{}", received.size() - 1)}}};
    objects[uploading] = received;
    return {};
  }

  Response list(Properties& query) {
    std::set<std::string> names;
    for (const auto& [name, bytes] : objects) {
      const size_t slash =
          query["delimiter"] == "/" ? name.find('/', query["prefix"].size()) : std::string::npos;
      if (name.starts_with(query["prefix"]))
        names.insert(slash == std::string::npos ? name : name.substr(0, slash + 1));
    }
    std::vector<std::string> items;
    std::vector<std::string> prefixes;
    auto name = names.lower_bound(query["pageToken"]);
    for (; name != names.end() && items.size() + prefixes.size() < 2; ++name)
      objects.contains(*name) ? items.push_back(describe(*name)) : prefixes.push_back(json_string(*name));
    return {.body = formatted(
                R"({{"kind":"storage#objects","items":[{}],"prefixes":[{}],"nextPageToken":{}}})",
                join(items, ","), join(prefixes, ","), name == names.end() ? "null" : json_string(*name))};
  }

  Properties objects;
  int generation = 1;
  bool checks_conditions = true;
  bool drops_half_a_chunk = false;
  std::string uploading;
  std::string received;
};

class Gcs : public testing::Test {
 protected:
  GcsBucket bucket;
  /// Changes the next reply, after its request was carried out.
  std::function<void(Response&)> spoil;
  test::StandIn service{[this](test::Asked& asked) {
    Response reply = bucket.answer(asked);
    if (spoil) std::exchange(spoil, nullptr)(reply);
    return reply;
  }};
  std::shared_ptr<FileIO> io = with({});

  std::shared_ptr<FileIO> with(Properties more) const {
    more.insert({{"gcs.service.host", service.url()}, {"gcs.no-auth", "true"}});
    return make_file_io(more);
  }
};

TEST_F(Gcs, NamesAreLiteralAndAReadIsOneRequest) {
  io->replace("gs://lake/a b/%41+é?#.txt", "123456789");
  EXPECT_EQ(bucket.objects, (Properties{{"a b/%41+é?#.txt", "123456789"}}));
  EXPECT_EQ(service.asked()[0].headers["x-goog-hash"], "crc32c=" + to_base64("\xe3\x06\x92\x83"));
  EXPECT_EQ(io->read_all("gs://lake/a b/%41+é?#.txt"), "123456789");
  EXPECT_EQ(service.asked().size(), 2);
  io->replace("gs://lake/empty", "");
  EXPECT_EQ(io->read_all("gs://lake/empty"), "");
  EXPECT_ERROR(io->read_all("gs://lake/none"), NotFoundError, "gs://lake/none");
}

TEST_F(Gcs, ReadsRangesOfOneGeneration) {
  bucket.objects["big"] = std::string(3 << 20, 'a') + "middle" + std::string(1 << 20, 'z');
  const auto file = io->open("gs://lake/big", std::nullopt);
  std::string bytes(6, ' ');
  file->read_at(3 << 20, bytes);
  EXPECT_EQ(bytes, "middle");
  EXPECT_EQ(file->size(), (4 << 20) + 6);
  ++bucket.generation;
  EXPECT_ERROR(file->read_at(4 << 20, bytes), IoError, "was replaced");
}

TEST_F(Gcs, ADamagedDownloadIsRepeatedAndAStoredGzipIsLeftAsItIs) {
  bucket.objects["a.json"] = "123456789";
  spoil = [](Response& reply) {
    reply = {200, "123456780", "text/plain", {{"x-goog-hash", "crc32c=4waSgw=="}}};
  };
  EXPECT_EQ(io->read_all("gs://lake/a.json"), "123456789");
  spoil = [](Response& reply) {
    reply.headers = {{"content-encoding", "gzip"}, {"x-goog-stored-content-encoding", "gzip"}};
  };
  EXPECT_EQ(io->read_all("gs://lake/a.json"), "123456789");
  spoil = [](Response& reply) { reply.headers = {{"content-encoding", "gzip"}}; };
  EXPECT_ERROR(io->read_all("gs://lake/a.json"), IoError, "compressed the object");
}

TEST_F(Gcs, ListsByLevelInPagesAndRemovesATree) {
  bucket.objects = {{"t/a", "1"}, {"t/b/1", ""}, {"t/b/2", ""}, {"t/c/d/1", ""}, {"t/e", ""}, {"tt", ""}};
  std::set<std::string> names;
  for (const DirectoryEntry& entry : io->list("gs://lake/t"))
    names.insert(entry.name + (entry.is_directory ? "/" : ""));
  EXPECT_THAT(names, testing::ElementsAre("a", "b/", "c/", "e"));
  EXPECT_EQ(service.asked().size(), 2);
  const std::vector<ListedFile> files = io->list_tree("gs://lake/t");
  ASSERT_EQ(files.size(), 5);
  EXPECT_EQ(files[0].size, 1);
  EXPECT_EQ(files[0].modified_ms, 1'767'225'600'123);
  io->create_directory("gs://lake/t/f");
  io->remove_tree("gs://lake/t");
  spoil = [](Response& reply) { reply.status = 503; };
  io->remove("gs://lake/t/a");
  EXPECT_EQ(spoil, nullptr);
  EXPECT_EQ(bucket.objects, (Properties{{"tt", ""}}));
}

TEST_F(Gcs, WhatIsNoListingIsNotTakenForAnEmptyFolder) {
  EXPECT_ERROR(io->list("gs://pond/t"), IoError, "has no bucket pond");
  spoil = [](Response& reply) { reply.body = "{}"; };
  EXPECT_ERROR(io->list("gs://lake/t"), IoError, "is not valid");
  spoil = [](Response& reply) { reply = {403, R"({"error":{"message":"No list for you."}})"}; };
  EXPECT_ERROR(io->list("gs://lake/t"), AccessDeniedError, "answered 403 No list for you.");
}

TEST_F(Gcs, OnlyTheFirstWriterPublishesEvenIfItsReplyIsLost) {
  EXPECT_TRUE(io->publish_if_absent("gs://lake/v1", "first"));
  EXPECT_FALSE(io->publish_if_absent("gs://lake/v1", "second"));
  spoil = [](Response& reply) { reply.status = 503; };
  EXPECT_TRUE(io->publish_if_absent("gs://lake/v2", "first"));
  EXPECT_EQ(bucket.objects, (Properties{{"v1", "first"}, {"v2", "first"}}));
}

TEST_F(Gcs, AServerThatIgnoresTheConditionGetsNoCommit) {
  bucket.checks_conditions = false;
  EXPECT_ERROR(io->publish_if_absent("gs://lake/v1", "1"), UnsupportedError, "no conditional write");
  EXPECT_TRUE(bucket.objects.empty());
}

TEST_F(Gcs, UploadsInPartsOfWhichTheServerMayKeepOnlySome) {
  for (const size_t tail : {5, 256 << 10, (256 << 10) + 5}) {
    std::string bytes;
    while (bytes.size() < kUploadPartBytes + tail)
      bytes += std::to_string(bytes.size()) + std::string(1000, ' ');
    bytes.resize(kUploadPartBytes + tail);
    bucket.drops_half_a_chunk = true;
    const auto file = io->create("gs://lake/parts");
    file->write(bytes);
    file->close();
    EXPECT_TRUE(bucket.objects["parts"] == bytes) << tail;
    const std::string checksum = service.asked().back().headers["x-goog-hash"];
    io->replace("gs://lake/whole", bytes);
    EXPECT_EQ(checksum, service.asked().back().headers["x-goog-hash"]);
  }
}

TEST_F(Gcs, AnUploadThatIsDroppedIsCancelled) {
  bucket.objects["a"] = "old";
  io->create("gs://lake/a")->write(std::string(kUploadPartBytes + 1, 'x'));
  EXPECT_EQ(std::ranges::count(service.asked(), "DELETE", &test::Asked::method), 1);
  EXPECT_EQ(bucket.objects["a"], "old");
}

TEST_F(Gcs, NoNameLeadsToTheBucketItself) {
  EXPECT_ERROR(io->remove("gs://lake/.."), NotFoundError, "no object can have that name");
  EXPECT_TRUE(service.asked().empty());
}

TEST_F(Gcs, EveryRequestNamesTheProjectThatPays) {
  io = with({{"gcs.requester-pays", "true"}, {"gcs.project-id", "payer"}});
  io->write_all("gs://lake/t/a", std::string(kUploadPartBytes + 1, 'x'));
  io->exists("gs://lake/t/a");
  io->remove_tree("gs://lake/t");
  with({{"gcs.user-project", "payer"}})->replace("gs://lake/b", "1");
  for (test::Asked& asked : service.asked()) EXPECT_EQ(asked.query["userProject"], "payer") << asked.path;
  EXPECT_ERROR(with({{"gcs.requester-pays", "true"}})->exists("gs://lake/b"), InvalidInputError,
               "gcs.project-id");
  spoil = [](Response& reply) {
    reply = {400, "Bucket is a requester pays bucket but no user project provided."};
  };
  EXPECT_ERROR(with({})->read_all("gs://lake/b"), IoError, "set gcs.user-project");
}

TEST_F(Gcs, TheCustomersKeyGoesWithEachUploadAndDownload) {
  const std::string key = to_base64(std::string(32, '\0'));
  io = with({{"gcs.encryption-key", key}});
  io->replace("gs://lake/a", "1");
  io->write_all("gs://lake/b", std::string(kUploadPartBytes + 1, 'x'));
  io->read_all("gs://lake/a");
  for (test::Asked& asked : service.asked()) {
    EXPECT_EQ(asked.headers["x-goog-encryption-algorithm"], "AES256");
    EXPECT_EQ(asked.headers["x-goog-encryption-key"], key);
    EXPECT_EQ(asked.headers["x-goog-encryption-key-sha256"], "Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU=");
  }
}

TEST_F(Gcs, TheOldKeyIsTriedBeforeTheNewAndWritesNothing) {
  const std::string old_key = to_base64(std::string(32, 'o'));
  const std::string new_key = to_base64(std::string(32, 'n'));
  bucket.objects["a"] = "1";
  spoil = [](Response& reply) { reply = {400}; };
  EXPECT_EQ(with({{"gcs.decryption-key", old_key}, {"gcs.encryption-key", new_key}})->read_all("gs://lake/a"),
            "1");
  EXPECT_EQ(service.asked().at(0).headers["x-goog-encryption-key"], old_key);
  EXPECT_EQ(service.asked().at(1).headers["x-goog-encryption-key"], new_key);
  EXPECT_ERROR(with({{"gcs.decryption-key", old_key}})->replace("gs://lake/a", "2"), InvalidInputError,
               "set gcs.encryption-key");
}

TEST_F(Gcs, EachNewObjectNamesTheKmsKey) {
  io = with({{"gcs.kms-key-name", "projects/p/cryptoKeys/k"}});
  io->replace("gs://lake/a", "1");
  io->write_all("gs://lake/b", std::string(kUploadPartBytes + 1, 'x'));
  for (const size_t request : {0, 1})
    EXPECT_EQ(service.asked().at(request).query["kmsKeyName"], "projects/p/cryptoKeys/k");
}

}  // namespace
}  // namespace bergy::cloud
