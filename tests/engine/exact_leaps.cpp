// Exact leaping, where an approximate leap would show.
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/runtime/jobs/recorder.hpp>
#include <clockrace/runtime/stepper.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <fmt/format.h>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

using Values = std::vector<double>;

ModelDescription scaled(const std::string& toml, double bracket_scale) {
  return edited(described(toml), [&](ModelDescription& model) { model.shortcuts.bracket_scale = bracket_scale; });
}

const std::string crowding = R"toml(places.X = 150
    run.times = [0.5]
    [transitions]
    divide = { reaction = "X -> 2 X", rate = 4 }
    clash = { reaction = "2 X ->", rate = 0.01 })toml";

// The chance of each count at the horizon, by the master equation.
Values crowding_law() {
  constexpr int steps = 2000, most = 700;
  const auto slopes = [](const Values& p) {
    Values slope(p.size());
    for (int x = 2; x < most; ++x) {
      const double births = 4 * x * p[x], clashes = 0.005 * x * (x - 1) * p[x];
      slope[x] -= births + clashes;
      slope[x + 1] += births;
      slope[x - 2] += clashes;
    }
    return slope;
  };
  Values p(most + 1);
  p[150] = 1;
  for (int step = 0; step < 2 * steps; ++step) {
    Values term = p;
    for (int order = 1; order <= 4; ++order) {
      term = slopes(term);
      for (int x = 0; x <= most; ++x) p[x] += term[x] *= 0.25 / steps / order;
    }
  }
  return p;
}

// Of the mean and the variance.
double p_value_of_crowding(const Values& counts) {
  static const Values law = crowding_law();
  double mean = 0, variance = 0;
  for (std::size_t x = 0; x < law.size(); ++x) mean += law[x] * static_cast<double>(x);
  for (std::size_t x = 0; x < law.size(); ++x) variance += law[x] * std::pow(static_cast<double>(x) - mean, 2);
  Values squares;
  for (const double count : counts) squares.push_back(std::pow(count - mean, 2));
  return std::min(statistics::z_test(counts, mean), statistics::z_test(squares, variance));
}

Values crowding_with_fault(const std::function<void(LanePlan&)>& plant) {
  ModelDescription model = on_driver(scaled(crowding, 0.5), "exact-leap");
  model.run.replicates = "20000";
  const Net net = lower_values(lower_shape(model)).net;
  std::string why_not;
  std::unique_ptr<LanePlan> plan = plan_lanes(net, why_not);
  plant(*plan);
  const PlannedRows<LanePlan, LaneDriver> driver(net, std::move(plan));
  const SamplePlan samples(net, driver);
  ResultBlock block;
  shape_block(block, net.layout, 0, net.layout.replicates, false);
  make_recorder(net, driver, samples)->run({.seed = 1}, block);
  return block.paths[0];
}

// An epidemic in the hundreds, and something more.
std::string epidemic(const std::string& more, const std::string& run = "") {
  return fmt::format(R"toml(places = {{ S = 900, I = 60, R = 0, On = 1, Off = 0, Seen = 0 }}
      parameters = {{ beta = 0.003, gamma = 1, care = 1 }}
      run = {{ until = 3, every = 1 {} }}
      [transitions]
      infect = {{ reaction = "S + I -> 2 I", rate = "beta * care * (1 + On) / 2" }}
      recover = {{ reaction = "I -> R", rate = "gamma" }}
      {})toml",
                     run, more);
}

const std::vector<std::string> epidemics{
    epidemic(""),
    epidemic("", ", stop = 'R == 400'"),
    epidemic("come = { reaction = '-> S', rate = '300 * (1 + sin(5 * t)) + if(t > 1 and t < 1.01, 9000, 0)' }"),
    epidemic("treat = { reaction = 'I -> R', hazard = '400 * I^2 / (9000 + I^2)', guard = 'I > 150' }"),
    epidemic("shut = { reaction = 'On -> Off', rate = 3 }\nopen = { reaction = 'Off -> On', rate = 3 }"),
    epidemic("shut = { reaction = 'On -> Off', immediate = true, guard = 'I > 150' }"),
    epidemic("jab = { at = 0.4, repeat = 0.7, do = ['S = binomial(n=S, p=0.9)', 'care *= 0.9'] }"),
    epidemic("spread = { reaction = 'I -> I + Seen', rate = 0.02, do = ['S = binomial(n=S, p=0.98)'] }"),
    epidemic("shut = { reaction = 'On -> Off', delay = 'weibull(shape=3, scale=0.5)', guard = 'I > 100' }\n"
             "open = { reaction = 'Off -> On', delay = 'fixed(0.5)' }"),
    epidemic("note = { reaction = 'I -> I + Seen', rate = 0.05 }\n"
             "isolate = { reaction = 'Seen + 2 I -> 2 R', immediate = true }\n"
             "pair = { reaction = '3 R -> 3 S', rate = 1e-6 }")};

}  // namespace

TEST_CASE("leaps meet the master equation, with brackets too tight or too wide", "[leaps]") {
  const double scale = GENERATE(0.02, 0.5, 1, 6);
  const std::string driver = GENERATE("exact-leap", "sparse-exact-leap");
  CAPTURE(scale, driver);
  CHECK(p_value_of_crowding(run(scaled(crowding, scale), driver, {20'000}).last("X")) > 1e-4);
}

TEST_CASE("the master equation shows planted faults", "[leaps]") {
  const auto add_constant = [](LanePlan& plan, double value) {
    return plan.layout.constants.emplace_back(plan.layout.count++, value).first;
  };
  CHECK(p_value_of_crowding(crowding_with_fault([](LanePlan&) {})) > 1e-4);
  const auto drop_candidates = [&](LanePlan& plan) {
    const Row target = plan.hazard_selection.target, never = add_constant(plan, infinity);
    plan.leaps->candidate.push_back({Op::select, true, target, plan.leaps->has_candidate, never, target});
  };
  CHECK(p_value_of_crowding(crowding_with_fault(drop_candidates)) < 1e-9);
  const auto redraw_misfits = [&](LanePlan& plan) {
    ExactLeapPlan& leaps = *plan.leaps;
    const Row zero = leaps.no_excess, misfit = leaps.excess;
    leaps.fit.push_back({Op::less, true, misfit, zero, leaps.excess});
    for (const auto& flow : leaps.flows)
      leaps.fit.push_back({Op::select, true, flow.firings, misfit, zero, flow.firings});
    leaps.fit.push_back({Op::select, true, leaps.end, misfit, slot::time, leaps.end});
    leaps.fit.push_back({Op::select, true, leaps.has_candidate, misfit, zero, leaps.has_candidate});
  };
  CHECK(p_value_of_crowding(crowding_with_fault(redraw_misfits)) < 1e-9);
}

TEST_CASE("leaps have the law of single steps, beside every feature", "[leaps]") {
  for (const std::string& toml : epidemics) {
    const Paths single = run(toml, "direct", {3000, 1});
    const std::pair<const char*, double> ways[]{
        {"exact-leap", 0.3}, {"exact-leap", 1}, {"sparse-exact-leap", 0.3}, {"sparse-exact-leap", 1}};
    for (const auto& [driver, scale] : ways) {
      INFO(toml << "\nunder " << std::string(driver) << ", with brackets scaled by " << scale);
      const Paths leaping = run(scaled(toml, scale), driver, {3000, 2});
      // Off the lanes, nothing leaps that changes what a clock reads.
      const bool may_leap = leaping.on_lanes() || toml.find("weibull") == std::string::npos;
      REQUIRE(leaping.model->layout().method == (may_leap ? "exact-leap" : "rssa"));
      CHECK(leaping.failures.empty());
      CHECK(least_p_value(single, leaping) > 1e-5);
    }
  }
}

TEST_CASE("a path that leaps depends on neither its neighbours nor what is recorded", "[leaps]") {
  const std::string driver = GENERATE("exact-leap", "sparse-exact-leap");
  for (const std::string& toml : epidemics) {
    INFO(toml << "\nunder " << driver);
    const ModelDescription model = scaled(toml, 0.7);
    const Paths together = run(model, driver, {70, 3, true});
    for (const std::size_t block : {1, 9}) CHECK(same_paths(run(model, driver, {70, 3, true, block}), together));
    for (const std::string& set : instruction_sets()) {
      if (set == "portable") continue;
      use_instruction_set(set);
      CHECK(same_paths(run(model, driver, {70, 3}), together));
    }
    use_instruction_set(instruction_sets()[0]);
    const std::string more = "\n[observables]\na = 'integral(I)'\nb = 'integral(S * I)'\nc = 'count(recover)'";
    ModelDescription observed = scaled(toml + more, 0.7);
    observed.run.score = {Text{"beta"}};
    const Paths with_more = run(observed, driver, {70, 3, true});
    CHECK(same_events(with_more, together));
    CHECK(same_paths(with_more, run(observed, driver, {70, 3, false, 1})));
  }
}

TEST_CASE("integrals, scores and logs see every firing of a leap", "[leaps]") {
  const double scale = GENERATE(0.1, 1);
  const std::string driver = GENERATE("auto", "sparse-auto");
  const ModelDescription model = scaled(R"toml(places.X = 30000
      parameters.k = 0.5
      observables = { a = "integral(2 * X + 1)", b = "integral(X^2)", c = "integral(X * t)" }
      run = { times = [1], score = ["k"] }
      transitions.come = { reaction = "-> X", rate = 9000 }
      transitions.go = { reaction = "X ->", rate = "k" })toml",
                                        scale);
  const Paths paths = run(model, driver, {2, 1, true});
  for (std::size_t path = 0; path < paths.count; ++path) {
    const EventLog& log = paths.logs[path];
    double x = 30000, from = 0, a = 0, b = 0, c = 0, score = 0;
    for (std::size_t k = 0; k <= log.time.size(); ++k) {
      const double to = k < log.time.size() ? log.time[k] : 1;
      a += (2 * x + 1) * (to - from);
      b += x * x * (to - from);
      c += x * (to * to - from * from) / 2;
      score -= x * (to - from);
      from = to;
      if (k == log.time.size()) break;
      x += log.transition[k] == 0 ? 1 : -1;
      score += log.transition[k] == 0 ? 0 : 2;
    }
    CHECK(std::ranges::is_sorted(log.time));
    CHECK(static_cast<std::int64_t>(log.time.size()) == paths.events[path]);
    CHECK(paths.path("X", path)[0] == x);
    CHECK(paths.path("a", path)[0] == Approx(a).epsilon(1e-11));
    CHECK(paths.path("b", path)[0] == Approx(b).epsilon(1e-11));
    CHECK(paths.path("c", path)[0] == Approx(c).epsilon(1e-9));
    CHECK(paths.extras[0][path] == Approx(score).margin(1e-6));
  }
}

TEST_CASE("leaps are exact at counts of 1e15, and stop at the limits", "[leaps]") {
  const std::string driver = GENERATE("auto", "sparse-auto");
  const std::string decay = "places.X = 1e15\ntransitions.go = { reaction = 'X ->', rate = 1 }\nrun.times = [1e-4]";
  const double gone = -std::expm1(-1e-4), sd = std::sqrt(1e15 * gone * (1 - gone));
  Values deviations = run(decay, driver, {400}).last("X"), squares;
  for (double& x : deviations) squares.push_back(std::pow(x = (1e15 - x - 1e15 * gone) / sd, 2));
  CHECK(statistics::z_test(deviations, 0) > 1e-4);
  CHECK(statistics::z_test(squares, 1) > 1e-4);

  const Paths limited = run(decay + "\nrun.max_events = 1234567", driver, {9});
  CHECK(limited.failures.size() == 9);
  CHECK(std::ranges::count(limited.events, 1234567) == 9);
  const Paths full =
      run("places.X = 9e15\ntransitions.come = { reaction = '-> X', rate = 1e15 }\nrun.until = 1", driver);
  CHECK(full.status[0] == Status::bad_count);
}

TEST_CASE("no leap passes over a hazard that is negative or undefined", "[leaps]") {
  const std::string driver = GENERATE("auto", "sparse-auto");
  const std::string hazard = GENERATE("if(A == 50000, -1, 1)", "sqrt(abs(A - 50000) - 0.5)");
  const std::string toml = R"toml(places = { A = 1e5, B = 0 }
      run.until = 2
      transitions.go = { reaction = "A ->", rate = 1 }
      transitions.odd = { reaction = "-> B", hazard = ")toml";
  CHECK(run(toml + hazard + "\" }", driver, {20}).failures.size() == 20);
  CHECK(run(toml + hazard + "\", guard = 'A != 50000' }", driver, {20}).failures.empty());
}

TEST_CASE("auto leaps only where counts can be large, and also in pieces", "[leaps]") {
  CHECK(compiled(described(epidemics[0]))->layout().method == "direct");
  ModelDescription model = described(R"toml(places.X = 1e9
      transitions.go = { reaction = "X ->", rate = 1 }
      run = { until = 30, replicates = 100 })toml");
  CHECK(compiled(model)->layout().method == "exact-leap");
  Stepper stepper(on_driver(model, GENERATE("auto", "sparse-auto")), 1, 1);
  for (const double time : {0.5, 10.0, 20.0}) {
    stepper.advance(time);
    CHECK(statistics::z_test(stepper.get("X"), 1e9 * std::exp(-time)) > 1e-4);
  }
}
