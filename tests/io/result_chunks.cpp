#include <clockrace/systems/simd/instruction_set.hpp>

#include <cmath>
#include <cstring>
#include <random>

#include "model_runs.hpp"
#include "result_files.hpp"

using namespace result_files;

TEST_CASE("HDF5 reads the chunks that each instruction set encodes") {
  const Folder folder;
  std::mt19937_64 random(1);
  for (const std::string& set : instruction_sets()) {
    use_instruction_set(set);
    for (int trial = 0; trial < 16; ++trial) {
      const std::uint64_t size = 1 + random() % (trial == 15 ? 150000 : 3000);
      const Column column("x", std::array{Type::int64, Type::float64, Type::int32, Type::int8}[trial % 4], {}, {size},
                          trial == 15 ? size : 1 + random() % 2000);
      // Counts widen along the array, so that byte planes come into use at different places.
      std::vector<double> numbers(size);
      std::vector<std::int64_t> counts(size);
      for (std::uint64_t i = 0; i < size; ++i) {
        counts[i] = trial == 4 && i == size / 2 ? -1 : static_cast<std::int64_t>(random() >> (63 - 52 * i / size));
        numbers[i] = counts[i] < 0 ? NAN : static_cast<double>(counts[i]);
      }
      const bool to_counts = column.type == Type::int64;
      ColumnWriter writer(folder / "x.h5");
      writer.create(column);
      const Values values{numbers.data(), size, width_of(column.type), to_counts};
      const std::uint64_t cut = random() % size;
      writer.put({column, cut, values.slice(cut, size - cut)});
      writer.put({column, 0, values.slice(0, cut)});
      writer.close();

      const Bytes stored = read_whole(folder / "x.h5", column);
      const void* expected = to_counts ? static_cast<void*>(counts.data()) : numbers.data();
      CHECK(std::equal(stored.begin(), stored.end(), static_cast<const std::uint8_t*>(expected)));
      Bytes decoded(stored.size());
      ColumnReader(folder / "x.h5").read(column, {0, size}, decoded.data());
      CHECK((decoded == stored));
    }
  }
  use_instruction_set(instruction_sets().front());
}

TEST_CASE("HDF5 reads runs of any length, whether they are given as runs or in full") {
  const Folder folder;
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const std::uint64_t row = trial % 5 == 4 ? 3 : 1, longest = std::array{3, 12, 600, 9000}[trial % 4];
    const int bits = std::array{2, 9, 64}[trial % 3];
    std::vector<std::uint64_t> ends, held, full;
    while (full.size() < 70000) {
      for (std::uint64_t k = 0; k < row; ++k) held.push_back(random() >> (64 - bits));
      for (std::uint64_t n = random() % 2 ? 1 : 1 + random() % longest; n > 0; --n)
        full.insert(full.end(), held.end() - row, held.end());
      ends.push_back(full.size() / row);
    }
    const Column column("x", Type::int64, {}, {ends.back(), row}, 5000 + random() % 25000);
    for (const Values& values :
         {Values{full.data(), full.size()}, Values{held.data(), full.size(), 8, false, {ends, {0, ends.back()}}}}) {
      ColumnWriter writer(folder / "x.h5");
      writer.create(column);
      const std::uint64_t cut = row * (1 + random() % (ends.back() - 1));
      writer.put({column, cut, values.slice(cut, full.size() - cut)});
      writer.put({column, 0, values.slice(0, cut)});
      writer.close();
      CHECK(std::memcmp(read_whole(folder / "x.h5", column).data(), full.data(), 8 * full.size()) == 0);
      std::vector<std::uint64_t> decoded(full.size());
      ColumnReader(folder / "x.h5").read(column, {0, full.size()}, decoded.data());
      CHECK((decoded == full));
    }
  }
}

TEST_CASE("A column that stops being noise is soon compressed again") {
  std::mt19937_64 random(4);
  Bytes noise(20000), repeated(noise.size());
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = random(), repeated[i] = noise[i % 500];
  detail::CodecMemory memory;
  const auto stored = [&](const Bytes& bytes) {
    return encode_chunk({bytes.data(), bytes.size(), 1}, bytes.size(), memory).size();
  };
  CHECK(stored(noise) < noise.size() + 100);
  for (int chunk = 0; chunk < 32; ++chunk) stored(repeated);
  CHECK(stored(repeated) < noise.size() / 10);
}

TEST_CASE("The short cuts of storage change no path and no summary") {
  // The first is summed without joins. The others are too large for that, not whole, or have failures.
  const std::string more = GENERATE("", "[observables]\nlarge = '4000001 * Y'", "[observables]\nshare = 'Y / 7'",
                                    "max_events = 30", "stop = 'Y > 6'");
  CAPTURE(more);
  const auto model = model_runs::compiled(model_runs::described(R"([sets]
kind = "1..2"
[places]
X = { for = "k in kind", initial = 3 }
Y = 0
[transitions]
come = { for = "k in kind", reaction = "-> X[k]", rate = "k" }
go = { for = "k in kind", reaction = "X[k] -> Y", rate = 0.5 }
[run]
until = 5
every = 0.004
replicates = 203
)" + more));
  REQUIRE(model->make_worker()->fills_runs());
  const Folder folder;
  RunOptions options{
      .output = folder / "out.h5", .seed = 1, .threads = 2, .log_events = true, .keep_going = true, .force = true};
  for (const StorageShortcuts written : {StorageShortcuts{true, true}, {true, false}, {false, true}}) {
    options.shortcuts = written;
    CHECK((run_study(*model, options).tally.failed > 0) == more.starts_with("max_events"));
    options.shortcuts.runs = !written.runs;
    check_file(options.output, *model, options);
  }
}

TEST_CASE("A change to any byte of a chunk fails its checksum") {
  const std::vector<double> numbers(500, 1234);
  detail::CodecMemory memory;
  const std::span encoded = encode_chunk({numbers.data(), numbers.size(), 8, true}, 512, memory);
  Bytes chunk(encoded.begin(), encoded.end());
  CHECK(checksum_holds(chunk));
  std::size_t missed = 0;
  for (std::uint8_t& byte : chunk) {
    byte ^= 1;
    missed += checksum_holds(chunk);
    byte ^= 1;
  }
  CHECK(missed == 0);
  CHECK_FALSE(checksum_holds(Bytes(chunk.size())));
}
