// Models with attributes that are refused, or whose replicates fail.
#include "attribute_models.hpp"

using namespace model_runs;

namespace {

// With three jobs in Q, of the sizes 1, 2 and 3.
std::string with_go(const std::string& keys) { return jobs("go = { " + keys + " }", "initial = 3"); }

void check_net_refused(const std::string& toml, const std::string& cause) {
  INFO(toml);
  CHECK_THROWS_WITH(compiled(described(toml)), ContainsSubstring(cause));
}

std::string failure_of(const std::string& toml) {
  const Paths paths = run(toml);
  return paths.failures.empty() ? "" : paths.failures[0].message;
}

}  // namespace

TEST_CASE("a transition is refused if it is unclear about its tokens", "[attributes]") {
  const std::pair<std::string, std::string> cases[]{
      {"reaction = 'Q ->', rate = 'job.sise'", "has no attribute 'sise'"},
      {"reaction = 'Q ->', rate = 'jab.size'", "unknown kind or input 'jab'"},
      {"reaction = 'Up ->', rate = 'job.size'", "would come from nowhere"},
      {"reaction = 'Up ->', rate = 'Up.size'", "have no attributes"},
      {"reaction = 'Q -> R', rate = 'R.size'", "'R' is not an input"},
      {"reaction = '-> Q', rate = 'job.size'", "only `do` can read it"},
      {"reaction = '2 Q ->', rate = 'job.size'", "needs several tokens of Q"},
      {"reaction = 'Q + R ->', rate = 'job.size'", "write Q.size or R.size"},
      {"reaction = 'Q -> Q + R', rate = 1, do = ['W = job.size']", "write Q.size or new.size"},
      {"reaction = 'Q -> R', rate = 1, do = ['new.size = 1']", "it makes none"},
      {"reaction = '-> 2 R', rate = 1, do = ['new.size = 1']", "makes several tokens"},
      {"reaction = 'Q + R -> S', rate = 1", "unclear which goes on"},
      {"reaction = 'Q ->', rate = 1, do = ['R += 1']", "while the firing moves another"},
      {"reaction = 'Q ->', rate = 1, do = ['job.id = 1']", "keeps its `id`"},
      {"reaction = 'Q ->', rate = 1, do = [\"job.class = 'mid'\"]", "no set has the label 'mid'"},
      {"reaction = 'Q + R ->', rate = 'Q.size + R.size'", "a factor for each token"},
      {"reaction = 'Q + R ->', rate = 1, guard = 'Q.size < R.size'", "join conditions on one token each"},
      {"reaction = 'Q ->', rate = 'job.size', take = 'oldest'", "it has no `take`"},
      {"reaction = 'Q ->', hazard = 'job.size'", "write a `rate`"},
      {"reaction = 'Q ->', rate = 1, guard = 'waited > 1'", "known only in a transition's `rate`"},
      {"reaction = 'Q + R ->', rate = 'waited'", "name it, as in waited(Queue)"},
      {"reaction = 'Q + R ->', per = 'Q', delay = 'fixed(R.size)'", "only its own token"},
      {"reaction = 'Q + R ->', per = 'Q', delay = 'fixed(1)', match = 'id'", "a delay cannot match"},
      {"reaction = 'Q + Up ->', rate = 1, match = 'id'", "it needs two inputs"},
      {"reaction = 'Q + R ->', rate = 'R.size', match = 'id'", "only the first input's"},
      {"reaction = 'Q ->', servers = 1, delay = 'map(D0=[[-job.size]], D1=[[job.size]])'", "cannot differ by token"}};
  for (const auto& [keys, cause] : cases) {
    check_net_refused(with_go(keys), "transition 'go'");
    check_net_refused(with_go(keys), cause);
  }
}

TEST_CASE("kinds, and the places that hold them, are checked", "[attributes]") {
  const auto model = [](const std::string& tables, const std::string& place = "holds = 'job'") {
    return net("Q = { " + place + " }", "in = { reaction = '-> Q', rate = 1 }", tables + "\nrun.until = 1");
  };
  const std::string kind = "tokens.job.size = 1\n";
  check_net_refused(model(kind, "holds = 'jab'"), "unknown kind 'jab'");
  check_net_refused(model(kind, "order = '1'"), "give the place `holds`");
  check_net_refused(model(kind, "holds = 'job', order = 'R.size'"), "write job.size");
  check_net_refused(model("tokens.job.id = 1"), "has an `id` already");
  check_net_refused(model("tokens.job.t = 1"), "reserved");
  check_net_refused(model(kind + "tokens.new.size = 1"), "reserved");
  check_net_refused(model(kind + "tokens.Q.size = 1"), "also that of a place");
  check_net_refused(model("tokens.job = { a = 'b', b = 'a' }"), "itself");
  check_net_refused(model("tokens.job = { a = 'b', b = 1 }\nparameters.b = 1"), "both an attribute and a name");
  check_net_refused(model(kind + "observables.x = 'job.size'"), "is about a single token");
  check_net_refused(model(kind + "run.method = 'tau'"), "does not follow single tokens");
  check_net_refused(model("tokens.job.size = 'k'\nparameters.k = 1\nrun.score = ['k']"), "be biased");
  check_net_refused(model("tokens.job.size = \"'x'\"\nsets = { a = ['x', 'y'], b = ['y', 'x'] }"),
                    "is in both the sets");
}

TEST_CASE("a replicate fails on a token's bad value", "[attributes]") {
  CHECK_THAT(failure_of(with_go("reaction = 'Q ->', rate = '2 - job.size'")), ContainsSubstring("for every token"));
  CHECK_THAT(failure_of(with_go("reaction = 'Q -> R', rate = 1, do = ['job.size = sqrt(-t)']")),
             ContainsSubstring("job.size would not be a number"));
  CHECK_THAT(failure_of(jobs("go = { rate = 1 }", "initial = 3, order = 'sqrt(2 - job.size)'")),
             ContainsSubstring("the `order` of 'Q'"));
  CHECK_THAT(failure_of(jobs("go = { rate = 1 }", "initial = 3", "exponential(mean=2 - id)")),
             ContainsSubstring("in making a job"));
}

TEST_CASE("a subscript outside its set fails the replicate, unless nothing depends on it", "[attributes]") {
  const std::string cause = "the subscript 3, which is outside the set 'classes'";
  for (const std::string keys :
       {"rate = 'mean[job.size]'", "rate = 1, guard = 'mean[job.size] > 1'",
        "immediate = true, guard = 'job.size > 1 and mean[job.size] < 1'", "delay = 'fixed(mean[job.size])'",
        "delay = 'fixed(1)', guard = 'mean[job.size] > 1'", "delay = 'fixed(1)', speed = 'mean[job.size] > 1'",
        "delay = 'fixed(2)', age = 'mean[job.size] > 1'", "immediate = true, do = ['W += mean[job.size] > 1']",
        "immediate = true, do = ['k = if(mean[job.size], 1, 2)']",
        "immediate = true, do = ['W = poisson(mean=mean[job.size] > 1)']"})
    CHECK_THAT(failure_of(with_go("reaction = 'Q ->', " + keys)),
               ContainsSubstring(cause) && ContainsSubstring("'go'"));
  CHECK_THAT(failure_of(jobs("go = { rate = 1 }", "initial = 3, order = 'mean[job.size] > 1'")),
             ContainsSubstring(cause));
  CHECK_THAT(failure_of(jobs("go = { rate = 1 }", "initial = 3", "mean[id] > 1")), ContainsSubstring(cause));
  for (const std::string keys :
       {"rate = 'if(job.size < 3, mean[job.size], 1)'", "rate = 'mean[job.size]', guard = 'job.size < 3'",
        "rate = 1, guard = 'mean[job.size] > 1 and job.size < 3'",
        "delay = 'fixed(mean[job.size])', guard = 'job.size < 3'",
        "immediate = true, do = ['W += job.size > 2 or mean[job.size] > 1']",
        "immediate = true, do = ['W = if(job.size < 3, poisson(mean=mean[job.size]), 0)']"})
    CHECK(failure_of(with_go("reaction = 'Q ->', " + keys)).empty());
}
