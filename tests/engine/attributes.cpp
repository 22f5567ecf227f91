// Tokens with attributes: where they go, who is chosen, and their clocks.
#include "attribute_models.hpp"
#include "comparison.hpp"

using namespace model_runs;

namespace {

double digits(const std::string& toml, const std::string& driver) { return run(toml, driver).last("W")[0]; }

// The ids in the order in which they were noted, and the time of the last.
Values departures(const std::string& toml, const std::string& driver) {
  const Paths paths = run(toml, driver);
  return {paths.last("W")[0], paths.last("last_left")[0]};
}

Values is_equal(Values values, double wanted) {
  for (double& value : values) value = value == wanted;
  return values;
}

}  // namespace

TEST_CASE("tokens go on, are copied and are made as the reaction says", "[attributes]") {
  const std::string driver = any_driver();
  const auto reaching_r = [&](const std::string& go) {
    return digits(jobs("go = { at = 1, " + go + " }\nout = { reaction = 'R ->', immediate = true, " + note_job + " }",
                       "initial = 3"),
                  driver);
  };
  CHECK(reaching_r("reaction = '-> 2 R'") == 45);
  CHECK(reaching_r("reaction = 'Q -> R', take = 'newest'") == 3);
  CHECK(reaching_r("reaction = 'Q -> S + 2 R', take = 'oldest'") == 11);
  CHECK(reaching_r("reaction = '2 Q -> 2 R', take = 'newest'") == 32);
  CHECK(reaching_r("reaction = 'Q -> Q + R'") == 4);
  CHECK(reaching_r("do = ['R += 2']") == 45);
  CHECK(digits(jobs("go = { reaction = 'Q -> Q + R', at = 1, take = 'newest', do = ['new.size = 7 * Q.size'] }\n"
                    "out = { reaction = 'R ->', immediate = true, do = ['W = job.size'] }",
                    "initial = 3"),
               driver) == 21);
}

TEST_CASE("`order` and guards decide who is taken", "[attributes]") {
  const std::string driver = any_driver();
  const auto taken = [&](const std::string& keys, const std::string& order, const std::string& more = "") {
    return digits(jobs("go = { reaction = 'Q ->', " + keys + ", " + note_job + " }\n" + more, "initial = 5" + order),
                  driver);
  };
  const std::string by_class = ", order = 'job.class'", later = "set = { at = 2, do = ['k = 4'] }";
  CHECK(taken("immediate = true", by_class) == 24135);
  CHECK(taken("immediate = true, take = 'newest'", by_class) == 53142);
  CHECK(taken("delay = 'fixed(1)', servers = 1", ", order = '-mean[job.class]'") == 13524);
  CHECK(taken("immediate = true, guard = \"job.class == 'high'\"", "") == 135);
  CHECK(taken("at = [1, 2], take = 'newest', guard = 'job.size < 5 and Up'", by_class) == 31);
  CHECK(taken("immediate = true, guard = 'job.size <= k'", by_class, later) == 1243);
  CHECK(taken("delay = 'fixed(1)', servers = 1, guard = 'job.size <= k'", by_class, later) == 1243);
  CHECK(taken("delay = 'fixed(6 - job.size)', guard = 'job.size != 3'", "") == 5421);
  // The order sees what `do` has assigned on the way in.
  CHECK(digits(jobs("in = { reaction = '-> Q', at = [1, 2, 3], do = ['job.size = mod(t, 3)'] }\n"
                    "go = { reaction = 'Q ->', at = [4, 5, 6], take = 'oldest', " +
                        note_job + " }",
                    "order = 'job.size'"),
               driver) == 312);
}

// The first job needs 4 from time 0. The second, which needs 2, comes at time 1 and goes ahead of it.
TEST_CASE("a token that goes ahead pre-empts, under each memory", "[attributes]") {
  const std::string driver = any_driver();
  const auto served = [&](const std::string& memory, const std::string& more = "") {
    return departures(jobs("in = { reaction = '-> Q', at = 1 }\n"
                           "go = { reaction = 'Q ->', delay = 'fixed(job.size)', servers = 1, memory = '" +
                               memory + "', " + note_job + " }\n" + more,
                           "initial = 1, order = 'job.size'", "4 / id"),
                      driver);
  };
  CHECK(served("restart") == Values{21, 7});
  CHECK(served("resume") == Values{21, 6});
  CHECK(served("repeat") == Values{21, 7});
  CHECK(served("continue") == Values{21, 4});
  const std::string grow = "grow = { reaction = 'Q -> Q', at = 2, guard = 'job.id == 1', do = ['job.size = 9'] }";
  CHECK(served("resume", grow) == Values{21, 11});
  CHECK(served("repeat", grow) == Values{21, 12});
}

TEST_CASE("a clock follows its token's attributes, and keeps its age", "[attributes]") {
  const std::string driver = any_driver();
  const auto end = [&](const std::string& keys, const std::string& change) {
    return departures(jobs("go = { reaction = 'Q ->', " + keys + ", " + note_job + " }\n" +
                               "set = { reaction = 'Q -> Q', at = 1, guard = 'job.id == 1', do = ['" + change + "'] }",
                           "initial = 2", "2 * id"),
                      driver);
  };
  CHECK(end("delay = 'fixed(job.size)'", "job.size = 7") == Values{21, 7});
  CHECK(end("delay = 'fixed(job.size)'", "job.size = 0.5") == Values{12, 4});
  CHECK(end("delay = 'fixed(k * job.size)'", "k = 3") == Values{12, 12});
  CHECK(end("delay = 'fixed(8)', speed = 'job.size'", "job.size = 0.5") == Values{21, 13});
  CHECK(end("delay = 'fixed(8)', speed = 'job.size / Q'", "k = 2") == Values{21, 6});
  CHECK(end("delay = 'fixed(8)', age = 'job.size'", "job.size = 0") == Values{21, 6});
  CHECK(end("delay = 'fixed(3)', guard = 'job.size > 1'", "job.size = 0") == Values{2, 3});
}

TEST_CASE("the keys of a delay that is not enabled are not evaluated for its tokens", "[attributes]") {
  const std::string toml =
      jobs("go = { reaction = 'Q ->', delay = 'fixed(job.size / Up)', guard = 'Up', memory = 'resume', " + note_job +
               " }\n" +
               "turn = { at = [0.5, 2], do = ['Up = 1 - Up'] }\n"
               "set = { reaction = 'Q -> Q', at = 1, do = ['job.size = 3'] }",
           "initial = 1");
  CHECK(departures(toml, any_driver()) == Values{1, 4.5});
}

TEST_CASE("`match` joins tokens that agree, and the first goes on", "[attributes]") {
  const std::string driver = any_driver();
  const std::string out = "out = { reaction = 'S ->', immediate = true, " + note_job + " }\n";
  const auto joined = [&](const std::string& reaction) {
    return digits(jobs(out + "in = { reaction = '-> R', at = [1, 2, 3] }\n" +
                           "join = { immediate = true, match = 'class', reaction = '" + reaction + "' }",
                       "initial = 3"),
                  driver);
  };
  CHECK(joined("Q + R -> S") == 21);
  CHECK(joined("R + Q -> S") == 45);
  // Three partners wait for each class, and the guard or an assignment changes who heads it.
  const auto later = [&](const std::string& keys, const std::string& action = "") {
    return digits(
        jobs(out + "in = { reaction = '-> 6 R', at = 1 }\n" +
                 "set = { reaction = 'Q -> Q', at = 2, take = 'oldest', do = ['k = 4 * job.id" + action + "'] }\n" +
                 "join = { reaction = 'Q + R -> S', at = [3, 4, 5, 6, 7], match = 'class', " + keys + " }",
             "initial = 8"),
        driver);
  };
  CHECK(later("take = 'newest'") == 87654);
  CHECK(later("take = 'newest', guard = 'Q.size <= k'") == 4321);
  CHECK(later("take = 'oldest', guard = 'Q.size > k'") == 5678);
  CHECK(later("take = 'oldest'", "; job.class = 1") == 12345);
  CHECK(later("take = 'oldest'", "; job.class = 3") == 23456);
  // Of the 3 x 5 pairs, 2 x 2 + 1 x 3 agree, whichever of them is taken.
  for (const std::string take : {"random", "oldest"}) {
    const std::string toml = jobs(
        "in = { reaction = '-> 5 R', at = 0 }\n"
        "meet = { reaction = 'Q + R -> Q + R + W', rate = 0.02, match = 'class', take = '" +
            take + "', do = ['left += Q.id'] }",
        "initial = 3");
    CHECK(has_mean(run(toml, driver, {300}).last("W"), 30 * 0.02 * 7));
  }
}

TEST_CASE("a rate's factors choose tokens in proportion", "[attributes]") {
  const std::string driver = any_driver();
  const std::string toml = jobs(
      "in = { reaction = '-> 2 R', at = 0 }\n"
      "go = { reaction = 'Q + R + Up ->', rate = 'Q.size / R.size', guard = 'Q.size != 2', "
      "do = ['W = 10 * Q.id + R.id', 'left = t'] }",
      "initial = 3");
  const Paths paths = run(toml, driver, {1500});
  CHECK(has_mean(paths.last("last_left"), 1 / (4 * 0.45)));
  CHECK(has_mean(is_equal(paths.last("W"), 34), 0.75 * 0.25 / 0.45));
  CHECK(has_mean(is_equal(paths.last("W"), 15), 0.25 * 0.2 / 0.45));
}

TEST_CASE("a rate by `waited` is a delay with that hazard", "[attributes]") {
  const auto model = [](const std::string& keys) {
    return net("Q = 3, N = 0", "in = { reaction = '-> Q', rate = 2 }\ngo = { reaction = 'Q -> N', " + keys + " }");
  };
  static const Paths clocks = run(model("delay = 'weibull(shape=3, scale=1)'"), "auto", {1000, 2});
  CHECK(least_p_value(clocks, run(model("rate = '3 * waited(Q)^2'"), any_driver(), {1000})) > 1e-5);
}

TEST_CASE("a rejected firing leaves no choice behind", "[attributes]") {
  const std::string toml = net("A = 1, B = 1, N = 0, W = 0",
                               "in = { reaction = '-> A', at = 1 }\n"
                               "meet = { reaction = 'A + B -> A + B + N', rate = '(1 + waited(A)) * waited(B)^8' }\n"
                               "go = { reaction = 'A ->', at = 1.2, take = 'newest', do = ['W = waited == 0.2'] }",
                               "run.times = [1.2]");
  CHECK(run(toml, any_driver(), {300}).last("W") == Values(300, 1));
}

TEST_CASE("a class as an attribute gives the law of a place for each class", "[attributes]") {
  const std::string shared = R"toml(sets.classes = ['urgent', 'routine']
      parameters.mean = { for = 'c in classes', value = [0.3, 0.8] }
      run = { until = 3, every = 1, record = ['Done', 'Lost'] }
      transitions.come = { for = 'c in classes', rate = 1.5, )toml";
  const std::string places = "places = { Done = { for = 'c in classes' }, Lost = 0, Q = ";
  static const Paths indexed =
      run(shared + "reaction = '-> Q[c]' }\n" + places + "{ for = 'c in classes' } }\n" +
              "transitions.lose = { for = 'c in classes', reaction = 'Q[c] -> Lost', rate = 'mean[c]' }\n"
              "transitions.serve = { for = 'c in classes', reaction = 'Q[c] -> Done[c]', memory = 'resume', "
              "delay = 'gamma(shape=2, mean=mean[c])', servers = \"c == 'urgent' or Q['urgent'] == 0\" }",
          "auto", {1000, 2});
  const std::string toml =
      shared + "reaction = '-> Q', do = ['job.class = c'] }\n" + places + "{ holds = 'job', order = 'job.class' } }\n" +
      "tokens.job.class = 0\n"
      "transitions.lose = { reaction = 'Q -> Lost', rate = 'mean[job.class]' }\n"
      "transitions.serve = { reaction = 'Q ->', memory = 'resume', delay = 'gamma(shape=2, mean=mean[job.class])', "
      "servers = 1, do = ['for c in classes: Done[c] += job.class == c'] }";
  const Paths paths = run(toml, any_driver(), {1000});
  CHECK(least_p_value(indexed, paths) > 1e-5);
  CHECK(same_mean(indexed.last("Done", 1), paths.last("Done", 1)) > 1e-5);
}

TEST_CASE("an attribute as a hazard ratio or a speed is a factor on the rate", "[attributes]") {
  const auto model = [](const std::string& keys) {
    return jobs("go = { reaction = 'Q -> R', " + keys + " }\n" +
                    "set = { reaction = 'Q -> Q', rate = 0.1, do = ['job.size = 3 * bernoulli(p=0.5)'] }\n"
                    "turn = { rate = 0.2, do = ['k = 3 - k'] }",
                "initial = 4");
  };
  static const Paths rates = run(model("rate = '0.03 * k * job.size'"), "auto", {800, 2});
  const std::string driver = any_driver();
  for (const std::string keys : {"hazard_ratio = 'k * job.size'", "speed = 'job.size', hazard_ratio = 'k'"})
    CHECK(least_p_value(rates, run(model("delay = 'exponential(rate=0.03)', " + keys), driver, {800})) > 1e-5);
}
