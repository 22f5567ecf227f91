// Keys that can do nothing, and what `check` says of clocks.
#include "examples.hpp"

using namespace model_runs;

namespace {

std::string with(const std::string& keys) {
  return net("Q = 1, Free = 1, Empty = 0, Plain = 1", "wear = { at = 1, do = ['v += 1'] }\ngo = { " + keys + " }",
             "parameters = { v = 0, none = 0, three = 3 }\nrun.until = 4");
}

void check_idle(const std::string& key, const std::string& keys, const std::string& advice) {
  INFO(keys);
  CHECK_THROWS_WITH(
      compiled(described(with(keys))),
      ContainsSubstring("m.toml:6: transition 'go': `" + key + "` can do nothing here") && ContainsSubstring(advice));
}

}  // namespace

TEST_CASE("a key that can do nothing is refused, with what to write instead", "[keys]") {
  const std::string serve = "reaction = 'Q ->', delay = 'gamma(shape=2, scale=1)', ";
  check_idle("take", serve + "servers = 1, take = 'newest'", "on an immediate transition");
  check_idle("take", "reaction = '-> Q', rate = 1, take = 'newest'", "takes no token");
  check_idle("take", "reaction = 'Plain ->', rate = 1, take = 'newest'", "all alike");
  check_idle("age", serve + "age = 'v'", "lower=v, shift=-v");
  check_idle("age", "reaction = 'Empty ->', delay = 'fixed(2)', age = 1", "'Empty' starts empty");
  for (const std::string memory : {"resume", "repeat", "continue"})
    check_idle("memory", serve + "memory = '" + memory + "'", "nothing suspends");
  check_idle("memory", serve + "servers = 1, memory = 'resume'", "`servers` that vary");
  check_idle("priority", serve + "priority = 1", "`guard`");
  check_idle("priority", "rate = 1, priority = 1", "cannot tie");
  check_idle("weight", "rate = 1, weight = 2", "immediate transitions");
  check_idle("weight", "reaction = 'Q ->', immediate = true, weight = 0.3", "not a probability");
  check_idle("weight", "reaction = 'Q ->', immediate = true, weight = 'three'", "not a probability");
  check_idle("weight", "reaction = 'Q ->', delay = 'fixed(1)', priority = -1, weight = 2", "no rival of its priority");
  check_idle("weight", "reaction = 'Q ->', delay = 'gamma(shape=2, scale=1 + v)', weight = 2", "cannot tie");
  check_idle("priority", "reaction = 'Q ->', immediate = true, priority = 3", "no rival");
  check_idle("servers", "reaction = '-> Q', delay = 'fixed(1)', servers = 3", "Source");
  check_idle("servers", "reaction = '-> Q', delay = 'fixed(1)', servers = 'three'", "Source");
  check_idle("hazard_ratio", "reaction = 'Q ->', delay = 'fixed(1)', hazard_ratio = 2", "`speed`");
  CHECK_THROWS_WITH(compiled(described(net("Q = 1", "go = { reaction = '-> Q', rate = 1 }",
                                           "run = { until = 1, record = ['Q'] }\n"
                                           "splitting = { importance = 'Q', levels = [2, 3], copies = 2 }"))),
                    ContainsSubstring("`record` can do nothing here"));
}

TEST_CASE("the same keys are accepted wherever they may act", "[keys]") {
  const std::string law = "delay = 'gamma(shape=2, scale=1)', ";
  for (const std::string& keys : {
           law + "reaction = '2 Q ->', take = 'newest'",
           law + "reaction = 'Q ->', take = 'newest', do = ['Q -= Q > 0']",
           law + "reaction = 'Q + Plain ->', per = 'Q', take = 'newest', do = ['v = waited(Plain)']",
           law + "reaction = 'Q ->', age = 'none + 1'",
           law + "reaction = 'Q + Free -> Free', per = 'Q', memory = 'resume'",
           law + "reaction = 'Q ->', guard = 'none == 0', memory = 'repeat'",
           law + "reaction = 'Q ->', servers = 'Free', memory = 'resume'",
           law + "reaction = 'Q ->', servers = 1, memory = 'continue'",
           law + "reaction = 'Q ->', age = 'Plain'",
           std::string("reaction = 'Q ->', delay = 'uniform(low=0, high=9 - 8.5 * v)', priority = 1"),
           std::string("reaction = 'Q ->', delay = 'uniform(low=0, high=1)', hazard_ratio = 'v', weight = 2"),
           std::string("reaction = 'Q ->', delay = 'fixed(1)', hazard_ratio = 'none'"),
           std::string("reaction = 'Q ->', delay = 'fixed(1)', hazard_ratio = '1 - none'"),
           std::string("reaction = 'Q ->', delay = 'fixed(1)', priority = 'three', weight = 2"),
           law + "reaction = 'Q -> Q + Plain', memory = 'continue'",
           law + "reaction = '-> Q', servers = 'Free'",
           std::string("reaction = 'Q ->', delay = 'fixed(1)', hazard_ratio = 'Free', weight = 2"),
           std::string("reaction = 'Q ->', immediate = true, weight = 'none'"),
       }) {
    INFO(keys);
    CHECK_NOTHROW(compiled(described(with(keys))));
  }
}

TEST_CASE("whether a key can act depends on the other transitions", "[keys]") {
  const auto compiling = [](const std::string& transitions) {
    return compiled(described(net("A = 0, B = 0, C = 1", transitions)));
  };
  const std::string aged = "go = { reaction = 'A -> B', delay = 'fixed(12)', age = 5 }\n";
  const auto immediate = [](const std::string& name, const std::string& reaction) {
    return name + " = { reaction = '" + reaction + "', immediate = true }\n";
  };
  CHECK_THROWS_WITH(compiling(aged + immediate("x", "2 A -> C")), ContainsSubstring("'A' starts empty"));
  CHECK_THROWS_WITH(compiling(aged + immediate("x", "B -> A")), ContainsSubstring("'A' starts empty"));
  CHECK_NOTHROW(compiling(aged + immediate("x", "B -> A") + immediate("y", "C -> B")));
  const std::string ranked = "go = { reaction = 'C ->', delay = 'fixed(1)', priority = 3 }\n";
  CHECK_THROWS_WITH(compiling(ranked + immediate("x", "A -> B")), ContainsSubstring("has no rival"));
  CHECK_NOTHROW(compiling(ranked + "x = { reaction = 'C ->', at = 1 }"));
}

TEST_CASE("keys that are accepted for a rare effect have it", "[keys]") {
  const auto done = [](const std::string& transitions, std::uint64_t replicates) {
    const std::string rest = "sets.s = '0..1'\nparameters.h = 1e9\nrun.times = [10]";
    return run(net("A = 1, B = 0, C = 3", transitions, rest), any_driver(), {replicates}).last("B");
  };
  CHECK(done("go = { reaction = 'A -> B', delay = 'fixed(12)', age = 'C' }", 1)[0] == 1);
  CHECK(done("go = { for = 'i in s', reaction = '-> B', delay = 'fixed(6)', hazard_ratio = 'i' }", 1)[0] == 1);
  CHECK(has_mean(done("end = { at = 2, do = ['h = 1'] }\n"
                      "go = { reaction = 'A -> B', delay = 'uniform(low=0, high=h)', weight = 9 }\n"
                      "other = { reaction = 'A ->', delay = 'uniform(low=0, high=h)' }",
                      500),
                 0.9));
}

TEST_CASE("a truncated and shifted law gives a virtual age", "[keys]") {
  // A repair that leaves the age as it was makes the failures a Poisson process, whose mean is (t / scale)^shape.
  const Paths paths = run(net("Up = 1, Down = 0", R"toml(
      fail = { reaction = "Up -> Down", delay = "weibull(shape=2, scale=2, lower=v, shift=-v)", do = ["v += waited"] }
      mend = { reaction = "Down -> Up", immediate = true })toml",
                              "parameters.v = 0\nobservables.failures = 'count(fail)'\nrun.times = [6]"),
                          any_driver(), {500});
  CHECK(has_mean(paths.last("failures"), 9));
}

TEST_CASE("`check` gives the cap on a delay's clocks", "[keys]") {
  const auto explained = [](const std::string& keys) {
    return compiled(described(with("delay = 'fixed(1)', " + keys)))->explain();
  };
  CHECK_THAT(explained("reaction = 'Q ->'"), ContainsSubstring("one for each token of Q; memory"));
  CHECK_THAT(explained("reaction = 'Free + Q -> 2 Q', per = 'Q'"),
             ContainsSubstring("one for each token of Q, but at most Free at a time"));
  CHECK_THAT(explained("reaction = '2 Q + Free ->', per = 'Q', servers = 3"),
             ContainsSubstring("at most min(floor(Q / 2), Free, 3) at a time"));
}

TEST_CASE("putting a token back draws a warning, unless `do` renews it", "[keys]") {
  const auto warnings = [](const std::string& keys) {
    return compiled(described(with("reaction = 'Q -> Q', delay = 'fixed(1)'" + keys)))->warnings.size();
  };
  CHECK(warnings("") == 1);
  CHECK(warnings(", do = ['Plain += 1']") == 1);
  CHECK(warnings(", guard = 'count(go) < 3'") == 1);
  CHECK(warnings(", do = ['Q -= 1', 'Q += 1']") == 0);
}
