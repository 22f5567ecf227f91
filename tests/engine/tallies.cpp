// What tallies take, on every driver, and what is said of bad ones.
#include <clockrace/systems/tallies/bins.hpp>

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "examples.hpp"

using namespace model_runs;

namespace {

enum Statistic { count, sum, least, greatest, squares };

ResultBlock one_block(const std::string& toml, const std::string& driver, std::size_t replicates = 1) {
  ModelDescription description = described(toml);
  description.run.replicates = std::to_string(replicates);
  const auto model = compiled(description, driver);
  ResultBlock block;
  shape_block(block, model->layout(), 0, replicates, false);
  model->make_worker()->run({.seed = 1, .keep_going = true}, block);
  return block;
}

double values_in(const Histograms& histograms) {
  double total = 0;
  for (const auto& entry : histograms)
    for (const Bin& bin : entry.second) total += static_cast<double>(bin.count);
  return total;
}

// Jobs come at 1, 2 and 3, and are served from 1, 4 and 7.
std::string queue(const std::string& tallies, const std::string& rest = "") {
  return net("Queue = 0, Busy = 0, Done = 0",
             "come = { reaction = '-> Queue', at = [1, 2, 3] }\n"
             "start = { reaction = 'Queue -> Busy', immediate = true, guard = 'Busy == 0' }\n"
             "finish = { reaction = 'Busy ->', delay = 'fixed(3)', do = ['let before = Done', 'Done += 10'] }\n"
             "visit = { for = 'i in s', reaction = '->', at = 'i' }",
             "sets = { s = '1..3', u = ['a', 'b'] }\nrun.times = [20]\ntallies = { " + tallies + " }\n" + rest);
}

}  // namespace

TEST_CASE("a bin is within 1/128 of any value, and bins ascend with values", "[tallies]") {
  using Limits = std::numeric_limits<double>;
  std::mt19937_64 random(1);
  Values values{0.0, -0.0, Limits::max(), Limits::lowest(), Limits::min(), Limits::denorm_min(), -Limits::denorm_min()};
  for (int k = 0; k < 20000; ++k)
    values.push_back(std::ldexp(std::uniform_real_distribution(-2.0, 2.0)(random), k % 2098 - 1075));
  std::sort(values.begin(), values.end());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::uint64_t key = bin_key(7, values[k]);
    REQUIRE(128 * std::abs(bin_value(key) - values[k]) <= std::abs(values[k]));
    REQUIRE((k == 0 || bin_key(7, values[k - 1]) <= key));
    REQUIRE(key >> 32 == 7);
  }
  for (double whole = -128; whole <= 128; ++whole) REQUIRE(bin_value(bin_key(0, whole)) == whole);
}

TEST_CASE("a counter of bins agrees with a map, each time that it is used", "[tallies]") {
  std::mt19937_64 random(1);
  BinCounter counter;
  for (const std::uint64_t keys : {3, 5000, 40}) {
    counter.clear();
    std::map<std::uint64_t, std::uint64_t> expected, found;
    for (int k = 0; k < 10000; ++k) {
      const std::uint64_t number = random() % keys, key = number * number * number;
      counter.add(key, 2);
      expected[key] += 2;
    }
    for (const Bin& bin : counter.bins()) found[bin.key] = bin.count;
    CHECK(found == expected);
    CHECK(counter.bins().size() == expected.size());
  }
}

TEST_CASE("a tally takes a value at each firing, after `do`", "[tallies]") {
  const std::string driver = any_driver();
  const auto taken = [&](const std::string& keys) { return one_block(queue("x = { " + keys + " }"), driver).tallies; };
  CHECK(taken("on = 'start', value = 'waited'") == std::vector<Values>{{3}, {6}, {0}, {4}, {8}});
  CHECK(taken("on = 'start', value = 'waited(Queue)', when = 't > 1'")[count][0] == 2);
  CHECK(taken("on = 'finish', value = 'Done'")[sum][0] == 60);
  CHECK(taken("on = 'finish', value = 'before'")[sum][0] == 30);
  CHECK(taken("on = ['come', 'finish'], value = '-t'")[sum][0] == -27);
  CHECK(taken("on = 'come', value = '5e9 + t'")[squares][0] == 2);
  CHECK(taken("on = 'finish', value = '1 / before', when = 'before > 0'")[greatest][0] == 0.1);
  CHECK(taken("on = 'come', value = 1, when = false")[count][0] == 0);
}

TEST_CASE("a tally's index is its transition's, or else goes through its set", "[tallies]") {
  const std::string driver = any_driver();
  const auto sums = [&](const std::string& keys) {
    return one_block(queue("first = { on = 'come', value = 9 }, x = { " + keys + " }"), driver)
        .tallies[tally_statistics.size() + sum];
  };
  CHECK(sums("on = 'visit', value = 'i'") == Values{6});
  CHECK(sums("on = 'visit', for = 'i in s', value = '10 * t'") == Values{10, 20, 30});
  CHECK(sums("on = 'visit', for = 'j in s', value = 'i', when = 'i >= j'") == Values{6, 5, 3});
  CHECK(sums("on = 'visit', for = 'k in u, i in s', value = \"if(k == 'a', i, -i)\"") == Values{1, 2, 3, -1, -2, -3});
  CHECK(sums("on = 'start', for = 'j in s', value = 'waited', when = 'waited >= j'") == Values{6, 6, 4});
}

TEST_CASE("a tally has what `do` would add up, in leaps and hidden stages too", "[tallies]") {
  const std::string driver = GENERATE("auto", "exact-leap", "sparse-exact-leap", "rssa");
  const std::string value = GENERATE("I", "exp(I / 1e4)");
  const std::size_t replicates = GENERATE(1, 11);
  const ResultBlock block =
      one_block(net("S = 5000, I = 50",
                    "infect = { reaction = 'S + I -> 2 I', rate = 4e-4 }\n"
                    "recover = { reaction = 'I ->', delay = 'gamma(shape=2, scale=1)', do = ['total += " +
                        value + "'] }",
                    "parameters.total = 0\nobservables = { added = 'total', n = 'count(recover)' }\n"
                    "run = { times = [3], record = ['added', 'n'] }\n"
                    "tallies.x = { on = 'recover', value = '" +
                        value + "' }"),
                driver, replicates);
  CHECK(block.tallies[sum] == block.paths[0]);
  CHECK(block.tallies[count] == block.paths[1]);
  CHECK(values_in(block.histograms) == std::accumulate(block.paths[1].begin(), block.paths[1].end(), 0.0));
}

TEST_CASE("a value that is not finite fails its replicate, which leaves no values", "[tallies]") {
  const ResultBlock block = one_block(net("X = 0", "come = { reaction = '-> X', rate = 1 }",
                                          "run.times = [3]\ntallies.x = { on = 'come', value = '1 / (4 - X)' }"),
                                      any_driver(), 100);
  REQUIRE(!block.failures.empty());
  CHECK_THAT(block.failures[0].message, ContainsSubstring("transition 'come': the value of the tally 'x' is infinite"));
  double total = 0;
  for (std::size_t path = 0; path < block.count; ++path) {
    REQUIRE(std::isnan(block.tallies[count][path]) == failed(block.status[path]));
    total += failed(block.status[path]) ? 0 : block.tallies[count][path];
  }
  CHECK(total > 0);
  CHECK(values_in(block.histograms) == total);
}

TEST_CASE("a bad tally is refused by its name", "[tallies]") {
  const auto refuses = [](const std::string& tallies, const std::string& message, const std::string& rest = "") {
    CHECK_THROWS_WITH(compile(described(queue(tallies, rest))), ContainsSubstring(message));
  };
  refuses("x = { on = 'strat', value = 1 }", "tally 'x', in `on`: unknown transition 'strat'");
  refuses("x = { on = ['come', 'come'], value = 1 }", "tally 'x', in `on`: 'come' is listed twice");
  refuses("x = { on = [], value = 1 }", "tally 'x': `on` names no transition");
  refuses("x = { on = 'come' }", "'x' needs the key 'value'");
  refuses("x = 'waited'", "'x' needs a table");
  refuses("Done = { on = 'come', value = 1 }", "tally 'Done': the name is already in use");
  refuses("x = { on = 'come', value = 'Dome' }", "tally 'x' on transition 'come', in `value`: ");
  refuses("x = { on = 'come', value = 1, when = 'integral(Done) > 0' }", "tally 'x' on transition 'come', in `when`: ");
  refuses("x = { on = ['start', 'come'], value = 'waited' }", "tally 'x' on transition 'come': `waited` is about");
  refuses("x = { on = 'visit', for = 'i in u', value = 1 }", "the transition's index 'i' is not in the set 'u'");
  const std::string good = "x = { on = 'come', value = 'p' }", p = "parameters.p = 1\n";
  refuses(good, "tally 'x': the method ode", p + "run.method = 'ode'");
  refuses(good, "[splitting]", p + "splitting = { importance = 'Done', levels = [1], copies = 2 }");
  refuses(good, "[proposal]", p + "proposal.p = 2");
  refuses(good, "moves the tally 'x'", p + "run.score = ['p']");
}
