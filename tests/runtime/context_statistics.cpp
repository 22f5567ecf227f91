// Every sampler against the hazards that it was given, and against first-reaction.
#include <clockrace/runtime/context/context.hpp>

#include "catch.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

struct Scenario {
  std::string name;
  std::vector<Law> laws;
  bool shifts = false;   // enabling times in the past and the future
  bool changes = false;  // of law and pace, while a clock runs
};

std::vector<Scenario> scenarios() {
  const std::vector<Law> rates{laws::exponential(0.2), laws::exponential(1), laws::exponential(1.1),
                               laws::exponential(3)};
  const std::vector<Law> mixed{laws::weibull(2.5, 2), laws::gamma(3, 0.5),    laws::lognormal(0.3, 0.5),
                               laws::exponential(1),  laws::exponential(0.3), laws::loglogistic(3, 2)};
  return {{"exponential", rates},
          {"exponential, shifted and changed", rates, true, true},
          {"mixed", mixed},
          {"mixed, shifted", mixed, true},
          {"mixed, shifted and changed", mixed, true, true}};
}

enum class Fault { none, ignores_past, ignores_future, change_forgets_age, change_ignored, too_fast, wrong_clock };

// Runs a model whose choices are random, and keeps its own account of each clock's hazard.
class Trial {
 public:
  std::vector<double> residuals, shares;

  Trial(const Scenario& scenario, const ContextSettings& settings, Fault fault)
      : scenario_(scenario), fault_(fault), context_(settings), choices_({settings.address.seed, 1, 2, 3}) {
    if (const std::size_t count = settings.samplers.size(); count > 1)
      context_.route([count](int key, const Law& law) { return (key + law.kind) % count; });
  }

  // Returns the last firing.
  Firing<int> run(int firings) {
    context_.reset();
    for (int key = 0; key < clocks; ++key) start(key);
    Firing<int> last;
    for (int i = 0; i < firings; ++i) {
      last = context_.next();
      if (fault_ == Fault::wrong_clock && last.key == 0) last.key = 1;
      account(last);
      fault_ == Fault::wrong_clock ? context_.force(last.key, last.time) : context_.fire(last);
      start(last.key);
      if (scenario_.changes) change(choose(clocks));
    }
    return last;
  }

 private:
  static constexpr int clocks = 5;
  struct Account {
    Law law;
    Pace pace;
    double age = 0;
  };

  int choose(std::size_t count) { return static_cast<int>(choices_.uniform() * static_cast<double>(count)); }
  const Law& any_law() { return scenario_.laws[choose(scenario_.laws.size())]; }

  void start(int key) {
    double age = scenario_.shifts ? choose(3) - 1 : 0;
    accounts_[key] = {any_law(), {}, age};
    if ((fault_ == Fault::ignores_past && age > 0) || (fault_ == Fault::ignores_future && age < 0)) age = 0;
    const Pace pace{1, fault_ == Fault::too_fast ? 1.1 : 1};
    if (age == 0 && pace == Pace{}) return context_.enable(key, accounts_[key].law);
    context_.enable(key, accounts_[key].law, {.enabling_time = context_.time() - age, .pace = pace});
  }

  // One clock always runs, so that there is a next firing.
  void change(int key) {
    static constexpr std::array<Pace, 6> paces{{{1, 1}, {1, 1}, {2, 1}, {0.5, 3}, {0, 1}, {1, 0}}};
    Account& account = accounts_[key];
    if (choose(3) > 0) account.law = any_law();
    account.pace = paces[choose(key == 0 ? 4 : 6)];
    ClockOptions options{.pace = account.pace, .redraw = choose(4) == 0};
    if (choose(5) == 0) options.enabling_time = context_.time() - (account.age = 0.5);
    if (fault_ == Fault::change_forgets_age) options.enabling_time = context_.time();
    if (fault_ == Fault::change_ignored) return;
    const bool defaults = options.pace == Pace{} && !options.redraw && !options.enabling_time;
    defaults ? context_.enable(key, account.law) : context_.enable(key, account.law, options);
  }

  // The hazard integrated between firings is Exp(1) (Doob and Meyer), and each clock fires by its share of the hazard.
  void account(const Firing<int>& firing) {
    double integrated = 0, total = 0, share = 0;
    for (int key = 0; key < clocks; ++key) {
      auto& [law, pace, age] = accounts_[key];
      const double from = std::max(0.0, age), running = firing.time - context_.time() + std::min(0.0, age);
      age = running < 0 ? running : from + pace.speed * running;
      const double rate = age > 0 ? pace.speed * pace.hazard_ratio * hazard(law, age) : 0;
      if (age > 0) integrated += pace.hazard_ratio * (integrated_hazard(law, age) - integrated_hazard(law, from));
      if (key == firing.key) share = total + choices_.uniform() * rate;
      total += rate;
    }
    residuals.push_back(integrated);
    shares.push_back(total > 0 ? share / total : 0);
  }

  const Scenario& scenario_;
  Fault fault_;
  Context<int> context_;
  Variates choices_;
  std::array<Account, clocks> accounts_;
};

struct Sample {
  std::vector<double> residuals, shares, end_times;
};

Sample sample(const Scenario& scenario, ContextSettings settings, std::uint64_t seed, Fault fault = Fault::none) {
  settings.address.seed = seed;
  Trial trial(scenario, settings, fault);
  std::vector<double> end_times(fault == Fault::none ? 600 : 1500);
  for (double& time : end_times) time = trial.run(15).time;
  return {trial.residuals, trial.shares, end_times};
}

std::vector<double> p_values(const Sample& tested, const Sample& oracle) {
  return {statistics::ks_exponential(tested.residuals), statistics::ks_uniform(tested.shares),
          statistics::ks_two_sample(tested.end_times, oracle.end_times)};
}

const ContextSettings oracle_settings{.samplers = {Sampler::first_reaction}};

// First-reaction under another seed is the null control.
std::vector<ContextSettings> all_settings() {
  using enum Method;
  std::vector<ContextSettings> all;
  for (const Sampler one : {first_reaction, first_to_fire, next_reaction, direct, composition_rejection, rssa})
    all.push_back({.samplers = {one}});
  all.push_back({.samplers = {direct, first_reaction, rssa, next_reaction}});
  all.push_back({.common_random = true});
  return all;
}

}  // namespace

TEST_CASE("every sampler follows the hazards") {
  std::vector<double> all;
  std::vector<std::string> names;
  std::uint64_t seed = 0;
  for (const Scenario& scenario : scenarios()) {
    const Sample oracle = sample(scenario, oracle_settings, ++seed);
    int which = 0;
    for (const ContextSettings& settings : all_settings()) {
      for (const double p : p_values(sample(scenario, settings, ++seed), oracle)) all.push_back(p);
      names.push_back(scenario.name + ", settings " + std::to_string(which++));
    }
  }
  const std::vector<std::size_t> found = statistics::discoveries(all, 0.01);
  for (const std::size_t i : found) UNSCOPED_INFO(names[i / 3] << ", test " << i % 3 << ": p = " << all[i]);
  CHECK(found.empty());
  // A slight fault that many share shows in the p-values as a whole.
  CHECK(statistics::ks_uniform(all) > 1e-3);
}

TEST_CASE("the suite catches planted faults") {
  using enum Fault;
  const Scenario scenario = scenarios().back();
  const Sample oracle = sample(scenario, oracle_settings, 1);
  for (const Fault fault : {ignores_past, ignores_future, change_forgets_age, change_ignored, too_fast, wrong_clock}) {
    const Scenario tested = fault == too_fast ? scenarios()[2] : scenario;
    const Sample faulty = sample(tested, {}, 2, fault);
    const std::vector<double> p = p_values(faulty, fault == too_fast ? sample(tested, oracle_settings, 1) : oracle);
    INFO("fault " << static_cast<int>(fault));
    CHECK(*std::min_element(p.begin(), p.end()) < 1e-6);
  }
}

TEST_CASE("every sampler breaks ties by priority and then by weight") {
  const Law either = laws::empirical({0.3, 1});
  std::vector<double> all;
  for (ContextSettings settings : all_settings()) {
    settings.address.seed = all.size();
    Context<int> context(settings);
    std::vector<double> first(3), joined(3);
    int out_of_turn = 0;
    for (int i = 0; i < 1500; ++i) {
      context.reset();
      context.enable(9, laws::fixed(0.1));
      context.enable(0, laws::fixed(0.3), {.weight = 3});
      context.enable(1, either);
      context.fire(context.next());
      context.enable(9, laws::fixed(0.2), {.priority = 1, .weight = 1e-3});
      out_of_turn += context.next() != Firing<int>{0.3, 9};
      context.fire(context.next());
      ++first[context.next().key];
      context.enable(2, laws::fixed(0), {.weight = 2});
      ++joined[context.next().key];
    }
    CHECK(out_of_turn == 0);
    // Clock 1 is in the tie half of the time.
    all.push_back(statistics::chi_square(first, {3.0 / 4 + 1, 1.0 / 4, 0}));
    all.push_back(statistics::chi_square(joined, {3.0 / 6 + 3.0 / 5, 1.0 / 6, 2.0 / 6 + 2.0 / 5}));
    CHECK(statistics::chi_square(first, {1.0 / 2 + 1, 1.0 / 2, 0}) < 1e-6);  // what ignoring weights would give
  }
  CHECK(statistics::discoveries(all, 0.01).empty());
}

TEST_CASE("rssa is exact under tight bounds and under absurd ones") {
  const double bound = GENERATE(3.0, 1e30);
  Context<int> context(4, Sampler::rssa);
  std::vector<double> counts(3), residuals;
  for (int i = 0; i < 2000; ++i) {
    for (int key = 0; key < 3; ++key)
      context.enable(key, laws::exponential(1), {.pace = {1, 1.0 * key}, .bound = bound});
    const Firing<int> firing = context.next();
    residuals.push_back(3 * (firing.time - context.time()));
    ++counts[firing.key];
    context.fire(firing);
  }
  CHECK(statistics::ks_exponential(residuals) > 1e-3);
  CHECK(statistics::chi_square(counts, {0, 1, 2}) > 1e-3);
}
