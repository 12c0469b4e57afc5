// Adds bergy's checksums to a Parquet or ORC file on its way to storage.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "data/stored_checksums.h"
#include "data/write/file_encoder.h"

namespace bergy::data {

/// Passes a Parquet or ORC file on, and puts checksums of its bytes before its footer.
class ChecksummedOutput {
 public:
  ChecksummedOutput(CountingOutput& output, FileFormat format) : output_(output), format_(format) {}

  int64_t size() const { return output_.size() + (held_ ? std::ssize(*held_) : 0); }

  void write(std::string_view bytes) {
    if (held_) {
      held_->append(bytes);
    } else {
      checksums_.add(bytes);
      output_.write(bytes);
    }
  }

  /// `write_rest` ends the file. Its bytes are held back, since only the last say where the footer starts.
  void finish(const std::function<void()>& write_rest) {
    held_.emplace();
    write_rest();
    output_.write(checksums_.finish(*std::exchange(held_, std::nullopt), format_));
  }

 private:
  CountingOutput& output_;
  FileFormat format_;
  ChecksumBuilder checksums_;
  std::optional<std::string> held_;
};

}  // namespace bergy::data
