#include <arrow/array/array_base.h>

#include <algorithm>
#include <utility>

#include "bergy/error.h"
#include "data/read/file_reader.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"

namespace bergy::fuzz {
namespace {

class FileInMemory final : public InputFile {
 public:
  explicit FileInMemory(std::string bytes) : bytes_(std::move(bytes)) {}

  int64_t size() override { return std::ssize(bytes_); }
  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || offset + std::ssize(out) > size()) throw CorruptFileError("the file ends first");
    std::copy_n(bytes_.begin() + offset, out.size(), out.begin());
  }

 private:
  std::string bytes_;
};

void select_whole(data::FileColumn& column) {
  column.selected = true;
  for (data::FileColumn& child : column.children) select_whole(child);
}

void parse_avro_rows(std::string_view input) {
  const auto file = std::make_shared<FileInMemory>(as_avro_file(input));
  for (const size_t stride : {1, 2}) {
    const std::unique_ptr<data::FileReader> reader = data::open_avro(file);
    std::vector<data::FileColumn>& columns = reader->root().children;
    for (size_t i = 0; i < columns.size(); i += stride) select_whole(columns[i]);
    reader->start({});
    while (const std::optional<data::FileBatch> batch = reader->next()) {
      for (const data::ArrayPtr& column : batch->columns)
        require(column->length() == batch->length && column->Validate().ok(), "each column has every row");
    }
  }
  tolerate_refusal([&] { data::open_avro(file)->stored_fields(); });
}

}  // namespace

Fuzzer avro_rows_fuzzer() { return {"avro_rows", parse_avro_rows, sample_avro_files}; }

}  // namespace bergy::fuzz
