#include "cloud/aws/session_policy.h"

#include <map>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"

namespace bergy::cloud {
namespace {

using Texts = std::vector<std::string>;

struct PolicyCondition {
  std::string test;
  std::string key;
  Texts values;
};

/// In a policy these would be wildcards and variables.
std::string literally(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '*' || c == '?' || c == '$' ? formatted("${{{}}}", c) : std::string(1, c);
  return escaped;
}

/// `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE` in parts; none for any other text.
Texts parts_of_arn(const std::string& text) {
  Texts parts = split(text, ':');
  return parts.size() == 6 && parts[0] == "arn" ? parts : Texts();
}

void write_allowance(JsonWriter& out, const Texts& actions, const Texts& resources,
                     const std::vector<PolicyCondition>& conditions = {}) {
  out.begin_object().key("Effect").string("Allow").key("Action").strings(actions);
  out.key("Resource").strings(resources);
  if (!conditions.empty()) {
    out.key("Condition").begin_object();
    for (const auto& [test, key, values] : conditions)
      out.key(test).begin_object().key(key).strings(values).end_object();
    out.end_object();
  }
  out.end_object();
}

// STS takes 2,048 characters, so the folders share their statements.
void allow_folders(JsonWriter& out, const std::string& partition, const Texts& folders, bool may_write) {
  Texts actions{"s3:GetObject"};
  if (may_write)
    actions.insert(actions.end(), {"s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"});
  Texts objects;
  std::map<std::string, Texts> prefixes;
  for (const std::string& folder : folders) {
    const ObjectPath path = object_path(folder);
    const std::string bucket = formatted("arn:{}:s3:::{}", partition, literally(path.authority));
    objects.push_back(formatted("{}/{}", bucket, prefixes[bucket].emplace_back(literally(path.key) + "/*")));
  }
  write_allowance(out, actions, objects);
  for (const auto& [bucket, keys] : prefixes)
    write_allowance(out, {"s3:ListBucket"}, {bucket}, {{"StringLike", "s3:prefix", keys}});
}

void allow_kms_keys(JsonWriter& out, const Texts& role, const KmsKeys& keys, bool may_write) {
  const PolicyCondition through_s3{"StringLike", "kms:ViaService", {"s3.*"}};
  // The start of an ARN in the role's own account.
  const std::string home =
      keys.is_at_aws && !role.empty() ? formatted("arn:{}:kms:{}:{}:", role[1], keys.region, role[4]) : "";
  if (keys.names.empty() && !home.empty())
    write_allowance(out, {"kms:Decrypt"}, {home + "key/*"}, {through_s3});

  Texts actions{"kms:Decrypt"};
  if (may_write) actions.emplace_back("kms:GenerateDataKey");
  Texts named;
  for (const std::string& name : keys.names) {
    const Texts arn = parts_of_arn(name);
    if (arn.empty() && home.empty()) continue;
    const std::string resource = arn.empty() ? name : arn.back();
    const std::string start = arn.empty() ? home : name.substr(0, name.size() - resource.size());
    if (resource.starts_with("alias/")) {
      // As a resource, an alias stands only for itself, and not for its key.
      write_allowance(out, actions, {start + "key/*"},
                      {through_s3, {"ForAnyValue:StringEquals", "kms:ResourceAliases", {resource}}});
    } else {
      named.push_back(arn.empty() ? formatted("{}key/{}", start, resource) : name);
    }
  }
  if (!named.empty()) write_allowance(out, actions, named, {through_s3});
}

}  // namespace

std::string session_policy(const std::string& role, const std::vector<std::string>& folders,
                           const KmsKeys& keys, bool may_write) {
  const Texts arn = parts_of_arn(role);
  JsonWriter out;
  out.begin_object().key("Version").string("2012-10-17").key("Statement").begin_array();
  allow_folders(out, role.starts_with("arn:aws-") && !arn.empty() ? arn[1] : "aws", folders, may_write);
  allow_kms_keys(out, arn, keys, may_write);
  return out.end_array().end_object().finish();
}

}  // namespace bergy::cloud
