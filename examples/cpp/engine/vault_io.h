// The engine's own storage: `vault://lake/a/b` is the file `a/b` below a local folder.
#pragma once

#include <bergy/error.h>
#include <bergy/storage/file_io.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

class VaultIO final : public bergy::FileIO {
 public:
  static constexpr std::string_view kRoot = "vault://lake";

  explicit VaultIO(std::string folder) : folder_(std::move(folder)) {}

  std::unique_ptr<bergy::InputFile> open(const std::string& location, std::optional<int64_t> size) override {
    return disk_->open(path(location), size);
  }
  std::unique_ptr<bergy::OutputFile> create(const std::string& location) override {
    return disk_->create(path(location));
  }
  void sync(std::span<const std::string> locations, const std::string& root) override {
    std::vector<std::string> paths;
    for (const std::string& location : locations) paths.push_back(path(location));
    disk_->sync(paths, root.empty() ? root : path(root));
  }
  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    return disk_->publish_if_absent(path(location), bytes);
  }
  void replace(const std::string& location, std::string_view bytes) override {
    disk_->replace(path(location), bytes);
  }
  bool exists(const std::string& location) override { return disk_->exists(path(location)); }
  void remove(const std::string& location) override { disk_->remove(path(location)); }
  void create_directory(const std::string& location) override { disk_->create_directory(path(location)); }
  void remove_tree(const std::string& location) override { disk_->remove_tree(path(location)); }
  bool remove_directory_if_empty(const std::string& location) override {
    return disk_->remove_directory_if_empty(path(location));
  }
  std::vector<bergy::DirectoryEntry> list(const std::string& location) override {
    return disk_->list(path(location));
  }
  std::vector<bergy::ListedFile> list_tree(const std::string& location) override {
    std::vector<bergy::ListedFile> files = disk_->list_tree(path(location));
    for (bergy::ListedFile& file : files) file.location.replace(0, folder_.size(), kRoot);
    return files;
  }

 private:
  std::string path(const std::string& location) const {
    if (!location.starts_with(kRoot)) throw bergy::UnsupportedError(location + " is not in the vault");
    return folder_ + location.substr(kRoot.size());
  }

  std::string folder_;
  std::shared_ptr<bergy::FileIO> disk_ = bergy::local_file_io();
};
