// Exact leaps in nets of many patches, and `tau` where it hands a net to them.
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/drivers/sparse_leaps/sparse_leap.hpp>
#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

using Values = std::vector<double>;

// Patches on a ring, of which every fourth starts infected.
std::string ring(int patches, double size, const std::string& more, const std::string& recovery = "rate = 1") {
  return fmt::format(R"toml(sets.patch = "0..P - 1"
      parameters = {{ P = {}, N = {}, beta = 3 }}
      run = {{ until = 1.5, every = 0.5, record = ["ill", "gone", "second"] }}
      [places]
      S = {{ for = "i in patch", initial = "N" }}
      I = {{ for = "i in patch", initial = "N / 10 * (mod(i, 4) == 0)" }}
      R = {{ for = "i in patch" }}
      Open = {{ for = "i in patch", initial = 1 }}
      [observables]
      ill = "sum(I)"
      gone = "sum(R)"
      second = "S[1]"
      size = {{ for = "i in patch", value = "S[i] + I[i] + R[i]" }}
      [transitions]
      infect = {{ for = "i in patch", reaction = "S[i] + I[i] -> 2 I[i]", rate = "beta * (1 + Open[i]) / 2 / size[i]" }}
      recover = {{ for = "i in patch", reaction = "I[i] -> R[i]", {} }}
      move = {{ for = "i in patch", reaction = "I[i] -> I[mod(i + 1, P)]", rate = 0.05 }}
      {})toml",
                     patches, size, recovery, more);
}

const std::vector<std::string> additions{
    "",
    ("far = { for = 'i in patch', reaction = 'S[i] -> I[i]', "
     "rate = 'sum(I[j] / (2 + abs(i - j)) for j in patch) / N / 3' }"),
    "shut = { for = 'i in patch', reaction = 'Open[i] ->', immediate = true, guard = 'I[i] > N / 6' }",
    "shut = { for = 'i in patch', reaction = 'Open[i] ->', delay = 'weibull(shape=2, scale=1)' }",
    "cull = { for = 'i in patch', rate = 'I[i] / N', do = ['S[i] = binomial(n=S[i], p=0.9)'] }",
    "come = { for = 'i in patch', reaction = '-> 7 S[i]', rate = 'N / 30 * (1 + sin(9 * t + i))' }"};

// Of a pure death process, after leaps of a fixed span.
Values survivors(double bracket_scale, const std::function<bool(const SparseLeap&, double)>& is_redrawn) {
  ModelDescription model = described("places.X = 600\ntransitions.go = { reaction = 'X ->', rate = 1 }\nrun.until = 1");
  model.shortcuts.bracket_scale = bracket_scale;
  const Net net = lower_values(lower_shape(model)).net;
  const SparsePlan plan = plan_sparse(net, Method::rssa, {});
  SparseLeap leap(net, plan);
  Values counts;
  for (std::uint64_t path = 0, leaps = 0; path < 4000; ++path) {
    Values slots = net.initial;
    slots.resize(plan.slots);
    while (slots[slot::time] < 1) {
      const auto stream = [&](std::uint64_t use) { return derive_stream({1, 0, path}, Purpose::leap, use, ++leaps); };
      leap.load(slots.data(), stream(0), stream(1), false);
      const double horizon = std::min(leap.now() + 0.1, 1.0);
      REQUIRE(leap.prepare(horizon, infinity));
      leap.take();
      if (!is_redrawn(leap, horizon)) std::copy_n(leap.slots(), slots.size(), slots.begin());
    }
    counts.push_back(slots[net.families[0].arcs[0].place[0]]);
  }
  return counts;
}

}  // namespace

TEST_CASE("leaps of many patches have the law of single steps", "[leaps]") {
  for (const std::string& more : additions) {
    const std::string toml = ring(6, 1000, more);
    const Paths single = run(toml, "rssa", {700, 1});
    for (const double scale : {0.5, 1.0}) {
      INFO(toml << "\nwith brackets scaled by " << scale);
      const auto rescale = [&](ModelDescription& model) { model.shortcuts.bracket_scale = scale; };
      CHECK(least_p_value(single, run(edited(described(toml), rescale), "sparse-exact-leap", {700, 2})) > 1e-5);
    }
  }
}

TEST_CASE("a sparse leap that is drawn again because it ended early shows as a fault", "[leaps]") {
  const double mean = 600 * std::exp(-1.0);
  CHECK(statistics::z_test(survivors(0.8, [](const SparseLeap&, double) { return false; }), mean) > 1e-4);
  const auto ended_early = [](const SparseLeap& leap, double horizon) { return leap.now() < horizon; };
  CHECK(statistics::z_test(survivors(0.8, ended_early), mean) < 1e-9);
}

TEST_CASE("in a large net auto leaps, and what sees every firing changes no path", "[leaps]") {
  for (const std::string& more : additions) {
    INFO(more);
    ModelDescription model = on_driver(described(ring(8, 3e4, more)), "sparse-auto");
    const Paths plain = run(model, "auto", {2, 5});
    CHECK(plain.model->layout().method == "exact-leap");
    CHECK(plain.events != run(model, "rssa", {2, 5}).events);
    model.observables.push_back({.name = "area", .value = "integral(ill * gone)"});
    model.run.record->emplace_back("area");
    model.run.score = {Text{"beta"}};
    const Paths followed = run(model, "auto", {2, 5, true, 1, true});
    CHECK(same_events(followed, plain));
    CHECK(same_bits(followed.last("ill"), plain.last("ill")));
    CHECK(static_cast<std::int64_t>(followed.logs[1].time.size()) == plain.events[1]);
    CHECK(std::ranges::is_sorted(followed.logs[1].time));
  }
}

TEST_CASE("many patches of a billion decay as they should", "[leaps]") {
  const Paths paths = run(R"toml(sets.patch = "1..500"
      places.X = { for = "i in patch", initial = 1e9 }
      transitions.go = { for = "i in patch", reaction = "X[i] ->", rate = 1 }
      run.times = [0.02])toml");
  const double kept = std::exp(-0.02), sd = std::sqrt(1e9 * kept * (1 - kept));
  Values deviations = paths.path("X"), squares;
  for (double& x : deviations) squares.push_back(std::pow(x = (x - 1e9 * kept) / sd, 2));
  CHECK(statistics::z_test(deviations, 0) > 1e-4);
  CHECK(statistics::z_test(squares, 1) > 1e-4);
}

TEST_CASE("off the lanes, Erlang delays of large counts become stages whose moves are no events", "[leaps]") {
  const ModelDescription model = described(R"toml(sets.patch = "1..300"
      places = { X = { for = "i in patch", initial = 1e6 }, Y = { for = "i in patch" } }
      transitions.go = { for = "i in patch", reaction = "X[i] -> Y[i]", delay = "erlang(shape=3, scale=1)" }
      run.times = [0.5])toml");
  CHECK_THAT(compiled(model)->explain(), ContainsSubstring("hidden stages"));
  const Paths paths = run(model);
  const Values gone = paths.path("Y");
  CHECK(statistics::z_test(gone, 1e6 * (1 - std::exp(-0.5) * 1.625)) > 1e-4);
  CHECK(std::accumulate(gone.begin(), gone.end(), 0.0) == static_cast<double>(paths.events[0]));

  const ModelDescription few = described(ring(2, 1e5, "", "delay = 'erlang(shape=2, mean=1)'"));
  const Paths logged = run(few, "sparse-auto", {1, 1, true});
  CHECK(same_paths(logged, run(few, "sparse-auto")));
  CHECK(static_cast<std::int64_t>(logged.logs[0].time.size()) == logged.events[0]);
}

TEST_CASE("adaptive tau is exact where single firings would make it dearer", "[leaps]") {
  const auto is_exact = [](ModelDescription model) {
    model.run.method = "tau";
    return compiled(model)->explain().find("is exact") != std::string::npos;
  };
  ModelDescription model = described(ring(400, 100, ""));
  const Paths exact = run(model, "auto", {2});
  model.run.method = "tau";
  CHECK(is_exact(model));
  CHECK(compiled(model)->layout().method == "tau");
  CHECK(same_paths(run(model, "auto", {2}), exact));
  CHECK_FALSE(is_exact(edited(model, [](ModelDescription& m) { m.run.dt = "0.01"; })));
  CHECK_FALSE(is_exact(edited(model, [](ModelDescription& m) { m.shortcuts.switch_off(Shortcut::exact_for_tau); })));
  CHECK_FALSE(is_exact(described(ring(100, 1e8, ""))));
  CHECK_FALSE(is_exact(described("places.X = 1\ntransitions.a = { reaction = 'X -> 2 X', rate = 1 }\nrun.until = 30")));
}
