// Draws of counts in `do` and at the start, and the conditions of loops.
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/binomial.hpp>

#include "examples.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

constexpr double least_p = 1e-4;

std::string acting(const std::string& statements, const std::string& timing = "at = 1") {
  return net("A = 0, B = 0, C = 0, X = { for = 'i in s', initial = [6, 0, 14] }",
             "go = { " + timing + ", do = [\"" + statements + "\"] }", "sets.s = '1..3'\nrun.times = [2]");
}

// The last cell takes the tail.
template <class Mass>
double fit(const std::vector<double>& sample, std::size_t cells, Mass mass) {
  std::vector<double> counts(cells + 1), weights;
  for (const double x : sample) ++counts[std::min(cells, static_cast<std::size_t>(x))];
  for (unsigned k = 0; k < cells; ++k) weights.push_back(mass(k));
  weights.push_back(std::max(0.0, 1 - std::accumulate(weights.begin(), weights.end(), 0.0)));
  return statistics::chi_square(counts, weights);
}

double choose(unsigned n, unsigned k) { return boost::math::binomial_coefficient<double>(n, k); }

}  // namespace

TEST_CASE("single draws have their laws", "[draws]") {
  const std::string driver = GENERATE("auto", "rssa", "tau");
  const auto drawn = [&](const std::string& draw) { return run(acting("A = " + draw), driver, {4000}).last("A"); };
  CHECK(fit(drawn("bernoulli(0.3)"), 1, [](unsigned) { return 0.7; }) > least_p);
  CHECK(fit(drawn("categorical(weights=X)"), 3, [](unsigned k) { return k == 1 ? 0.3 : 0; }) > least_p);
  const auto beta_binomial = [](unsigned k) {
    return choose(8, k) * boost::math::beta(k + 0.5, 10.0 - k) / boost::math::beta(0.5, 2.0);
  };
  CHECK(fit(drawn("beta_binomial(n=8, a=0.5, b=2)"), 8, beta_binomial) > least_p);
  const std::vector<double> offspring = drawn("negative_binomial(mean=X[1], size=0.4)");
  const auto with_size = [&](double size) {
    const boost::math::negative_binomial law(size, size / (size + 6));
    return fit(offspring, 15, [&](unsigned k) { return pdf(law, k); });
  };
  CHECK(with_size(0.4) > least_p);
  CHECK(with_size(0.5) < least_p);
}

TEST_CASE("the parts of a split have their laws, and add up", "[draws]") {
  const unsigned n = GENERATE(5U, 40U);
  const auto split = [&](const std::string& draw) {
    const Paths paths =
        run(acting("let (a, none, b, c) = " + draw + "; A = a; B = b; C = a + b + c + 99 * none"), "auto", {4000});
    CHECK(paths.last("C") == std::vector<double>(4000, n));
    return paths.last("B");
  };
  const auto binomial = [&](unsigned k) { return choose(n, k) * std::pow(0.1, k) * std::pow(0.9, n - k); };
  CHECK(fit(split(fmt::format("multinomial(n={}, p=[0.6, 0, 0.1, 0.3])", n)), 3, binomial) > least_p);
  const std::vector<double> taken = split(fmt::format("hypergeometric(n={}, counts=[30, 0, X[1], X[3]])", n));
  const auto from = [&](unsigned scale) {
    const auto mass = [&](unsigned k) {
      return choose(6 * scale, k) * choose(44 * scale, n - k) / choose(50 * scale, n);
    };
    return fit(taken, n == 5 ? 3 : 6, mass);
  };
  CHECK(from(1) > least_p);
  if (n == 40) CHECK(from(2) < least_p);
}

TEST_CASE("draws are exact at large counts", "[draws]") {
  const Paths paths = run(acting("let (a, b) = hypergeometric(n=4e15, counts=[2e15, 6e15]); A = a; B = a + b; "
                                 "C = negative_binomial(mean=1e14, size=1e14)"),
                          "auto", {2000});
  const auto is_normal = [](const std::vector<double>& sample, double mean, double variance) {
    return statistics::ks(sample, [&](double x) { return std::erfc((mean - x) / std::sqrt(2 * variance)) / 2; });
  };
  CHECK(is_normal(paths.last("A"), 1e15, 4e15 * 0.25 * 0.75 * 0.5) > least_p);
  CHECK(paths.last("B") == std::vector<double>(2000, 4e15));
  CHECK(is_normal(paths.last("C"), 1e14, 2e14) > least_p);
}

TEST_CASE("a split of real counts has its mean, and overdraws none", "[draws]") {
  const std::string taking =
      "A = 2.5; B = 0.7; C = 1.9; let (a, b, c) = hypergeometric(n={}, counts=[A, B, C]); "
      "A -= a; B -= b; C -= c";
  for (const double n : {0.4, 2.6, 5.1}) {
    const Paths paths = run(acting(fmt::format(fmt::runtime(taking), n)), "langevin", {2000});
    CHECK(paths.failures.empty());
    CHECK(paths.last("A")[0] + paths.last("B")[0] + paths.last("C")[0] == Approx(5.1 - n).margin(1e-12));
    if (n < 5) CHECK(statistics::z_test(paths.last("A"), 2.5 * (1 - n / 5.1)) > least_p);
  }
}

TEST_CASE("under ode the draws of a rate act by their means", "[draws]") {
  const auto gain = [](const std::string& statements) {
    return run(acting(statements, "rate = 0.5"), "ode").last("A")[0];
  };
  CHECK(gain("A += bernoulli(p=0.3) + negative_binomial(mean=X[1], size=X[3])") == Approx(6.3));
  CHECK(gain("A += beta_binomial(n=poisson(8), a=1, b=3) + categorical(X)") == Approx(2 + 2.4));
  CHECK(gain("let (a, b, c) = multinomial(n=poisson(10), p=[0.2, 0.3, 0.5]); A += b + 10 * c") == Approx(53));
  CHECK(gain("let (a, b, c) = hypergeometric(n=5, counts=X); A += a + 10 * b + 100 * c") == Approx(351.5));
  CHECK_THROWS_WITH(gain("A += categorical([1, poisson(2)])"), ContainsSubstring("not linear"));
}

TEST_CASE("a split gives a name its elements at the start", "[draws]") {
  const Paths paths = run(R"toml(
      sets.s = "1..30"
      parameters.share = { for = "i in s", value = "i / 465" }
      parameters.sample = { for = "i in s", draw = "hypergeometric(n=N, counts=weight)" }
      parameters.weight = { for = "i in s", draw = "1 + poisson(mean=9)" }
      parameters.N = 25
      places.X = { for = "i in s", initial = "multinomial(n=930, p=share)" }
      observables.total = "sum(X) + sum(sample)"
      run.times = [1])toml",
                          "auto", {1000});
  CHECK(paths.last("total") == std::vector<double>(1000, 955));
  CHECK(statistics::z_test(paths.last("X", 0), 2) > least_p);
  CHECK(statistics::z_test(paths.last("X", 29), 60) > least_p);
}

TEST_CASE("bad arguments of a draw are named", "[draws]") {
  const auto refused = [](const std::string& statements, const std::string& cause) {
    CHECK_THROWS_WITH(compiled(described(acting(statements))), ContainsSubstring(cause));
  };
  refused("A = bernoulli(p=2)", "bernoulli() has p = 2");
  refused("A = negative_binomial(n=2, p=0.5)", "write negative_binomial(mean=..., size=...)");
  refused("A = beta_binomial(n=2.5, a=1, b=1)", "n is a count");
  refused("A = beta_binomial(n=2, a=1e-320, b=1e-320)", "a and b lie from 1e-300 to 1e300");
  refused("A = beta_binomial(n=2, a=1e308, b=1e308)", "a and b lie from 1e-300 to 1e300");
  refused("A = categorical(weights=[1, -1])", "weight 2 of categorical() is -1");
  refused("A = categorical(weights=3)", "is a list");
  refused("A = multinomial(n=1, p=[1])", "let (a, b) = multinomial(n=..., p=[...])");
  refused("let (a, b) = multinomial(n=3, p=[0.25, 0.25])", "add up to 0.5");
  refused("let (a, b) = hypergeometric(n=3, counts=X)", "gives 3 counts");
  refused("let (a, a, b) = hypergeometric(n=3, counts=X)", "a name of its own");
  refused("let (a, A, b) = hypergeometric(n=3, counts=X)", "needs a new name");
  refused("let (a, b) = poisson(2)", "multinomial() or hypergeometric()");
  const Paths overdrawn = run(acting("let (a, b, c) = hypergeometric(n=21, counts=X)"));
  CHECK(overdrawn.status[0] == Status::bad_value);
  CHECK(run(acting("let (a, b) = multinomial(n=A, p=[A / B, 1]); C = negative_binomial(mean=A, size=A)"))
            .failures.empty());
}

TEST_CASE("a model may use a draw's name as its own", "[draws]") {
  const Paths paths = run(R"toml(
      sets.s = "1..2"
      parameters.bernoulli = 2
      series.multinomial = { times = [0], values = [3] }
      places.categorical = { for = "i in s", initial = "multinomial(0)" }
      transitions.go = { at = 1, do = ["let hypergeometric = bernoulli", "categorical[1] *= hypergeometric"] }
      run.times = [1])toml");
  CHECK(paths.path("categorical") == std::vector<double>{6, 3});
}

TEST_CASE("a loop takes only the turns that meet its condition", "[draws]") {
  const std::string driver = GENERATE("auto", "rssa", "tau", "ode");
  const auto result = [&](const std::string& statements) { return run(acting(statements), driver).last("A").at(0); };
  CHECK(result("for i in s if i > 1: A += X[i - 1]") == 6);
  CHECK(result("for i in s if 0: A += 1") == 0);
  CHECK(result("for i in s if X[i] > 0: X[i] = 0; A += i") == 4);
  CHECK(result("for i in s if A < 2: A += 1") == 2);
  CHECK(result("for i in s if X[i] > 0: let n = binomial(n=1, p=X[i] / X[i]); A += n") == 2);
  CHECK(result("for i in s if X[i] > 6: for j in s if X[j] > 0: A += 10 * i + j") == 64);
  CHECK(result("for i in s if X[i] > 6: for j in s: let (a, b) = multinomial(n=j, p=[1, 0]); A += a") == 6);
}
