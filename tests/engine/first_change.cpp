// change(x) at the first sample is measured from the state before any firing.
#include <numeric>

#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;

namespace {

using Values = std::vector<double>;

Paths run_by(const std::string& method, const std::string& toml, const Trial& trial) {
  ModelDescription model = described(toml);
  if (method == "tau" || method == "langevin") model.run.dt = "0.125";
  return run(std::move(model), method, trial);
}

std::string any_method() {
  std::vector<std::string> methods = drivers;
  methods.insert(methods.end(), {"tau", "langevin", "ode"});
  return GENERATE_COPY(from_range(methods));
}

}  // namespace

TEST_CASE("the first change counts from time 0, and has the firings at time 0") {
  const std::string method = any_method();
  const bool from_0 = GENERATE(false, true);
  CAPTURE(method, from_0);
  const Paths paths = run_by(method, std::string("run.times = ") + (from_0 ? "[0, 2]" : "[1, 2]") + R"toml(
      places = { A = 10 }
      transitions.add = { reaction = "-> A", at = [0, 0.5, 1.5] }
      [observables]
      new = "change(A)"
      bend = "change(new)"
      fired = "change(count(add))"
      span = "change(t)"
      area = "change(integral(A))"
      still = "change(exp(A / 7 * (t > 5)) + sin(1 + (t > 5)))")toml",
                             {3});
  CHECK(paths.path("new", 2) == (from_0 ? Values{1, 2} : Values{2, 1}));
  CHECK(paths.path("bend", 2) == (from_0 ? Values{1, 1} : Values{2, -1}));
  CHECK(paths.path("fired", 2) == paths.path("new", 2));
  CHECK(paths.path("span", 2) == (from_0 ? Values{0, 2} : Values{1, 1}));
  CHECK(paths.path("area", 2)[0] == Approx(from_0 ? 0 : 11.5));
  CHECK(paths.path("still", 2) == Values{0, 0});
}

TEST_CASE("a path's changes add up to its whole change, whatever its start") {
  const std::string method = any_method();
  const std::uint64_t seed = GENERATE(1, 2);
  CAPTURE(method, seed);
  const Paths paths = run_by(method, R"toml(
      run.times = [0.5, 1, 3]
      sets.kind = "1..2"
      parameters = { level = 1, luck = { draw = "uniform(low=0, high=50)" } }
      sweep.grid.level = [100, 200]
      places = { X = { for = "k in kind", initial = "k * level + floor(luck)" }, Seed = 3 }
      [transitions]
      sow = { reaction = "Seed -> X[1]", immediate = true }
      come = { for = "k in kind", reaction = "-> X[k]", rate = 40 }
      [observables]
      total = "sum(X)"
      start = "3 * level + 2 * floor(luck)"
      new = "change(total)"
      each = { for = "k in kind", value = "change(X[k])" })toml",
                             {.replicates = 70, .seed = seed, .block = 100});
  for (std::size_t path = 0; path < paths.count; ++path) {
    const double gain = paths.path("total", path).back() - paths.path("start", path).back();
    for (const char* name : {"new", "each"}) {
      const Values changes = paths.path(name, path);
      CHECK(std::accumulate(changes.begin(), changes.end(), 0.0) == Approx(gain));
    }
  }
}
