// Tokens, clocks and their ties.
#include "examples.hpp"

using namespace model_runs;

TEST_CASE("`take` picks the token, and `waited` is its time in the place") {
  const std::string driver = any_driver();
  const auto waits = [&](const std::string& take) {
    return run(net("Q = 0, W = 0",
                   "come = { reaction = '-> Q', at = [0.1, 1.1, 2.1] }\n"
                   "go = { reaction = 'Q ->', at = 3.1, do = ['W = waited'], take = '" +
                       take + "' }"),
               driver, {600})
        .last("W");
  };
  CHECK(waits("oldest") == Values(600, 3));
  CHECK(waits("newest") == Values(600, 1));
  Values counts(4);
  for (const double wait : waits("random")) ++counts.at(static_cast<std::size_t>(wait));
  CHECK(statistics::chi_square(counts, {0, 1, 1, 1}) > 1e-4);
}

TEST_CASE("each memory treats a suspended clock in its own way") {
  const std::string driver = any_driver();
  // The clock is suspended from 1 to 2. `keys` may change its law or speed at 1.5.
  const auto done_at = [&](const std::string& keys) {
    return run(net("Job = 1, Up = 1",
                   "down = { reaction = 'Up ->', at = 1 }\nup = { reaction = '-> Up', at = 2 }\n"
                   "turn = { at = 1.5, do = ['k = 2'] }\nwork = { reaction = 'Job ->', guard = 'Up', " +
                       keys + " }",
                   "parameters = { k = 1 }\nrun = { until = 20, stop = 'Job == 0' }"),
               driver)
        .end_time[0];
  };
  CHECK(done_at("delay = 'fixed(3)'") == 5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume'") == 4);
  CHECK(done_at("delay = 'fixed(3)', memory = 'repeat'") == 5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'continue'") == 3);
  CHECK(done_at("delay = 'fixed(1.2)', memory = 'continue'") == 2);
  CHECK(done_at("delay = 'fixed(3 * k)'") == 8);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'resume'") == 7);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'repeat'") == 8);
  CHECK(done_at("delay = 'fixed(3 * k)', memory = 'continue'") == 6);
  CHECK(done_at("delay = 'fixed(1.5 / k^2)', memory = 'resume'") == 2);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume', speed = 'k'") == 3);
  CHECK(done_at("delay = 'fixed(3)', memory = 'repeat', speed = 'k'") == 3.5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'resume', age = 0.5") == 3.5);
  CHECK(done_at("delay = 'fixed(3)', memory = 'continue', age = 0.5") == 2.5);
  CHECK(done_at("delay = 'fixed(3)', age = -0.5") == 5);
}

TEST_CASE("ties go by priority, and then by weight") {
  const std::string driver = any_driver();
  for (const std::string timing : {"immediate = true", "at = 1", "delay = 'fixed(1)'"}) {
    const Paths paths = run(net("A = 1, W = 0", fmt::format(R"(
        a = {{ reaction = "A ->", {0}, weight = 100, priority = -1 }}
        z = {{ reaction = "A ->", {0}, priority = -1 }}
        b = {{ reaction = "A -> W", {0} }}
        c = {{ reaction = "A -> 2 W", {0}, weight = "3 * A" }}
        d = {{ reaction = "A -> 3 W", {0}, weight = 0 }})",
                                                            timing)),
                            driver, {1000});
    Values counts(4);
    for (const double winner : paths.last("W")) ++counts.at(static_cast<std::size_t>(winner));
    INFO(timing << " under " << driver);
    CHECK(statistics::chi_square(counts, {0, 1, 3, 0}) > 1e-4);
  }
}

TEST_CASE("the log numbers tokens in order of arrival") {
  const std::string driver = any_driver();
  // Token 1 is taken as the newest and token 0 as the oldest, so the two that finish are 2 and 3.
  const Paths paths = run(net("Q = 2, Late = 1, Early = 1, Go = 0", R"toml(
      a = { reaction = "Q + Late ->", immediate = true, take = "newest" }
      b = { reaction = "-> 2 Q + Go", at = 0.5 }
      c = { reaction = "Q + Early + Go ->", immediate = true }
      d = { reaction = "Q ->", delay = "uniform(low=1, high=1.1)", servers = 1 })toml"),
                          driver, {.log = true});
  CHECK(paths.on_lanes() == (driver == "auto"));
  CHECK(paths.logs[0].transition == std::vector<std::uint32_t>{0, 1, 2, 3, 3});
  CHECK(paths.logs[0].token == std::vector<std::int64_t>{1, -1, 0, 2, 3});
}

TEST_CASE("a token that stays and has outlived its law fires again only if the law grows") {
  const std::string driver = any_driver();
  const auto firings = [&](const std::string& keys) {
    return run(net("I = 1, N = 0, S = 0",
                   "grow = { reaction = '-> S', at = [1.5, 2.5] }\n"
                   "shed = { reaction = 'I -> I + N', memory = 'continue', " +
                       keys + " }"),
               driver)
        .path("N");
  };
  CHECK(firings("delay = 'fixed(1)', hazard_ratio = '1 + S'") == Values{0, 1, 1, 1, 1});
  CHECK(firings("delay = 'fixed(1 + S / 10)'") == Values{0, 1, 1, 1, 1});
  CHECK(firings("delay = 'fixed(if(S < 2, 1, 4))'") == Values{0, 1, 1, 1, 2});
  CHECK(firings("delay = 'fixed(1)', hazard_ratio = 'S'") == Values{0, 0, 0, 0, 0});
}

TEST_CASE("`waited` is 0 in an instance that takes no token") {
  const Paths paths = run(net("X = { for = 'i in s', initial = 1 }, W = 0", R"(
      move = { for = "j in s", reaction = "X[1] -> X[j]", at = "j", do = ["W += waited"] })",
                              "sets = { s = '1..2' }\nrun = { until = 2, every = 1 }"));
  CHECK(paths.path("W") == Values{0, 0, 2});
}

TEST_CASE("a clock that has survived an atom does not meet it again in the same instant") {
  const std::string driver = any_driver();
  // Of six tokens that arrive together, each leaves at the first atom with the probability 1/2.
  for (const std::string first : {"0", "0.1", "0.7"}) {
    const Paths paths = run(net("Seed = 1, A = 0, Early = 0",
                                fmt::format(R"toml(
        come = {{ reaction = "Seed -> 6 A", rate = 3 }}
        go = {{ reaction = "A ->", delay = "empirical([{}, 2])", do = ["Early += waited < 1"] }})toml",
                                            first),
                                "run = { until = 20, every = 20 }"),
                            driver, {1000});
    INFO(first << " under " << driver);
    CHECK(has_mean(paths.last("Early"), 3));
  }
}

TEST_CASE("sums of fixed delays tie even if they start from a random time") {
  const std::string driver = any_driver();
  for (const int priority : {1, -1}) {
    const Paths paths = run(net("Seed = 1, A = 0, B = 0, Timer = 0, Late = 0",
                                fmt::format(R"toml(
        start = {{ reaction = "Seed -> A + Timer", rate = 1 }}
        first = {{ reaction = "A -> B", delay = "fixed(0.1)" }}
        second = {{ reaction = "B + Timer ->", per = "B", delay = "fixed(0.2)", priority = {} }}
        give_up = {{ reaction = "Timer -> Late", delay = "fixed(0.3)" }})toml",
                                            priority),
                                "run = { until = 50, every = 50 }"),
                            driver, {300});
    CHECK(statistics::mean(paths.last("Late")) == (priority > 0 ? 0 : 1));
  }
}

TEST_CASE("an arrival process keeps its phase across suspensions, and `mark` says which arrival it was") {
  // The phases alternate, and each has its own mark.
  const Paths paths = run(net("Odd = 0, Even = 0, Up = 1, Down = 0", R"toml(
      fail = { reaction = "Up -> Down", rate = 2 }
      mend = { reaction = "Down -> Up", rate = 2 }
      come = { delay = "map(D0=[[-4, 0], [0, -9]], D1=[[0, 4], [0, 0]], D2=[[0, 0], [9, 0]], alpha=[1, 0])", guard = "Up", do = ["Odd += mark == 1", "Even += mark == 2"] })toml",
                              "observables.lead = 'Odd - Even'\nrun = { until = 20, every = 1 }"),
                          any_driver(), {20});
  const Values& lead = paths.paths[paths.variable("lead")];
  CHECK(*std::min_element(lead.begin(), lead.end()) == 0);
  CHECK(*std::max_element(lead.begin(), lead.end()) == 1);
  CHECK(statistics::mean(paths.last("Even")) > 20);
}

TEST_CASE("a fixed delay ends at its decimal, however often it is redrawn or carried") {
  const Paths paths = run(net("A = 1, B = 1, N = 0", R"toml(
      noise = { reaction = "-> N", rate = 500 }
      a = { reaction = "A ->", delay = "fixed(0.7)" }
      b = { reaction = "B ->", delay = "fixed(0.7)", hazard_ratio = "1 + N" })toml",
                              "run = { until = 1, stop = 'A + B == 0' }"),
                          any_driver(), {20});
  CHECK(paths.end_time == Values(20, 0.7));
}

TEST_CASE("a token that stays fires once at an atom, even in a tie that rounding has brought forward") {
  const Paths paths = run(net("Seed = 1, A = 0, I = 0, N = 0", R"toml(
      start = { reaction = "Seed -> A + I", rate = 1 }
      tick = { reaction = "A -> A", delay = "fixed(0.1)" }
      shed = { reaction = "I -> I + N", delay = "fixed(4)", memory = "continue" })toml",
                              "run = { until = 20, every = 20, max_events = 300 }"),
                          any_driver(), {100});
  CHECK(paths.last("N") == Values(100, 1));
}
