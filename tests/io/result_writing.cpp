#include <clockrace/components/error.hpp>
#include <clockrace/io/cluster/file_run.hpp>
#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/metadata.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <fstream>
#include <random>

#include "catch.hpp"
#include "study_models.hpp"

using namespace clockrace;
namespace fs = std::filesystem;
using End = RunReport::End;

namespace {

struct Folder {
  Folder() { fs::create_directory(path); }
  ~Folder() { fs::remove_all(path); }
  fs::path operator/(const std::string& name) const { return path / name; }

  fs::path path = fs::temp_directory_path() / ("clockrace-" + fresh_token());
};

// Through HDF5's own filters.
Bytes read_whole(const fs::path& path, const Column& column) {
  const h5::Handle file = h5::open_file(path), dataset = h5::open_dataset(file, column.name);
  REQUIRE(h5::shape_of(dataset) == column.shape);
  Bytes bytes(column.size * width_of(column.type));
  if (!bytes.empty()) h5::check(H5Dread(dataset, hdf5_type(column.type), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
  return bytes;
}

// Every array of the file has the bits that one thread gives in memory.
void check_file(const fs::path& path, const Simulator& model, const RunOptions& options) {
  const RunReport memory = run_study(model, {.seed = options.seed,
                                             .threads = 1,
                                             .summary_only = options.summary_only,
                                             .log_events = options.log_events,
                                             .keep_going = options.keep_going});
  for (const Array& array : memory.arrays) {
    INFO(array.column.name);
    const Bytes stored = read_whole(path, array.column);
    CHECK(std::equal(stored.begin(), stored.end(), array.bytes.get()));
  }
  CHECK_FALSE(fs::exists(path.string() + ".parts"));
}

// Runs the paths before about `path`, and is then cancelled.
RunReport run_partly(FormulaModel& model, RunOptions options, std::uint64_t path) {
  std::atomic<bool> cancel = false;
  model.hangs = [&](std::uint64_t p) { return p >= path && (cancel = true); };
  options.watch.cancel = &cancel;
  RunReport report = run_study(model, options);
  model.hangs = [](std::uint64_t) { return false; };
  return report;
}

void flip_bytes(const fs::path& path, std::uint64_t from, std::uint64_t step) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  for (std::uint64_t at = from; at < fs::file_size(path); at += step) {
    const int byte = file.seekg(static_cast<std::streamoff>(at)).get();
    file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ 0x10));
  }
}

}  // namespace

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

TEST_CASE("A change to any byte of a chunk fails its checksum") {
  const std::vector<double> numbers(500, 1234);
  CodecMemory memory;
  Bytes chunk = encode_chunk({numbers.data(), numbers.size(), 8, true}, 512, memory);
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

TEST_CASE("Threads, checkpoints, shards and resumption leave a result as it is") {
  const auto [scenarios, replicates, times] = GENERATE(table<std::uint64_t, std::uint64_t, std::size_t>(
      {{1, 6007, 3}, {211, 1, 3}, {37, 5, 3}, {3, 43, 2100}, {1, 2, 70001}, {2, 31, 0}}));
  CAPTURE(scenarios, replicates, times);
  FormulaModel model(scenarios, replicates);
  model.shape.times.resize(times);
  model.shape.extras = {{"outcome/log_weight"}};
  if (times == 0) model.shape.paths.clear();
  if (times > 3) model.shape.paths.pop_back();
  model.fails = [](std::uint64_t path) { return path % 29 == 11; };
  const Folder folder;
  RunOptions options{.output = folder / "out.h5", .seed = 5, .threads = 2, .keep_going = true};
  options.log_events = times == 3;
  options.summary_only = scenarios == 37;
  options.checkpoint_seconds = 0.02;

  std::vector<fs::path> shards;
  for (std::uint64_t index = 3; index-- > 0;) {
    RunOptions shard = options;
    shard.shard = {index, 3};
    shard.output = shards.emplace_back(folder / std::to_string(index));
    const Range paths = shard_paths(model.shape, shard.shard);
    if (index == 1) CHECK(run_partly(model, shard, (paths.first + paths.end) / 2).end == End::cancelled);
    shard.resume = true;
    CHECK(run_study(model, shard).tally.paths == paths.size());
  }
  const RunReport merged = merge_shards(shards, options.output);
  CHECK(merged.tally.failed == (scenarios * replicates + 17) / 29);
  check_file(options.output, model, options);
}

TEST_CASE("Arrays in memory hold each path's values, with -1 for a failed count") {
  FormulaModel model(2, 9);
  model.fails = [](std::uint64_t path) { return path == 4; };
  const RunReport report = run_study(model, {.seed = 3, .threads = 2, .keep_going = true});
  const Array& counts = report.arrays.at(0);
  CHECK(counts.column.dimensions == std::vector<std::string>{"scenario", "replicate", "time", "kind"});
  for (std::uint64_t path = 0; path < 18; ++path)
    CHECK(counts.values<std::int64_t>()[6 * path + 5] == (path == 4 ? -1 : model.value(3, path, 0, 5)));
  CHECK_THROWS_WITH(run_study(model, {}), "path 4 failed");
}

TEST_CASE("Resuming runs only what is missing, with the stored seed") {
  FormulaModel model(1, 3000);
  const Folder folder;
  RunOptions options{.output = folder / "out.h5", .threads = 1};
  const RunReport first = run_partly(model, options, 2000);
  REQUIRE(first.tally.paths > 0);
  CHECK_FALSE(fs::exists(options.output));
  CHECK_THROWS_WITH(run_study(model, options), ContainsSubstring("--resume"));

  options.resume = true;
  std::uint64_t expected = 3000 - first.tally.paths;
  std::string notices;
  options.watch.notice = [&](const std::string& text) { notices += text; };
  const fs::path part = WorkFolder(options.output).parts().at(0);
  SECTION("after changes are refused") {
    RunOptions changed = options;
    changed.provenance.files.contents["table.csv"] = "new";
    CHECK_THROWS_AS(run_study(model, changed), InputError);
    changed = options;
    changed.seed = first.seed + 1;
    CHECK_THROWS_WITH(run_study(model, changed), ContainsSubstring("seed"));
  }
  SECTION("or all of a damaged part") {
    if (GENERATE(false, true))
      fs::resize_file(part, fs::file_size(part) - 1);
    else
      flip_bytes(part, fs::file_size(part) / 2, 997);
    options.seed = first.seed;
    expected = 3000;
  }
  model.paths_run = 0;
  CHECK(run_study(model, options).seed == first.seed);
  CHECK(model.paths_run == expected);
  CHECK((notices.find(part.string()) != std::string::npos) == (expected == 3000));
  CHECK(run_study(model, options).end == End::already_finished);
  options.seed = first.seed;
  check_file(options.output, model, options);
}

TEST_CASE("An old result lasts until the new one is whole") {
  FormulaModel model(1, 100);
  const Folder folder;
  RunOptions options{.output = folder / "out.h5", .seed = 1, .threads = 1};
  run_study(model, options);
  options.seed = 2;
  CHECK_THROWS_WITH(run_study(model, options), ContainsSubstring("--force"));
  options.force = true;
  run_partly(model, options, 50);
  CHECK(read_identity(h5::open_file(options.output)).seed == 1);
  options.force = false;
  options.resume = true;
  run_study(model, options);
  check_file(options.output, model, options);
}

TEST_CASE("A result holds its model's files and overrides") {
  const Folder folder;
  RunOptions options{.output = folder / "out.h5"};
  options.provenance = {{"m.toml", {{"m.toml", "[places]"}, {"a/b.csv", std::string("x\0y", 3)}, {"empty", ""}}},
                        {{{"k", "a == 2"}}, {{"record", ""}, {"until", "3"}}},
                        "clockrace run"};
  run_study(FormulaModel(1, 1), options);
  ColumnReader reader(options.output);
  const Provenance stored = read_provenance(reader);
  CHECK(stored.files.main == "m.toml");
  CHECK(stored.files.contents == options.provenance.files.contents);
  CHECK(stored.overrides.parameters == options.provenance.overrides.parameters);
  CHECK(stored.overrides.run == options.provenance.overrides.run);
}

TEST_CASE("Shards are even, and cover the study") {
  for (const std::uint64_t replicates : {1, 10, 1009, 1000000007}) {
    const FormulaModel model(3, replicates);
    std::uint64_t next = 0;
    for (std::uint64_t index = 0; index < 7; ++index) {
      const Range paths = shard_paths(model.shape, {index, 7});
      CHECK(paths.first == std::exchange(next, paths.end));
      CHECK(paths.size() == Approx(3.0 * replicates / 7).epsilon(0.0625).margin(1));
    }
    CHECK(next == 3 * replicates);
  }
}

TEST_CASE("Names that would clash in the file are refused") {
  FormulaModel model(1, 2);
  model.shape.paths = {{"pair", {0, 0}, 4}, {GENERATE("kind_2", "summary", "pair")}};
  CHECK_THROWS_WITH(run_study(model, {}), ContainsSubstring("two things named"));
}
