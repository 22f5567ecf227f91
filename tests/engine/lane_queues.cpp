// Queues of unknown length on the lanes, against the sparse driver.
#include <clockrace/systems/queues/tournament.hpp>

#include <cmath>
#include <map>
#include <random>

#include "catch.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

std::string station(const std::string& transitions, const std::string& keys = "") {
  return "parameters.total = 0\ntokens.job = { born = 't', size = 'empirical([0.2, 0.4, 0.6])' }\n"
         "run = { until = 12, every = 3, record = ['Q', 'Done', 'waits'] }\nobservables.waits = 'total'\n"
         "[places]\nQ = { initial = 3" +
         keys +
         " }\nBusy = { holds = 'job' }\nUp = 1\nDown = 0\nDone = 0\n"
         "[transitions]\ncome = { reaction = '-> Q', rate = 2 }\n"
         "fail = { reaction = 'Up -> Down', rate = 1 }\nmend = { reaction = 'Down -> Up', rate = 3 }\n" +
         transitions;
}

std::vector<std::string> stations() {
  const std::string serve = "serve = { reaction = 'Q -> Done', do = ['total += waited'], ";
  const std::string start = "start = { reaction = 'Q -> Busy', immediate = true, guard = 'Busy < 2 * Up'";
  const std::string finish =
      " }\nfinish = { reaction = 'Busy -> Done', delay = 'fixed(job.size)', do = ['total += t - job.born'] }\n";
  const std::string leave = "leave = { reaction = 'Q ->', delay = 'weibull(shape=2, scale=1)' }\n";
  std::vector<std::string> all{
      station(serve + "delay = 'lognormal(mean=0.4, sd=0.4)', speed = 'Up / Q' }"),
      station(serve +
              "delay = 'gamma(shape=2.5, scale=0.2)', servers = '2 * Up', speed = '1 + Q', memory = 'resume' }"),
      station(serve + "delay = 'fixed(0.5)', servers = 2 }\n" + leave),
      station(serve + "delay = 'fixed(1)' }\nlose = { reaction = 'Q ->', delay = 'empirical([1, 2])', weight = 2 }\n"
                      "balk = { reaction = 'Q ->', rate = 0.3 }"),
      station(start + finish + leave, ", holds = 'job', order = 'job.size'"),
      station(start + ", take = 'newest'" + finish, ", holds = 'job'"),
      station(start + ", take = 'random'" + finish, ", holds = 'job'")};
  for (const std::string memory : {"restart", "resume", "repeat"})
    all.push_back(station(serve + "delay = 'uniform(low=0.1, high=0.6)', servers = 1, guard = 'Up', memory = '" +
                          memory + "' }\n" + leave));
  return all;
}

}  // namespace

TEST_CASE("queues on lanes have the law of the sparse driver", "[queues]") {
  for (const std::string& toml : stations()) {
    INFO(toml);
    const Paths lanes = run(toml, "auto", {3000, 1});
    CHECK(lanes.on_lanes());
    CHECK(lanes.failures.empty());
    CHECK(least_p_value(lanes, run(toml, "rssa", {3000, 2})) > 1e-5);
  }
}

TEST_CASE("the path of a queue depends on neither its neighbours, its room nor its log", "[queues]") {
  for (const std::string& toml : stations()) {
    INFO(toml);
    const Paths together = run(toml, "auto", {150, 3, true});
    CHECK(same_paths(run(toml, "auto", {150, 3, true, 1, true}), together));
    CHECK(same_paths(run(toml, "auto", {150, 3, false, 7}), together));
  }
}

TEST_CASE("a queue on lanes grows, and reports a bad speed or duration", "[queues]") {
  const std::string flood = "places.Q = 0\nrun.until = 1\ntransitions.come = { reaction = '-> Q', rate = 2e4 }\n";
  const std::string serve = "transitions.serve = { reaction = 'Q ->', ";
  const Paths grown = run(flood + serve + "delay = 'fixed(0.001)', servers = 2 }", "auto", {30});
  CHECK(grown.on_lanes());
  CHECK(statistics::z_test(grown.last("Q"), 2e4 - 1998) > 1e-4);
  const Paths slowed = run(flood + serve + "delay = 'uniform(low=1, high=2)', speed = '9 - Q' }", "auto", {2});
  REQUIRE(slowed.failures.size() == 2);
  CHECK_THAT(slowed.failures[0].message, ContainsSubstring("speed"));
  const Paths negative = run("tokens.job.size = -1\nplaces.Q = { holds = 'job', initial = 1 }\nrun.until = 1\n" +
                             serve + "delay = 'fixed(job.size)' }");
  REQUIRE(negative.failures.size() == 1);
  CHECK_THAT(negative.failures[0].message, ContainsSubstring("serve"));
}

TEST_CASE("a queue's virtual time does not outlast its replicate", "[queues]") {
  const Paths paths = run(R"toml(
      parameters.mu = 1
      places = { Q = 2, Done = 0 }
      transitions.serve = { reaction = 'Q -> Done', delay = 'exponential(rate=mu)', speed = '1 / Q' }
      sweep.grid.mu = [0, 1]
      run = { times = [1], max_events = 9 })toml",
                          "auto", {500});
  CHECK(paths.on_lanes());
  const std::vector<double> done = paths.last("Done");
  CHECK(statistics::z_test(std::vector(done.begin() + 500, done.end()), 2 - 3 * std::exp(-1.0)) > 1e-4);
}

TEST_CASE("a queue on lanes ends as it does on the sparse driver", "[queues]") {
  const std::string come = "run.until = 5\ntransitions.come = { reaction = '-> Q', delay = 'fixed(0.3)'";
  const std::string serve = " }\ntransitions.serve = { reaction = 'Q ->', delay = ";
  const std::string jobs = "places.Q.holds = 'job'\ntokens.job.size = ";
  const std::string toml = GENERATE_COPY(
      "places.Q = 0\nrun.stop = 'Q >= 3'\n" + come + serve + "'uniform(low=8, high=9)', speed = '1 / (3 - Q)' }",
      "places.Q = 0\n" + come + serve + "'fixed(1)', servers = 'acos(Q - 2)' }",
      jobs + "'if(Q >= 3, -1, 10)'\nrun.stop = 'Q >= 3'\n" + come + serve + "'fixed(job.size)' }",
      jobs + "1\n" + come + serve + "'fixed(0.1)', do = ['job.size = sqrt(2 - t)'] }",
      jobs + "'sqrt(2 - t)'\n" + come + ", do = ['job.size = 1']" + serve + "'fixed(job.size)' }",
      jobs + "'uniform(low=t, high=2)'\n" + come + serve + "'fixed(job.size)' }");
  INFO(toml);
  const Paths lanes = run(toml), sparse = run(toml, "rssa");
  CHECK(lanes.status == sparse.status);
  CHECK(lanes.status[0] != Status::reached_until);
  if (!sparse.failures.empty()) CHECK(lanes.failures.at(0).message == sparse.failures[0].message);
}

TEST_CASE("clocks race fairly under a huge speed that follows the marking", "[queues]") {
  const std::string law = "delay = 'weibull(shape=2, scale=1)', speed = '1e18 / Q' }\n";
  const Paths paths =
      run("places = { Q = 0, A = 0 }\nrun.times = [10]\n[transitions]\n"
          "come = { reaction = '-> Q', rate = 1 }\n"
          "a = { reaction = 'Q -> A', " +
              law + "b = { reaction = 'Q ->', " + law,
          "auto", {500});
  CHECK(statistics::z_test(paths.last("A"), 5) > 1e-4);
}

TEST_CASE("a tournament gives the least key, and of equals that of the lowest rank", "[queues]") {
  std::mt19937 dice(1);
  Tournament tournament;
  std::map<std::uint32_t, std::pair<double, std::uint32_t>> present;
  for (std::uint32_t size = 2, rank = 0; size <= 64; size *= 2) {
    tournament.grow(size);
    for (int step = 0; step < 200; ++step) {
      const std::uint32_t index = dice() % size, gone = dice() % size;
      tournament.erase(gone);
      present.erase(gone);
      present[index] = {static_cast<double>(dice() % 9) - 4, ++rank};
      tournament.set(index, present[index].first, rank);
      std::vector<std::pair<double, std::uint32_t>> sorted{{HUGE_VAL, 0}};
      for (const auto& entry : present) sorted.push_back(entry.second);
      std::ranges::sort(sorted);
      REQUIRE(present.at(tournament.first()) == sorted[0]);
      REQUIRE(tournament.least() == sorted[0].first);
      REQUIRE(tournament.second_least() == sorted[1].first);
    }
  }
}
