// Folders in Azure, against a stand-in for an account with a hierarchical namespace, which Azurite lacks.
#include <gtest/gtest.h>

#include "base/encodings.h"
#include "base/formatted.h"
#include "cloud/file_ios.h"
#include "support/errors.h"
#include "support/stand_in.h"

namespace bergy::cloud {
namespace {

/// The container `lake`. Its quirks are those of apache/arrow#40052, rclone/rclone#7047 and
/// Azure/azure-cli#23062.
struct HierarchicalAccount {
  static constexpr const char* kTime = "Thu, 01 Jan 2026 00:00:00 GMT";

  static server::Response reply(int status, Properties headers = {}, std::string body = "") {
    headers.insert({{"ETag", "\"1\""},
                    {"Last-Modified", kTime},
                    {"x-ms-creation-time", kTime},
                    {"x-ms-blob-type", "BlockBlob"},
                    {"x-ms-server-encrypted", "true"},
                    {"x-ms-request-server-encrypted", "true"}});
    return {status, std::move(body), "application/xml", std::move(headers)};
  }
  static server::Response refusal(int status, const std::string& code) {
    return {status, code, "text/plain", {{"x-ms-error-code", code}}};
  }

  server::Response answer(test::Asked& asked) {
    if (asked.query["comp"] == "list") return list(asked.query["prefix"], !asked.query.contains("delimiter"));
    if (asked.query["comp"] == "batch")
      return refusal(400, "FeatureNotYetSupportedForHierarchicalNamespaceAccounts");
    const std::string name = percent_decode(asked.path).substr(std::string_view("/lake/").size());
    if (asked.method == "PUT") return add(name), reply(201);
    if (name.ends_with('/')) return refusal(400, "InvalidUri");
    if (!is_folder.contains(name)) return refusal(404, "BlobNotFound");
    if (asked.method == "HEAD")
      return reply(200, is_folder[name] ? Properties{{"x-ms-meta-hdi_isfolder", "true"}} : Properties());
    if (const auto next = is_folder.lower_bound(name + '/');
        next != is_folder.end() && next->first.starts_with(name + '/'))
      return refusal(409, "DirectoryIsNotEmpty");
    return is_folder.erase(name), reply(202);
  }

  void add(const std::string& name) {
    for (size_t slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1))
      is_folder[name.substr(0, slash)] = true;
    if (!name.ends_with('/')) is_folder[name] = false;
  }

  server::Response list(const std::string& prefix, bool is_recursive) const {
    std::string blobs;
    for (const auto& [name, folder] : is_folder) {
      if (!name.starts_with(prefix) || (!is_recursive && name.find('/', prefix.size()) != std::string::npos))
        continue;
      blobs += folder && !is_recursive ? formatted("<BlobPrefix><Name>{}/</Name></BlobPrefix>", name)
                                       : formatted(
                                             "<Blob><Name>{}</Name><Properties><Last-Modified>{}</"
                                             "Last-Modified><Content-Length>0</Content-Length>"
                                             "</Properties><Metadata>{}</Metadata></Blob>",
                                             name, kTime, folder ? "<hdi_isfolder>true</hdi_isfolder>" : "");
    }
    return reply(200, {}, "<EnumerationResults><Blobs>" + blobs + "</Blobs></EnumerationResults>");
  }

  std::map<std::string, bool> is_folder;
};

class AzureAccount : public testing::Test {
 protected:
  HierarchicalAccount account;
  test::StandIn service{[this](test::Asked& asked) { return account.answer(asked); }};
  std::shared_ptr<FileIO> io =
      make_file_io({{"adls.connection-string", service.url()}, {"adls.anon", "true"}});
  const std::string root = "abfs://lake@me/";
};

TEST_F(AzureAccount, AnEmptyFolderExistsAndCanBeRemoved) {
  EXPECT_FALSE(io->exists(root + "w/sales/"));
  io->create_directory(root + "w/sales");
  EXPECT_TRUE(io->exists(root + "w/sales/"));
  EXPECT_TRUE(io->list(root + "w/sales").empty());
  EXPECT_FALSE(io->remove_directory_if_empty(root + "w"));
  EXPECT_TRUE(io->remove_directory_if_empty(root + "w/sales"));
  EXPECT_THAT(account.is_folder, testing::ElementsAre(testing::Key("w")));
}

TEST_F(AzureAccount, ATreeIsRemovedFromItsLeaves) {
  for (const char* name : {"t/data/p=1/a", "t/data/p=1/b", "t/data/p=2/", "t/metadata/v1", "tt"})
    account.add(name);
  EXPECT_EQ(io->list_tree(root + "t").size(), 3);
  io->remove_tree(root + "t");
  EXPECT_THAT(account.is_folder, testing::ElementsAre(testing::Key("tt")));
}

TEST_F(AzureAccount, AFileIsNeverRemovedForAFolderOfItsName) {
  account.add("a");
  EXPECT_FALSE(io->exists(root + "a/"));
  io->remove_tree(root + "a");
  io->remove(root + "a/");
  EXPECT_THAT(account.is_folder, testing::ElementsAre(testing::Key("a")));
}

TEST_F(AzureAccount, AnUploadHasAChecksum) {
  io->replace(root + "a", "1");
  EXPECT_EQ(service.asked()[0].headers["content-md5"], "xMpCOKC5I4INzFCab3WEmw==");
}

TEST_F(AzureAccount, PyIcebergsCredentialIsASignatureOrAKey) {
  const auto asked_with = [&](const std::string& credential) {
    make_file_io({{"adls.connection-string", service.url()}, {"adls.credential", credential}})
        ->replace(root + "a", "1");
    return service.asked().back();
  };
  EXPECT_EQ(asked_with("sv=1&sig=s").query["sig"], "s");
  EXPECT_THAT(asked_with("a2V5").headers["authorization"], testing::StartsWith("SharedKey me:"));
}

}  // namespace
}  // namespace bergy::cloud
