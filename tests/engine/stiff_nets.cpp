// The implicit steps of `ode`.
#include "catch.hpp"
#include "model_runs.hpp"

#include <cmath>

using namespace model_runs;

TEST_CASE("stiff nets are solved, small and large", "[approximate]") {
  // Robertson's reactions.
  const Paths robertson = run(R"toml([places]
A = 1
B = 0
C = 0
[transitions]
a = { reaction = "A -> B", rate = 0.04 }
b = { reaction = "2 B -> B + C", rate = 6e7 }
c = { reaction = "B + C -> A + C", rate = 1e4 }
[run]
times = [40, 1e11])toml",
                              "ode");
  CHECK(std::abs(robertson.at("A", 0)[0] - 0.7158271) < 1e-6);
  CHECK(std::abs(robertson.last("A")[0] / 2.08334e-8 - 1) < 1e-3);
  const Paths ring = run(R"toml([sets]
site = "0..299"
[places]
X = { for = "i in site", initial = "3000 * (i == 0)" }
[transitions]
hop = { for = "i in site", reaction = "X[i] -> X[mod(i + 1, 300)]", rate = 1e9 }
die = { for = "i in site", reaction = "X[i] ->", rate = 1 }
[run]
times = [2])toml",
                         "ode");
  CHECK(std::abs(ring.last("X", 123)[0] * std::exp(2) - 10) < 1e-4);
}

// Each site hops to three others far round a ring, so the Jacobian is sparse but its factors are not.
TEST_CASE("so is a stiff net that is too tangled to factor, across a release and a change of rate", "[approximate]") {
  const Paths paths = run(R"toml([sets]
site = "0..1008"
way = "1..3"
[parameters]
death = 1
[places]
X = { for = "i in site", initial = "10090 * (i == 0)" }
[transitions]
hop = { for = "i in site, k in way", reaction = "X[i] -> X[mod((5 + 6 * k) * i + k, 1009)]", rate = 1e6 }
die = { for = "i in site", reaction = "X[i] ->", rate = "death" }
release = { at = 1, reaction = "-> 1009 X[7]" }
cull = { at = 2, do = ["death = 3"] }
[run]
times = [2, 3])toml",
                          "ode", {2});
  const double before = 10 * std::exp(-2) + std::exp(-1);
  CHECK(paths.at("X", 0, 123)[0] == Approx(before).epsilon(1e-6));
  CHECK(paths.last("X", 456)[0] == Approx(before * std::exp(-3)).epsilon(1e-6));
  CHECK(paths.path("X", 0) == paths.path("X", 1));
}
