#include "data/write/spill_file.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/formatted.h"
#include "base/runtime/runtime_state.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"

namespace bergy::data {

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void SpillFile::fail(int error) const {
  throw IoError(formatted("cannot spill rows to {}: {}; free some space there, or raise the memory limit",
                          directory_, std::generic_category().message(error)));
}

void SpillFile::open() {
  const std::lock_guard lock(opening_);
  if (descriptor_ >= 0) return;
  std::error_code error;
  if (directory_.empty()) directory_ = std::filesystem::temp_directory_path(error);
  if (error) directory_ = "/tmp";
  const bool made_directory = std::filesystem::create_directories(directory_, error);
  std::string path = directory_ + "/bergy-spill-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail(errno);
  unlink(path.c_str());
  if (made_directory) rmdir(directory_.c_str());
}

SpillFile::Block SpillFile::write(const arrow::RecordBatch& batch) {
  open();
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  options.codec = unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  arrow::ipc::IpcPayload payload;
  check(arrow::ipc::GetRecordBatchPayload(batch, options, &payload));
  const auto output = unwrap(arrow::io::BufferOutputStream::Create(arrow::ipc::GetPayloadSize(payload)));
  int32_t metadata_size = 0;
  check(arrow::ipc::WriteIpcPayload(payload, options, output.get(), &metadata_size));
  const auto bytes = unwrap(output->Finish());

  const Block block = {size_.fetch_add(bytes->size()), bytes->size()};
  cipher_.apply(block.offset, bytes->mutable_span_as<char>());
  RuntimeState::current()->add(&RuntimeState::bytes_spilled, block.size);
  for (int64_t done = 0; done < block.size;) {
    const ssize_t count = pwrite(descriptor_, bytes->data() + done, block.size - done, block.offset + done);
    if (count < 0 && errno != EINTR) fail(errno);
    done += std::max<ssize_t>(count, 0);
  }
  return block;
}

BatchPtr SpillFile::read(Block block, const std::shared_ptr<arrow::Schema>& schema) const {
  const std::shared_ptr<arrow::Buffer> bytes = unwrap(arrow::AllocateBuffer(block.size));
  for (int64_t done = 0; done < block.size;) {
    const ssize_t count =
        pread(descriptor_, bytes->mutable_data() + done, block.size - done, block.offset + done);
    if (count == 0) fail(EIO);
    if (count < 0 && errno != EINTR) fail(errno);
    done += std::max<ssize_t>(count, 0);
  }
  cipher_.apply(block.offset, bytes->mutable_span_as<char>());
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  arrow::io::BufferReader input(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &input));
}

}  // namespace bergy::data
