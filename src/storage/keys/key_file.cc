#include "storage/keys/key_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "base/bytes/ciphers.h"
#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/engine/errors.h"

namespace bergy {
namespace {

constexpr size_t kMasterKeyBytes = 32;

/// No message quotes the file, since any part of it may be a key.
Properties parse_keys(std::string_view text, const std::string& path) {
  Properties keys;
  int number = 0;
  for (const std::string& untrimmed : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t gap = line.find_first_of(" \t");
    const std::string key =
        gap == std::string_view::npos ? "" : from_base64(trim(line.substr(gap))).value_or("");
    if (!is_aes_key_size(std::ssize(key))) {
      throw AccessDeniedError(
          formatted("line {} of the key file {} is not an id, a space, and 16, 24 or 32 bytes in Base64",
                    number, path));
    }
    if (!keys.emplace(line.substr(0, gap), key).second)
      throw AccessDeniedError(formatted("line {} of the key file {} repeats an id", number, path));
  }
  return keys;
}

std::string local_key_file(const std::string& location) {
  if (!is_local(location)) throw AccessDeniedError(formatted("the key file {} must be local", location));
  return local_path(location);
}

class KeyFileService final : public KeyService {
 public:
  explicit KeyFileService(std::string path) : path_(std::move(path)) {}

  std::string wrap(std::string_view key, const std::string& key_id) override {
    return seal(master_key(key_id), key, "");
  }

  std::string unwrap(std::string_view wrapped, const std::string& key_id) override {
    if (auto key = unseal(master_key(key_id), std::string(wrapped), "")) return std::move(*key);
    throw AccessDeniedError(
        formatted("the key '{}' in {} is not the one that it was encrypted with", key_id, path_));
  }

 private:
  std::string master_key(const std::string& key_id) const {
    std::string text;
    try {
      text = local_file_io()->read_all(local_key_file(path_));
    } catch (const NotFoundError&) {
      // It must not pass for a missing file of the table.
      throw AccessDeniedError(formatted("the key file {} does not exist", path_));
    }
    const Properties keys = parse_keys(text, path_);
    const auto found = keys.find(key_id);
    if (found == keys.end())
      throw AccessDeniedError(formatted("the key file {} has no key '{}'", path_, key_id));
    return found->second;
  }

  std::string path_;
};

}  // namespace

std::shared_ptr<KeyService> make_key_file_service(std::string path) {
  return std::make_shared<KeyFileService>(is_local(path) ? absolute_location(path) : std::move(path));
}

void create_key(const std::string& key_file, const std::string& key_id) {
  const auto is_space_or_control = [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; };
  if (key_id.empty() || key_id.starts_with('#') || std::ranges::any_of(key_id, is_space_or_control) ||
      !is_valid_utf8(key_id))
    throw InvalidInputError("a key's id is one word, which does not start with #");
  const std::string path = std::filesystem::absolute(local_key_file(key_file)).string();
  const std::string folder(parent_of(path));
  std::vector<std::string> folders = posix::make_directories(folder);
  folders.push_back(folder);
  const posix::Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file.is_open() || flock(file.get(), LOCK_EX) != 0) posix::fail("open", path);
  const std::string text = local_file_io()->read_all(path);
  if (parse_keys(text, path).contains(key_id))
    throw AlreadyExistsError(formatted("the key file {} has a key '{}' already", path, key_id));
  posix::write_fully(file,
                     formatted("{}{} {}\n", text.empty() || text.ends_with('\n') ? "" : "\n", key_id,
                               to_base64(random_bytes(kMasterKeyBytes))),
                     path);
  // Tables will outlive a crash, and so must their key.
  posix::sync_paths({&path, 1}, folders);
}

}  // namespace bergy
