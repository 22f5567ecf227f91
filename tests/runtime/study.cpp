#include <clockrace/components/error.hpp>
#include <clockrace/runtime/study/pacing.hpp>
#include <clockrace/runtime/study/pipeline.hpp>
#include <clockrace/runtime/study/user_model.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <algorithm>
#include <random>

#include "catch.hpp"
#include "study_models.hpp"

using namespace clockrace;

namespace {

ResultBlock run_block(const Simulator& model, Range paths, bool log_events = false) {
  ResultBlock block;
  shape_block(block, model.layout(), paths.first, paths.size(), log_events);
  model.make_worker()->run({.seed = 1, .keep_going = true}, block);
  return block;
}

// Each scenario's means, sds, count and effective size in one row, from blocks taken in the order given.
std::map<std::uint64_t, std::vector<double>> summarise(const Simulator& model, const std::vector<Range>& blocks) {
  std::map<std::uint64_t, std::vector<double>> rows;
  const auto keep = [&](const SummaryBlock& summary) {
    for (std::size_t s = 0; s < summary.scenarios.size(); ++s) {
      std::vector<double>& row = rows[summary.scenarios.first + s];
      for (const auto* statistic : {&summary.mean, &summary.sd})
        for (const std::vector<double>& column : *statistic) {
          const std::size_t cells = column.size() / summary.scenarios.size();
          row.insert(row.end(), column.begin() + s * cells, column.begin() + (s + 1) * cells);
        }
      row.insert(row.end(), {summary.count[s], summary.effective_size[s]});
    }
  };
  Summariser summariser(model.layout());
  SummaryForest forest(model.layout());
  for (const Range paths : blocks) {
    SummaryBlock whole;
    std::vector<Moments> nodes;
    summariser.reduce(run_block(model, paths), whole, nodes);
    keep(whole);
    for (Moments& node : nodes)
      if (const std::optional<SummaryBlock> summary = forest.add(std::move(node))) keep(*summary);
  }
  CHECK(forest.waiting().empty());
  return rows;
}

Pipeline discarding(unsigned threads) {
  return {.threads = threads,
          .pack = [](FinishedBlock&) { return Delivery{}; },
          .tick = [](std::uint64_t) {},
          .period = std::chrono::milliseconds(1)};
}

}  // namespace

TEST_CASE("Tiles cover an array once, within their limit") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::uint64_t> shape(1 + random() % 4);
    std::uint64_t size = 1;
    for (std::uint64_t& length : shape) size *= length = 1 + random() % 7;
    const std::uint64_t limit = 1 + random() % 60;
    const detail::Tiling tiles = detail::tile_array(shape, limit);
    bool sound = tiles.size <= limit;
    std::uint64_t next = 0;
    while (next < size) {
      const Range tile = tiles.tile(next);
      sound = sound && tile.first == next && tile.size() <= tiles.size && tiles.tile(tile.end - 1) == tile;
      next = tile.end;
    }
    CHECK((sound && next == size));
  }
}

TEST_CASE("Summaries agree with the textbook's two passes") {
  const bool weighted = GENERATE(false, true);
  FormulaModel model(1, 301);
  if (weighted) model.shape.extras = {{"outcome/log_weight"}};
  model.fails = [](std::uint64_t path) { return path % 7 == 0; };
  const std::vector<double> row = summarise(model, {{0, 301}}).at(0);

  constexpr std::size_t count_cells = 6, cells = 9;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const auto x = [&](std::uint64_t path) -> long double {
      return cell < count_cells ? model.value(1, path, 0, cell) : model.value(1, path, 1, cell - count_cells);
    };
    const auto sum = [&](auto term) {
      long double total = 0;
      for (std::uint64_t path = 0; path < 301; ++path)
        if (!model.fails(path)) total += term(path, weighted ? std::exp(FormulaModel::extra(path)) : 1);
      return total;
    };
    const long double weight = sum([](auto, auto w) { return w; }), squared = sum([](auto, auto w) { return w * w; });
    const long double total = sum([&](auto path, auto w) { return w * x(path); });
    const long double squares = sum([&](auto path, auto w) { return w * std::pow(x(path) - total / weight, 2); });
    CHECK(row[cell] == Approx(static_cast<double>(total / 258)).epsilon(1e-14));
    CHECK(row[cells + cell] ==
          Approx(std::sqrt(static_cast<double>(squares / (weight - squared / weight)))).epsilon(1e-6));
    CHECK(row[2 * cells] == 258);
    CHECK(row[2 * cells + 1] == Approx(static_cast<double>(weight * weight / squared)).epsilon(1e-12));
  }
}

TEST_CASE("A path of tiny weight still counts in the mean") {
  Moments rare{0, 1, 1, 1e-30, 1, {1}}, common{1, 1, 1, 2, 1, {0}};
  join(rare, common);
  CHECK(rare.mean[0] * rare.weight / 1e-30 == Approx(1));
}

TEST_CASE("Summaries have the same bits for any blocks, order and instruction set") {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 30; ++trial) {
    FormulaModel model(1 + random() % 3, 4 + random() % 70);
    if (trial % 2) model.shape.extras = {{"outcome/log_weight"}};
    model.fails = [](std::uint64_t path) { return path % 5 == 3; };
    const std::uint64_t total = model.shape.scenarios * model.shape.replicates;
    std::vector<Range> blocks;
    for (Range left{0, total}; !left.empty();) blocks.push_back(cut_block(left, 1 + random() % (trial * 3 + 1), {}));
    std::shuffle(blocks.begin(), blocks.end(), random);

    const auto whole = summarise(model, {{0, total}});
    use_instruction_set(instruction_sets()[trial % instruction_sets().size()]);
    CHECK(summarise(model, blocks) == whole);
    use_instruction_set(instruction_sets().front());
  }
}

TEST_CASE("A scenario whose paths all fail has no mean") {
  FormulaModel model(1, 3);
  model.fails = [](std::uint64_t) { return true; };
  const std::vector<double> row = summarise(model, {{0, 1}, {1, 3}}).at(0);
  CHECK(std::all_of(row.begin(), row.end() - 2, [](double x) { return std::isnan(x); }));
  CHECK(row.back() == 0);
}

TEST_CASE("Few replicates are shared among the threads, and many fill the lanes") {
  PathQueue few({{0, 8}}, {512, 512}, 64, 4);
  for (std::uint64_t thread = 0; thread < 4; ++thread) CHECK(few.take(64) == Range{2 * thread, 2 * thread + 2});
  CHECK(few.take(64).empty());

  PathQueue many({{100, 100000}}, {100000, 512}, 64, 4);
  CHECK(many.take(64) == Range{100, 164});
  CHECK(many.take(1024) == Range{164, 1024});
  CHECK(many.take(1024) == Range{1024, 2048});
}

TEST_CASE("Blocks grow while they are quick, and shrink for slow paths and long logs") {
  FormulaModel model(1, 1);
  Pacer pacer(model, 1, false);
  ResultBlock block;
  for (int round = 0; round < 12; ++round) {
    block.count = pacer.wanted();
    pacer.record(block, 1e-4);
  }
  CHECK(pacer.wanted() == cached_paths(model.shape));
  block.count = 4;
  pacer.record(block, 100);
  CHECK(pacer.wanted() == model.lanes());
  block.count = 1;
  block.logs = {{std::vector<double>(1 << 22)}};
  pacer.record(block, 1e-4);
  CHECK(pacer.wanted() == 1);
}

TEST_CASE("The failure reported is that of the first path to fail") {
  FormulaModel model(1, 5000);
  model.fails = [](std::uint64_t path) { return path >= 700 && path % 13 == 0; };
  PathQueue source({{0, 5000}}, {}, model.lanes(), 3);
  const std::optional<Failure> failure = run_pipeline(model, source, discarding(GENERATE(1, 2, 3)));
  REQUIRE(failure);
  CHECK(failure->path == 702);
}

TEST_CASE("A path that never ends holds up no other, and can be cancelled") {
  FormulaModel model(1, 200);
  model.width = 1;
  model.hangs = [](std::uint64_t path) { return path == 0; };
  PathQueue source({{0, 200}}, {}, 1, 2);
  std::uint64_t stored = 0;
  Pipeline pipeline = discarding(2);
  pipeline.pack = [&](FinishedBlock& block) { return Delivery{[&, count = block.result.count] { stored += count; }}; };
  pipeline.tick = [&](std::uint64_t) {
    if (stored == 199) source.stop_at(0);
  };
  CHECK_FALSE(run_pipeline(model, source, pipeline));
  CHECK(stored == 199);
}

TEST_CASE("An exception on either side of the queue reaches the caller") {
  FormulaModel model(1, 100000);
  PathQueue source({{0, 100000}}, {}, model.lanes(), 2);
  Pipeline pipeline = discarding(2);
  SECTION("a worker's") {
    pipeline.pack = [](FinishedBlock&) -> Delivery { throw RunError("broken"); };
  }
  SECTION("the caller's") {
    model.hangs = [](std::uint64_t path) { return path > 50; };
    pipeline.tick = [](std::uint64_t) { throw RunError("broken"); };
  }
  CHECK_THROWS_WITH(run_pipeline(model, source, pipeline), "broken");
}

TEST_CASE("A user's function is sampled as a model file is") {
  const ResultLayout layout{.replicates = 4, .times = {0, 1, 2, 3}, .paths = {{.name = "N", .whole = true}}};
  const UserModel model(layout, [](Replicate& path) {
    double n = 0;
    for (; path.advance(n + 1, {n}); ++n) {
      if (path.address().replicate == 1) return path.stop({7});
      if (path.address().replicate == 2) return path.stop({0.5});
      if (path.address().replicate == 3) return;
    }
  });
  const ResultBlock block = run_block(model, {0, 4}, true);
  CHECK(std::vector(block.paths[0].begin(), block.paths[0].begin() + 9) ==
        std::vector<double>{0, 1, 2, 3, 0, 7, 7, 7, 0});
  CHECK(std::isnan(block.paths[0][9]));
  CHECK(block.status == std::vector{Status::reached_until, Status::stopped, Status::bad_value, Status::bad_value});
  CHECK(block.end_time == std::vector<double>{3, 1, 1, 1});
  CHECK(block.logs[0].time == std::vector<double>{1, 2, 3});
  REQUIRE(block.failures.size() == 2);
  CHECK_THAT(block.failures[0].message, ContainsSubstring("0.5, at time 1 in replicate 2"));
  CHECK_THAT(block.failures[1].message, ContainsSubstring("without calling stop"));

  CHECK_THROWS_AS(UserModel({.times = {1, 1}}, {}), InputError);
  CHECK(run_block(UserModel(layout, [](Replicate& path) { path.stop({1, 2}); }), {0, 1}).failures.size() == 1);
}
