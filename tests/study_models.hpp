// Simulators whose every value is a plain function of the path, for tests of what is built on them.
#pragma once

#include <clockrace/runtime/study/simulator.hpp>
#include <clockrace/systems/random.hpp>

#include <cmath>
#include <functional>
#include <thread>

namespace clockrace {

class FormulaModel : public Simulator {
 public:
  FormulaModel(std::uint64_t scenarios, std::uint64_t replicates) {
    shape.scenarios = scenarios;
    shape.replicates = replicates;
    shape.times = {0, 1, 2.5};
    shape.axes = {{"kind", 2, {"x", "y"}}};
    shape.paths = {{"N", {0}, 2, true}, {"level"}};
    shape.transitions = {{"tick"}};
    shape.method = "direct";
  }

  static double uniform(std::uint64_t seed, std::uint64_t path, std::uint64_t which) {
    return to_uniform(philox({path, which, 0, 0}, {seed, 0})[0]);
  }

  // Counts are 5e9 - 1, 5e9 or 5e9 + 1.
  double value(std::uint64_t seed, std::uint64_t path, std::size_t variable, std::size_t cell) const {
    const double u = uniform(seed, path, 2 * cell + variable);
    return shape.paths[variable].whole ? 5e9 - 1 + std::floor(3 * u) : u;
  }
  static double extra(std::uint64_t path) { return -3 * uniform(0, path, 1000); }
  static std::size_t events(std::uint64_t path) { return path * 7 % 23; }
  static std::int64_t token(std::uint64_t path, std::size_t event) { return path % 1000 == 8 && event == 2 ? 5 : -1; }

  const ResultLayout& layout() const override { return shape; }
  std::size_t lanes() const override { return width; }
  std::unique_ptr<Worker> make_worker() const override { return std::make_unique<FormulaWorker>(*this); }

  ResultLayout shape;
  std::size_t width = 4;
  std::function<bool(std::uint64_t)> fails = [](std::uint64_t) { return false; };
  std::function<bool(std::uint64_t)> hangs = [](std::uint64_t) { return false; };  // until it is cancelled
  mutable std::atomic<std::uint64_t> paths_run = 0;

 private:
  class FormulaWorker : public Worker {
   public:
    explicit FormulaWorker(const FormulaModel& model) : model_(model) {}

    // Last path first, as lanes finish in no particular order.
    bool run(const BlockRequest& request, ResultBlock& block) override {
      for (std::size_t row = block.count; row-- > 0 && (request.keep_going || block.failures.empty());) {
        if (model_.hangs(block.first + row)) {
          while (!*request.cancel) std::this_thread::sleep_for(std::chrono::milliseconds(1));
          return false;
        }
        fill(request.seed, block, row);
        ++model_.paths_run;
        if (request.progress) ++*request.progress;
      }
      return true;
    }

   private:
    void fill(std::uint64_t seed, ResultBlock& block, std::size_t row) const {
      const std::uint64_t path = block.first + row;
      const bool fails = model_.fails(path);
      for (std::size_t v = 0; v < block.paths.size(); ++v) {
        const std::size_t cells = block.paths[v].size() / block.count;
        for (std::size_t cell = 0; cell < cells; ++cell)
          block.paths[v][row * cells + cell] = fails ? NAN : model_.value(seed, path, v, cell);
      }
      for (std::vector<double>& column : block.extras) column[row] = extra(path);
      block.status[row] = fails ? Status::bad_hazard : Status::reached_until;
      block.end_time[row] = 2.5;
      block.events[row] = static_cast<std::int64_t>(events(path));
      if (fails) block.failures.push_back({path, "path " + std::to_string(path) + " failed"});
      if (block.logs.empty()) return;
      EventLog& log = block.logs[row];
      for (std::size_t e = 0; e < events(path); ++e) log.add(uniform(seed, path, e), 0, 0, token(path, e));
    }

    const FormulaModel& model_;
  };
};

}  // namespace clockrace
