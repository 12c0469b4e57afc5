// Answers the REST route that signs a client's request to S3, if that keeps to one table's files.
#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "server/routes/table_results.h"
#include "table/dropped_tables.h"

namespace bergy::server {
namespace {

using S3Action = cloud::S3Request::Action;

cloud::UnsignedRequest unsigned_request_in(Json body) {
  if (const std::string provider = string_or_empty(body, "provider"); !provider.empty() && provider != "s3")
    throw bad_request("only requests to S3 are signed");
  cloud::UnsignedRequest request{body["method"].as_string(), body["uri"].as_string(),
                                 body["region"].as_string()};
  const Json headers = body["headers"];
  headers.for_each_member([&](std::string_view name, Json /*values*/) {
    if (!request.headers.emplace(to_lower(name), join(strings_of(headers, name), ",")).second)
      throw bad_request("a header is given twice");
  });
  if (const std::optional<Json> content = body.find("body")) request.body = content->as_string();
  return request;
}

/// The folders in which requests are signed under the name in the path.
struct SignedFolders {
  std::vector<std::string> folders;
  /// Empty unless the table is in the catalog.
  std::string metadata_location;
};

SignedFolders folders_to_sign_in(Call& call, const std::string& staged, S3Action action) {
  if (!call.backend.pointers->find(call.name)) {
    if (!staged.empty()) return {staged_folders(call, staged)};
    // Spark purges a table by dropping it, and then reading and deleting its files.
    if (action != S3Action::kWrite && call.may(Right::kWrite, call.name.parent)) {
      const std::vector<DroppedTable> dropped =
          table::DroppedTables::of(*call.backend.catalog)->list_dropped(call.name);
      if (!dropped.empty()) return {{catalog::folder_of_metadata_file(dropped.front().metadata_location)}};
    }
  }
  const CachedTablePtr table = call.require_table(call.name);
  return {folders_of(*table->state.metadata), table->state.metadata_location};
}

/// Gives the folder. A listing's prefix needs its slash, or it would also match `orders2`. A HEAD may name
/// the folder itself, since clients ask whether that is a file.
Location folder_with(const std::string& object, const cloud::S3Request& request, const SignedFolders& own,
                     const Identifier& name) {
  for (const std::string& folder : own.folders) {
    Location location(folder);
    if (object.starts_with(location.text() + '/') || (request.method == "HEAD" && object == location.text()))
      return location;
  }
  throw forbidden(formatted("{} does not lie in the folders of {}", object, name.to_string()));
}

/// Tables that share the very same folder, or a listing that covers a nested one, cannot be told apart by a
/// key. Those are for a caller who has the right on both.
void require_no_other_table(Call& call, const std::string& object, const Location& folder, S3Action action,
                            Right right) {
  for (const auto& [home, name, is_dropped] : call.backend.signing->homes_within(folder)) {
    const std::string prefix = home.text() + '/';
    const bool is_inside = object.starts_with(prefix);
    if ((name == call.name && !is_dropped) ||
        (!is_inside && !(action == S3Action::kList && prefix.starts_with(object))))
      continue;
    const bool may_touch = call.may(right, name.parent) || (!is_dropped && call.may(right, name));
    if (!may_touch || (is_inside && home != folder))
      throw forbidden(formatted("{} reaches into the folder of another table", object));
  }
}

Response sign_checked(Call& call, const cloud::UnsignedRequest& given, const std::string& staged) {
  cloud::S3Signer& signer = call.backend.signing->signer;
  const cloud::S3Request request = cloud::S3Request::parse(given, signer.address());
  const bool only_reads = request.action == S3Action::kRead || request.action == S3Action::kList;
  const Right right = only_reads ? Right::kRead : Right::kWrite;
  call.require(right, call.name);
  const SignedFolders own = folders_to_sign_in(call, staged, request.action);
  Location folder;
  for (const std::string& key : request.keys) {
    const std::string object = formatted("s3://{}/{}", request.bucket, key);
    folder = folder_with(object, request, own, call.name);
    // The table may have been made by a program beside the server.
    call.backend.confinement.check_inside_roots(folder.text());
    require_no_other_table(call, object, folder, request.action, right);
    if (!only_reads && !own.metadata_location.empty() && Location(object) == Location(own.metadata_location))
      throw forbidden(
          formatted("{} is the table's current metadata file, which only a commit replaces", object));
  }
  const cloud::SignedRequest result = signer.sign(given, request, object_path(folder.text()).key);
  JsonWriter out;
  out.begin_object().key("uri").string(result.url).key("headers").begin_object();
  for (const auto& [name, value] : result.headers) out.key(name).strings({&value, 1});
  // With `private`, Java uses a signature for 30 seconds, for all its reads of one file.
  return {.body = out.end_object().end_object().finish(),
          .headers = {{"Cache-Control", request.action == S3Action::kRead ? "private" : "no-cache"}}};
}

Response sign_request(Call& call) {
  if (!call.backend.signing)
    throw HttpError(406, "UnsupportedOperationException",
                    "this server signs no requests; start it with --remote-signing");
  cloud::UnsignedRequest given;
  std::string staged;
  call.read_body([&](Json body) {
    given = unsigned_request_in(body);
    staged =
        call.parameter("staged").value_or(string_property(properties_of(body, "properties"), "staged", ""));
  });
  try {
    return sign_checked(call, given, staged);
  } catch (const ForbiddenError& error) {
    throw forbidden(error.what());
  }
}

}  // namespace

std::vector<Route> signing_routes() {
  return {{"POST", "/v1/namespaces/{namespace}/tables/{table}/sign", sign_request, Right::kRead}};
}

}  // namespace bergy::server
