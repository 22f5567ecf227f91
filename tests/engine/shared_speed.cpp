// Laws with atoms under a speed that changes, whose clocks tie although only the first of them is queued.
#include "attribute_models.hpp"
#include "comparison.hpp"

using namespace model_runs;

TEST_CASE("jobs that share a processor leave at their exact times", "[shared speed]") {
  const std::string driver = any_driver();
  const Paths sized =
      run(jobs("go = { reaction = 'Q ->', delay = 'fixed(job.size)', speed = '1 / Q', " + note_job + " }",
               "initial = 4", "0.1 * (5 - id)"),
          driver);
  CHECK(sized.last("W")[0] == 4321);
  CHECK(sized.last("last_left")[0] == 1);
  const std::string equal =
      net("Q = 300", "go = { reaction = 'Q ->', delay = 'fixed(0.1)', speed = '1 / Q' }", "run.times = [29.999, 30]");
  CHECK(run(equal, driver).path("Q") == Values{300, 0});
}

TEST_CASE("every clock that runs out under a shared speed has its share of the tie", "[shared speed]") {
  const std::string driver = any_driver();
  const auto won = [&](const std::string& keys) {
    return run(net("Q = 3, Prize = 1, W = 0",
                   "go = { reaction = 'Q ->', delay = 'fixed(0.1)', speed = '1 / Q', do = ['W += Prize; Prize = 0'] }\n"
                   "rival = { reaction = 'Prize ->', at = 0.3, " +
                       keys + " }"),
               driver, {600})
        .last("W");
  };
  CHECK(has_mean(won("weight = 2"), 0.6));
  CHECK(won("priority = 1") == Values(600, 0));
  CHECK(won("priority = -1") == Values(600, 1));
  const std::string alone =
      jobs("go = { reaction = 'Q ->', delay = 'fixed(1)', speed = '1 / Q', do = ['W = job.id'] }", "initial = 5");
  CHECK(has_mean(run(alone, driver, {600}).last("W"), 3));
}

TEST_CASE("a speed of 0 holds back the rest of a tie", "[shared speed]") {
  const std::string toml = net("Q = 3, Up = 1",
                               "go = { reaction = 'Q ->', delay = 'fixed(1)', speed = 'Up', do = ['Up = 0'] }\n"
                               "mend = { at = [3, 4], do = ['Up = 1'] }");
  CHECK(run(toml, any_driver()).path("Q") == Values{3, 2, 2, 1, 0});
}

TEST_CASE("virtual time keeps the law of a path with atoms", "[shared speed]") {
  const std::string keys = GENERATE("reaction = 'Q -> N', delay = 'empirical([0, 0.1, 0.2, 0.5])', speed = '1 / Q'",
                                    "reaction = 'Q -> Q + N', delay = 'fixed(0.2)', speed = 'mod(N + M, 3)'",
                                    "reaction = 'Q -> N', delay = 'fixed(0.3)', speed = '1 + M', servers = 'M + 1'",
                                    "reaction = 'Q -> N', delay = 'empirical([1e-20, 2e-20, 0.5])', speed = 'Q'");
  ModelDescription model =
      described(net("Q = 4, N = 0, M = 0", "go = { " + keys + " }\n" +
                                               "come = { reaction = '-> 2 Q', at = 0.2, repeat = 0.4 }\n"
                                               "lose = { reaction = 'Q ->', delay = 'empirical([0.2, 0.6, 1])' }\n"
                                               "turn = { at = 0.1, repeat = 0.1, do = ['M = binomial(n=2, p=0.5)'] }"));
  const Paths with = run(model, "rssa", {1000, 1});
  model.shortcuts.switch_off(Shortcut::virtual_time);
  INFO(keys);
  CHECK(least_p_value(with, run(model, "rssa", {1000, 2})) > 1e-5);
}
