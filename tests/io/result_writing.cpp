#include <clockrace/components/error.hpp>
#include <clockrace/io/cluster/file_run.hpp>
#include <clockrace/io/cluster/messenger.hpp>
#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/metadata.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/io/result/work_file.hpp>

#include <bit>
#include <fstream>

#include "result_files.hpp"
#include "study_models.hpp"

using namespace result_files;
using End = RunReport::End;

namespace {

// Runs the paths before about `path`, and is then cancelled.
RunReport run_partly(FormulaModel& model, RunOptions options, std::uint64_t path) {
  std::atomic<bool> cancel = false;
  model.hangs = [&](std::uint64_t p) { return p >= path && (cancel = true); };
  options.watch.cancel = &cancel;
  RunReport report = run_study(model, options);
  model.hangs = [](std::uint64_t) { return false; };
  return report;
}

// Copies the work folder as a kill would leave it, once a checkpoint holds the paths before about `path`.
std::uint64_t kill_partway(FormulaModel& model, RunOptions options, std::uint64_t path, const fs::path& copy) {
  std::atomic<bool> cancel = false, waiting = false;
  std::uint64_t saved = 0;
  model.hangs = [&](std::uint64_t p) { return p >= path && (waiting = true); };
  model.paths_run = 0;
  options.checkpoint_seconds = 0.002;
  options.watch.cancel = &cancel;
  options.watch.progress = [&](const Progress&) {
    const WorkFolder folder(options.output);
    if (cancel || !waiting || folder.parts().empty()) return;
    saved = WorkFile(folder.parts()[0]).holding().manifest.tally.paths;
    if (saved < model.paths_run) return;
    fs::copy(folder.path(), WorkFolder(copy).path());
    cancel = true;
  };
  run_study(model, options);
  model.hangs = [](std::uint64_t) { return false; };
  return saved;
}

// One of two ranks. The other says nothing.
struct LoneRank : Messenger {
  explicit LoneRank(int rank) : own(rank) {}
  int rank() const override { return own; }
  int size() const override { return 2; }
  void send(int, Bytes bytes) override { sent.push_back(std::move(bytes)); }
  std::optional<Message> receive() override { return std::exchange(waiting, std::nullopt); }
  std::chrono::duration<double> patience() const override { return std::chrono::milliseconds(10); }
  void finish() override { finished = true; }

  int own;
  std::vector<Bytes> sent;
  std::optional<Message> waiting;
  bool finished = false;
};

void flip_bytes(const fs::path& path, std::uint64_t from, std::uint64_t step) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  for (std::uint64_t at = from; at < fs::file_size(path); at += step) {
    const int byte = file.seekg(static_cast<std::streamoff>(at)).get();
    file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ 0x10));
  }
}

}  // namespace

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

TEST_CASE("Each logged event has its row") {
  const FormulaModel model(2, 2000);
  std::map<std::string, std::vector<std::int64_t>> expected;
  for (std::uint64_t path = 0; path < 4000; ++path) {
    for (std::size_t event = 0; event < model.events(path); ++event) {
      expected["events/scenario"].push_back(path / 2000);
      expected["events/replicate"].push_back(path % 2000);
      expected["events/time"].push_back(std::bit_cast<std::int64_t>(model.uniform(3, path, event)));
      expected["events/instance"].push_back(0);
      expected["events/token"].push_back(model.token(path, event));
    }
  }
  std::map<std::string, std::vector<std::int64_t>> found;
  for (const Array& array : run_study(model, {.seed = 3, .log_events = true}).arrays)
    if (const std::span values = array.values<std::int64_t>(); expected.contains(array.column.name))
      found[array.column.name].assign(values.begin(), values.end());
  CHECK((found == expected));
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

TEST_CASE("A checkpoint needs nothing of the growing file but its chunks") {
  FormulaModel model(1, 40000);
  const Folder folder;
  RunOptions options{.output = folder / "killed.h5", .seed = 1, .threads = 1, .log_events = GENERATE(false, true)};
  std::uint64_t saved = kill_partway(model, options, 30000, folder / "out.h5");
  options.output = folder / "out.h5";
  options.resume = true;
  const fs::path part = WorkFolder(options.output).parts().at(0);
  REQUIRE(WorkFile(part).holding().manifest.loose_chunks > 0);
  SECTION("so its header may be lost") { std::fstream(chunks_path(part)) << std::string(500, 'x'); }
  SECTION("and is run again without them") {
    fs::resize_file(GENERATE(false, true) ? chunks_path(part) : places_path(part), 40);
    saved = 0;
  }
  model.paths_run = 0;
  run_study(model, options);
  CHECK(model.paths_run == 40000 - saved);
  check_file(options.output, model, options);
}

TEST_CASE("A kill just after a forced result gets its name loses nothing") {
  FormulaModel model(1, 3000);
  const Folder folder;
  RunOptions options{.output = folder / "killed.h5", .seed = 1, .threads = 1, .force = true};
  kill_partway(model, options, 2000, folder / "out.h5");
  run_study(model, options);
  fs::rename(std::exchange(options.output, folder / "out.h5"), folder / "out.h5");
  fs::remove(chunks_path(WorkFolder(options.output).parts().at(0)));
  options.resume = std::exchange(options.force, false);
  CHECK(run_study(model, options).end == End::already_finished);
  check_file(options.output, model, options);
}

TEST_CASE("A rank that hears nothing gives up") {
  FormulaModel model(1, 100);
  model.hangs = [](std::uint64_t path) { return path == 99; };
  const Folder folder;
  LoneRank leader(0), follower(1);
  RunOptions options{.output = folder / "out.h5", .seed = 1, .threads = 1, .messenger = &leader};
  CHECK_THROWS_WITH(run_study(model, options), "rank 1 has not answered for 0.01 s");
  CHECK_FALSE(fs::exists(options.output));

  follower.waiting = {0, leader.sent.at(0)};
  options.messenger = &follower;
  CHECK_THROWS_WITH(run_study(model, options), "rank 0 has not answered for 0.01 s");
  // Finishing would wait for the other for ever.
  CHECK_FALSE((leader.finished || follower.finished));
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
