// `waited` and `waited(Place)`.
#include "examples.hpp"

using namespace model_runs;

namespace {

// Free has a token from time 0, Queue from 1 and from 2, and X[1] from 3.
std::string waiting(const std::string& keys) {
  return net("Free = 1, Queue = 0, X = { for = 'i in s' }, W = 0",
             "come = { reaction = '-> Queue', at = [1, 2] }\nlate = { reaction = '-> X[1]', at = 3 }\n"
             "go = { " +
                 keys + " }",
             "sets.s = '1..2'\nrun.times = [7]");
}

}  // namespace

TEST_CASE("`waited(Place)` is about that input, wherever it is written", "[waited]") {
  const std::string driver = any_driver();
  const auto wait = [&](const std::string& keys, const std::string& value) {
    return run(waiting(keys + ", do = ['W += " + value + "']"), driver).last("W")[0];
  };
  const std::string both = "10 * waited(Free) + waited(Queue)";
  CHECK(wait("reaction = 'Free + Queue ->', at = 7, take = 'oldest'", both) == 76);
  CHECK(wait("reaction = 'Queue + Free ->', at = 7, take = 'newest'", both) == 75);
  CHECK(wait("reaction = 'Queue + Free ->', per = 'Queue', delay = 'fixed(4)'", both) == 54);
  CHECK(wait("reaction = 'Queue + Free ->', per = 'Queue', delay = 'fixed(4)'", "waited") == 4);
  CHECK(wait("reaction = 'Queue + Free -> Free', per = 'Free', delay = 'fixed(4)', take = 'newest'", both) == 53);
  CHECK(wait("reaction = '2 Queue ->', at = 7, take = 'newest'", "waited(Queue)") == 5);
  CHECK(wait("reaction = 'Free + Queue -> Free', at = 7, take = 'oldest'", "waited") == 6);
  CHECK(wait("for = 'i in s', reaction = 'Free + X[i] ->', at = 7", "sum(waited(X[i]) * j for j in s)") == 12);
}

TEST_CASE("`waited` is refused where it is unclear, or about no token", "[waited]") {
  const auto check = [](const std::string& keys, const std::string& cause) {
    CHECK_THROWS_WITH(compiled(described(waiting(keys))),
                      ContainsSubstring("transition 'go'") && ContainsSubstring(cause));
  };
  check("reaction = 'Free + Queue ->', rate = 1, do = ['W = waited']", "write waited(Free) or waited(Queue)");
  check("reaction = 'Free + Queue -> Free', per = 'Free', delay = 'fixed(1)', do = ['W = waited']", "waited(Queue)");
  check("reaction = '2 Queue ->', rate = 1, do = ['W = waited']", "waited(Queue) for the first");
  check("reaction = 'Queue -> Free', rate = 1, do = ['W = waited(Free)']", "needs from Free, and it needs none");
  check("reaction = 'Queue ->', rate = 1, do = ['W = waited(Queue, Free)']", "one of the reaction's inputs");
  check("reaction = 'Queue ->', hazard = 'waited(Queue)'", "only in a transition's `rate` and `do`");
}

TEST_CASE("a wait of fixed delays is exact, whenever it began", "[waited]") {
  const std::string driver = any_driver();
  const auto misses = [&](const std::string& transitions) {
    const std::string toml = net("Q = 0, Timer = 0, Next = 0, Off = 0", transitions, "run.times = [3000]");
    return run(toml, driver).last("Off")[0];
  };
  const std::string come = "come = { reaction = '-> Q', rate = 1 }\n";
  for (const std::string delay : {"0.3", "1 / 3", "pi", "1e-12"})
    CHECK(misses(come + fmt::format("go = {{ reaction = 'Q ->', delay = 'fixed({0})', do = ['Off += waited != {0}'] }}",
                                    delay)) == 0);
  CHECK(misses(come + "go = { reaction = 'Q ->', delay = 'empirical([0.1, 1 / 7])', "
                      "do = ['Off += waited != 0.1 and waited != 1 / 7'] }") == 0);
  CHECK(misses(R"toml(
      come = { reaction = "-> Q + Timer", rate = 1 }
      first = { reaction = "Timer -> Next", delay = "fixed(0.1)" }
      go = { reaction = "Next + Q ->", per = "Next", delay = "fixed(0.2)", take = "oldest", do = ["Off += waited(Q) != 0.3"] })toml") ==
        0);
}
