// Which requests to S3 the server signs. None is sent anywhere.
#include "server/team/team_fixture.h"

namespace bergy::server {
namespace {

class Signing : public Team {
 protected:
  void SetUp() override {
    options.signs_requests = true;
    options.allowed_roots = {"s3://lake"};
    options.catalog.properties = {
        {"s3.access-key-id", "own"}, {"s3.secret-access-key", "own-secret"}, {"s3.region", "eu-west-1"}};
    Team::SetUp();
  }

  /// For the table `db.t`, as staged in `s3://lake/db/t`.
  int sign(const std::string& method, const std::string& url, const std::string& headers = "",
           const std::string& body = "") {
    return ask("POST /v1/namespaces/db/tables/t/sign?staged=" + to_base64url(R"(["s3://lake/db/t"])"),
               formatted(R"({{"region":"eu-west-1","method":"{}","uri":{},"headers":{{{}}},"body":{}}})",
                         method, json_string(url), headers, body.empty() ? "null" : json_string(body)))
        .status;
  }

  const std::string bucket = "https://s3.eu-west-1.amazonaws.com/lake";
  const std::string file = bucket + "/db/t/data/f";
};

TEST_F(Signing, FilesOfTheTableAreSignedInEitherStyle) {
  for (const char* method : {"GET", "HEAD", "PUT", "DELETE"}) {
    EXPECT_EQ(sign(method, file), 200);
    EXPECT_EQ(sign(method, "https://lake.s3.eu-west-1.amazonaws.com/db/t/data/p%3D..%252Fx/f"), 200);
  }
  EXPECT_EQ(sign("POST", file + "?uploads"), 200);
  EXPECT_EQ(sign("PUT", file + "?partNumber=1&uploadId=u"), 200);
  EXPECT_EQ(sign("POST", file + "?uploadId=u"), 200);
  EXPECT_EQ(sign("GET", bucket + "?list-type=2&prefix=db%2Ft%2F"), 200);
}

TEST_F(Signing, NothingElseIs) {
  for (const char* rest : {"/db/t2/f",
                           "/db/t",
                           "/db/t/../t2/f",
                           "/db/t/%2e%2E/t2/f",
                           "/db/t%2F..%2Ft2/f",
                           "/db/t/%252e%252e/t2/f",
                           "/db/t/..%5Ct2/f",
                           "/db/t/%20../t2/f",
                           "/db/t/%00",
                           "/db/t/%zz",
                           "2/db/t/f",
                           "//db/t/f",
                           "",
                           "?policy",
                           "/db/t/f?acl",
                           "/db/t/f?versionId=1",
                           "/db/t/f#x",
                           "?list-type=2",
                           "?list-type=2&prefix=db/t",
                           "?prefix=db/t/&prefix=",
                           "?prefix=db/t/&versions",
                           "?prefix=db/t/&uploads"}) {
    for (const char* method : {"GET", "PUT", "DELETE"})
      EXPECT_EQ(sign(method, bucket + rest), 403) << method << rest;
  }
  for (const char* origin :
       {"https://example.test/lake", "https://other.s3.amazonaws.com/lake", "http://s3.amazonaws.com/lake",
        "https://lake.s3.amazonaws.com.example.test", "https://lake@s3.amazonaws.com"})
    EXPECT_EQ(sign("GET", std::string(origin) + "/db/t/f"), 403) << origin;
  for (const char* header :
       {"X-Amz-Copy-Source", "x-amz-acl", "x-amz-grant-read", "x-amz-meta-snowball-auto-extract"})
    EXPECT_EQ(sign("PUT", file, formatted(R"("{}":["x"])", header)), 403) << header;
}

TEST_F(Signing, EveryKeyOfABulkDeleteIsChecked) {
  const auto remove = [&](const std::string& more, const std::string& headers = "") {
    return sign("POST", bucket + "?delete", headers,
                "<Delete><Object><Key>db/t/a&amp;b</Key></Object>" + more + "</Delete>");
  };
  EXPECT_EQ(remove("<Quiet>true</Quiet>"), 200);
  EXPECT_EQ(remove("", R"("x-amz-content-sha256":["UNSIGNED-PAYLOAD"])"), 403);
  for (const char* key : {"db/t2/a", "db/t/../t2/a", "db/t/&#46;&#46;/t2/a", "db/t/a</Key><Key>db/t2/a",
                          "db/t/<![CDATA[../x]]>"})
    EXPECT_EQ(remove(formatted("<Object><Key>{}</Key></Object>", key)), 403) << key;
  EXPECT_EQ(sign("POST", bucket + "?delete"), 403);
}

TEST_F(Signing, AStagedTableNeedsTheRightToCreateItThere) {
  token = token_of_new("ann");
  grant({"ann", "db", Right::kRead});
  EXPECT_EQ(sign("GET", file), 403);
  grant({"ann", "db", Right::kWrite});
  EXPECT_EQ(sign("GET", file), 403);  // It lies outside the namespace's folder.
  backend->pointers->update_namespace("db", {{"location", "s3://lake/db"}}, {});
  EXPECT_EQ(sign("PUT", file), 200);
}

}  // namespace
}  // namespace bergy::server
