#include <algorithm>
#include <array>

#include "base/bytes/byte_order.h"
#include "base/bytes/compression.h"
#include "bergy/engine/task_codec.h"
#include "bergy/spec/variant.h"
#include "format/puffin/deletion_vector.h"
#include "format/puffin/puffin.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"

namespace bergy::fuzz {
namespace {

std::vector<PositionSet> sample_positions() {
  std::vector<PositionSet> sets(4);
  for (const uint64_t position : {1UL, 3UL, 70'000UL, 5UL << 32}) sets[1].add(position);
  sets[2].addRange(10, 200'000);
  for (uint64_t position = 0; position < 10'000; position += 2) sets[3].add(position);
  return sets;
}

/// An input that starts as JSON is a footer, which gets its frame here.
void parse_puffin(std::string_view input) {
  std::string file(input);
  if (input.starts_with('{')) {
    const auto size = static_cast<uint32_t>(input.size());
    file = "PFA1PFA1" + file + std::string(reinterpret_cast<const char*>(&size), 4) + std::string(4, '\0') +
           "PFA1";
  }
  const auto unmoved = [](const std::string& path) { return path; };
  const std::string written = with_moved_references(file, unmoved);
  require_success("a footer can be written and read again", [&] {
    require(with_moved_references(written, unmoved) == written, "a footer is read as it was written");
  });
  // A footer that was framed here lacks its blobs.
  if (!input.starts_with('{')) for_each_puffin_blob(file, [](std::string_view /*content*/) {});
}

Inputs puffin_seeds() {
  DeletionVectorFile writer;
  writer.add("memory://t/a.parquet", sample_positions()[1]);
  writer.add("memory://t/b.parquet", sample_positions()[2]);
  const std::string file = writer.finish();
  const size_t footer = file.find(R"({"blobs")");
  PuffinWriter compressed({Codec::kLz4Frame, true});
  compressed.add({.type = "sample"}, file);
  return {file, file.substr(footer, file.size() - footer - 12), compressed.finish()};
}

/// The input is tried as a blob, and then as a blob's body, since no mutation would match its checksum.
void parse_deletion_vector(std::string_view input) {
  tolerate_refusal([&] { decode_deletion_vector(input); });
  std::string blob;
  append_big_endian(blob, static_cast<uint32_t>(input.size()));
  append_big_endian(blob.append(input), crc32(input));
  const PositionSet positions = decode_deletion_vector(blob);
  for_each_position(positions, 0, 100'000, [&](std::span<const uint64_t> run) {
    require(run.empty() || positions.contains(run.back()), "the positions are those of the vector");
  });
  require_success("a vector can be written and read again", [&] {
    require(decode_deletion_vector(encode_deletion_vector(positions)) == positions,
            "a vector is read as it was written");
  });
}

Inputs deletion_vector_seeds() {
  Inputs seeds;
  for (const PositionSet& positions : sample_positions()) {
    const std::string blob = encode_deletion_vector(positions);
    seeds.push_back(blob.substr(4, blob.size() - 8));
  }
  return seeds;
}

/// The first byte is the size of the metadata, which the value follows.
void parse_variant(std::string_view input) {
  if (input.empty()) return;
  const std::string_view metadata = input.substr(1, static_cast<uint8_t>(input[0]));
  const std::string_view value = input.substr(1 + metadata.size());
  tolerate_refusal([&] {
    variant::Dictionary dictionary(metadata);
    const std::array members{
        variant::Member{"shredded", variant::encode_primitive(variant::Primitive::kTrue)}};
    const std::string joined = variant::encode_object(members, value, dictionary);
    variant::validate(joined, variant::Dictionary(dictionary.encode()));
  });
  variant::validate(value, variant::Dictionary(metadata));
}

Inputs variant_seeds() {
  using enum variant::Primitive;
  variant::Dictionary dictionary({"\1\0\0", 3});
  Inputs values{variant::encode_primitive(kNull),
                variant::encode_primitive(kInt16, "12"),
                variant::encode_primitive(kDecimal4, "\2wxyz"),
                variant::encode_primitive(kString, "short"),
                variant::encode_primitive(kString, std::string(70, 's')),
                variant::encode_primitive(kBinary, "\xFF")};
  values.push_back(variant::encode_array(values));
  values.push_back(variant::encode_object(
      std::vector<variant::Member>{{"a", values[1]}, {"b", values.back()}}, "", dictionary));
  const std::string metadata = dictionary.encode();
  for (std::string& value : values) value.insert(0, static_cast<char>(metadata.size()) + metadata);
  return values;
}

void parse_tasks(std::string_view input) {
  const std::vector<ScanTask> tasks = decode_tasks(input);
  require_success("tasks can be written and read again", [&] {
    require(decode_tasks(encode_tasks(tasks)).size() == tasks.size(), "no task is lost");
  });
}

Inputs task_seeds() {
  const ScanTask task{sample_file(), {std::make_shared<const DataFile>(DataFile{.path = "memory://t/d"})}};
  return {encode_tasks(std::array{task, task})};
}

}  // namespace

std::vector<Fuzzer> blob_fuzzers() {
  return {{"puffin", parse_puffin, puffin_seeds},
          {"deletion_vector", parse_deletion_vector, deletion_vector_seeds},
          {"variant", parse_variant, variant_seeds},
          {"tasks", parse_tasks, task_seeds}};
}

}  // namespace bergy::fuzz
