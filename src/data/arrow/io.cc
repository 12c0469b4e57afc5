#include "bergy/arrow/io.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "bergy/arrow/status.h"

namespace bergy::data {
namespace {

class ArrowFile : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowFile(std::shared_ptr<InputFile> file) : file_(std::move(file)), size_(file_->size()) {}

  using RandomAccessFile::ReadAt;

  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }
  bool closed() const override { return closed_; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, bool may_be_short, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, available(position, size, may_be_short));
    if (size == 0) return size;
    ARROW_RETURN_NOT_OK(
        as_status([&] { file_->read_at(position, {static_cast<char*>(out), static_cast<size_t>(size)}); }));
    return size;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size,
                                                       bool may_be_short) override {
    ARROW_ASSIGN_OR_RAISE(size, available(position, size, may_be_short));
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size));
    ARROW_RETURN_NOT_OK(ReadAt(position, size, false, buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(position_, size, true, out));
    position_ += size;
    return size;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, size, true));
    position_ += buffer->size();
    return buffer;
  }

 private:
  arrow::Result<int64_t> available(int64_t position, int64_t size, bool may_be_short) const {
    if (position < 0 || size < 0) return arrow::Status::Invalid("a negative offset or length in the file");
    if (size > size_ - position && !may_be_short) return arrow::Status::Invalid("the file ends too soon");
    return std::clamp<int64_t>(size_ - position, 0, size);
  }

  std::shared_ptr<InputFile> file_;
  int64_t size_;
  int64_t position_ = 0;
  bool closed_ = false;
};

class FunctionReader : public arrow::RecordBatchReader {
 public:
  FunctionReader(std::shared_ptr<arrow::Schema> schema, std::function<BatchPtr()> next)
      : schema_(std::move(schema)), next_(std::move(next)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  /// A failure is repeated, so that reading on cannot skip rows.
  arrow::Status ReadNext(BatchPtr* batch) override {
    batch->reset();
    if (next_) status_ = as_status([&] { *batch = next_(); });
    if (!*batch) next_ = nullptr;
    return status_;
  }
  arrow::Status Close() override {
    next_ = nullptr;
    return arrow::Status::OK();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::function<BatchPtr()> next_;
  arrow::Status status_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<InputFile> file) {
  return std::make_shared<ArrowFile>(std::move(file));
}

std::shared_ptr<arrow::RecordBatchReader> make_batch_reader(std::shared_ptr<arrow::Schema> schema,
                                                            std::function<BatchPtr()> next) {
  return std::make_shared<FunctionReader>(std::move(schema), std::move(next));
}

BatchPtr next_batch(arrow::RecordBatchReader& reader) { return unwrap(reader.Next()); }

}  // namespace bergy::data
