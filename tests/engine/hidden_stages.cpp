// Erlang and phase-type delays as stages, against the same delays as clocks.
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/flows/hidden_stages.hpp>
#include <clockrace/runtime/likelihood.hpp>
#include <clockrace/runtime/study/path_probe.hpp>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

ModelDescription with_clocks(ModelDescription model) {
  model.shortcuts.switch_off(Shortcut::hidden_stages);
  return model;
}

bool has_stages(const Paths& paths) { return paths.model->explain().find("hidden stages") != std::string::npos; }

}  // namespace

TEST_CASE("hidden stages have the law of clocks", "[leaps]") {
  const std::string law =
      GENERATE("erlang(shape=3, mean=length[g])", "exponential(mean=0.7)", "ph(alpha=[0.3, 0.7], A=[[-3, 2], [1, -2]])",
               "mixture(weights=[1, 2], laws=[erlang(shape=2, rate=9), exponential(rate=1)])");
  ModelDescription model = described(R"toml(sets.group = "1..2"
      parameters = { length = { for = "g in group", value = "g / 2" }, seeds = 40 }
      sweep.grid.seeds = [40]
      observables = { exposed = "sum(E)", onsets = "sum(count(onset[g]) for g in group)" }
      run = { until = 3, every = 1, record = ["exposed", "onsets", "S", "I"] }
      [places]
      S = 300
      E = { for = "g in group", initial = "seeds * g" }
      I = 0
      [transitions]
      infect = { for = "g in group", reaction = "S + I -> E[g] + I", rate = 0.003 }
      die = { for = "g in group", reaction = "E[g] ->", rate = 0.3 }
      meet = { reaction = "E[1] + I -> 2 E[2]", rate = 0.002 }
      recover = { reaction = "I ->", delay = "gamma(shape=2, scale=0.5)" }
      onset = { for = "g in group", reaction = "E[g] -> I", delay = ")toml" +
                                     law + "\" }");
  CAPTURE(law);
  const Paths staged = run(model, "exact-leap", {2000, 1});
  REQUIRE(has_stages(staged));
  CHECK(least_p_value(staged, run(with_clocks(model), "auto", {2000, 2})) > 1e-5);

  CHECK(same_paths(run(model, "exact-leap", {20, 1, true, 7}), run(model, "exact-leap", {20, 1})));

  // A log names only one of the two tokens that `meet` takes.
  std::erase_if(model.transitions, [](const auto& transition) { return transition.name.text == "meet"; });
  const Paths logged = run(model, "exact-leap", {5, 1, true});
  for (const LogLikelihood& found : Likelihood(model).of(logged.logs)) CHECK(std::isfinite(found.value));
}

TEST_CASE("a log of hidden stages gives each token a wait of the delay's law", "[leaps]") {
  const Paths paths = run(R"toml(places.Waiting = 0
      run.times = [40]
      transitions.come = { reaction = "-> Waiting", rate = 1000, guard = "count(come) < 8000" }
      transitions.go = { reaction = "Waiting ->", delay = "erlang(shape=2, rate=1)" })toml",
                          "auto", {1, 1, true});
  REQUIRE(has_stages(paths));
  const EventLog& log = paths.logs[0];
  std::vector<double> arrivals, survivals;
  for (std::size_t k = 0; k < log.time.size(); ++k) {
    if (log.transition[k] == 0) {
      arrivals.push_back(log.time[k]);
    } else {
      const double wait = log.time[k] - arrivals.at(log.token_of(k));
      survivals.push_back((1 + wait) * std::exp(-wait));
    }
  }
  CHECK(paths.events[0] == 16'000);
  CHECK(survivals.size() == 8000);
  CHECK(statistics::ks_uniform(survivals) > 1e-4);
}

TEST_CASE("stages hide no bad law, pass no limit, and are not endless", "[leaps]") {
  const auto failures = [](const std::string& law, const std::string& more = "") {
    const std::string net = "places.A = 3000\nparameters.s = { draw = 'fixed(0)' }\nrun.until = 1\n";
    return run(net + more + "transitions.go = { reaction = 'A ->', delay = '" + law + "' }", "auto", {3})
        .failures.size();
  };
  CHECK(failures("ph(alpha=[s, 0.5], A=[[-1, 0], [0, -2]])") == 3);
  CHECK(failures("erlang(shape=2, rate=s)") == 3);
  CHECK(failures("erlang(shape=3, scale=0.3)", "run.max_hazard = 9000\n") == 0);
  CHECK(failures("ph(alpha=[1, 0], A=[[-1e9, 1e9], [1e9, -1000000001]])") == 0);
}

TEST_CASE("tokens that need an identity keep their clocks", "[leaps]") {
  const std::string more = GENERATE(", servers = 2 }", ", do = ['B += floor(waited)'] }",
                                    "}\ntransitions.cull = { reaction = 'A ->', rate = 1, take = 'oldest' }",
                                    "}\ntransitions.cull = { at = 0.5, do = ['A = floor(A / 2)'] }");
  CHECK(
      !has_stages(run("places = { A = 5000, B = 0 }\nrun.until = 1\n"
                      "transitions.go = { reaction = 'A -> B', delay = 'erlang(shape=2, rate=1)' " +
                      more)));
}

TEST_CASE("stages do not make a closed population seem to grow", "[leaps]") {
  const ModelDescription model = described(R"toml(places = { S = 10, I = 0 }
      transitions.infect = { reaction = "S -> I", rate = 1 }
      transitions.recover = { reaction = "I -> S", delay = "erlang(shape=2, mean=1)" }
      run.until = 1)toml");
  const Net net = with_hidden_stages(lower_values(lower_shape(model)).net, [](auto...) { return true; }).value().net;
  std::vector<double> slots = net.initial;
  for (const Arc& arc : net.families[0].arcs) slots[arc.place[0]] += arc.change[0];
  CHECK(growth_of(net, {slots.data()}, net.initial).tokens == 0);
}
