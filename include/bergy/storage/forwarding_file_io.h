// A base for wrappers of a FileIO that change only some of its calls.
#pragma once

#include <utility>

#include "bergy/storage/file_io.h"

namespace bergy {

/// Passes every call on, so that a wrapper overrides only what it changes. `remove_all` goes through
/// `remove`.
class ForwardingFileIO : public FileIO {
 public:
  explicit ForwardingFileIO(std::shared_ptr<FileIO> target) : target_(std::move(target)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    return target_->open(location, size_hint);
  }
  std::unique_ptr<OutputFile> create(const std::string& location) override {
    return target_->create(location);
  }
  void sync(std::span<const std::string> locations, const std::string& root) override {
    target_->sync(locations, root);
  }
  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    return target_->publish_if_absent(location, bytes);
  }
  void replace(const std::string& location, std::string_view bytes) override {
    target_->replace(location, bytes);
  }
  bool exists(const std::string& location) override { return target_->exists(location); }
  void remove(const std::string& location) override { target_->remove(location); }
  void create_directory(const std::string& location) override { target_->create_directory(location); }
  void remove_tree(const std::string& location) override { target_->remove_tree(location); }
  bool remove_directory_if_empty(const std::string& location) override {
    return target_->remove_directory_if_empty(location);
  }
  std::vector<DirectoryEntry> list(const std::string& location) override { return target_->list(location); }
  std::vector<ListedFile> list_tree(const std::string& location) override {
    return target_->list_tree(location);
  }
  std::shared_ptr<KeyService> key_service() override { return target_->key_service(); }

 private:
  std::shared_ptr<FileIO> target_;
};

}  // namespace bergy
