// A context's scores against their formulas, at any scale of the parameter and at the edges of its range.
#include <clockrace/runtime/context/context.hpp>

#include <numbers>

#include "catch.hpp"

using namespace clockrace;

namespace {

using LawAt = std::function<PacedLaw(double)>;

// Of one clock that fires at this age, or else outlasts it.
double score_of(const LawAt& law_at, double parameter, double age, bool fires = true) {
  Context<int> context({.parameters = {parameter}, .scores = {0}});
  context.enable(0, [&](std::span<const double> p) { return law_at(p[0]); });
  if (fires) context.force(0, age);
  return context.scores(age)[0];
}

Approx near(double value) { return Approx(value).epsilon(1e-4).scale(0); }

}  // namespace

TEST_CASE("a score is right for a parameter near 0", "[scores]") {
  const double p = GENERATE(0.0, 1e-300, -1e-12, 1e-12, 1e-9, 1e-6, 1e-3, 0.5);
  CAPTURE(p);
  const LawAt lognormal = [](double mu) { return PacedLaw{laws::lognormal(mu, 1)}; };
  const LawAt mixed = [&](double mu) {
    return PacedLaw{laws::mixture({1, 1}, {lognormal(mu).law, lognormal(mu).law})};
  };
  CHECK(score_of(lognormal, p, 3) == near(std::log(3) - p));
  CHECK(score_of(mixed, p, 3) == near(std::log(3) - p));
  CHECK(score_of([](double x) { return PacedLaw{laws::exponential(std::exp(x))}; }, p, 3) == near(1 - 3 * std::exp(p)));
  CHECK(score_of([](double x) { return PacedLaw{laws::exponential(1), {1, 1 + x}}; }, p, 3, false) == near(-3));
  CHECK(score_of([](double x) { return PacedLaw{laws::rayleigh(1), {1 + x, 1}}; }, p, 3, false) == near(-9 * (1 + p)));
}

TEST_CASE("a score is right at any scale", "[scores]") {
  const double scale = GENERATE(1e-15, 1e-9, 1e-4, 1.0, 1e4, 1e9);
  CAPTURE(scale);
  CHECK(score_of([](double rate) { return PacedLaw{laws::exponential(rate)}; }, scale, 3 / scale) == near(-2 / scale));
  CHECK(score_of([](double x) { return PacedLaw{laws::weibull(2, x)}; }, scale, 3 * scale) == near(16 / scale));
  const LawAt added = [&](double x) { return PacedLaw{laws::exponential(scale + x)}; };
  for (const double share : {0.0, 1e-12}) CHECK(score_of(added, share * scale, 3 / scale) == near(-2 / scale));
  // Half of a narrow normal law lies beyond its mean.
  const double mean = 100 + scale;
  CHECK(score_of([](double x) { return PacedLaw{laws::normal(x, 1)}; }, mean, mean, false) ==
        near(std::sqrt(2 / std::numbers::pi)));
}

TEST_CASE("a score is right near the edge of a parameter's range", "[scores]") {
  const double rest = GENERATE(0.0, 0x1p-40, 0x1p-30, 0x1p-20, 0x1p-16, 0x1p-10);
  CAPTURE(rest);
  const Law quick = laws::exponential(1), slow = laws::exponential(1e-3);
  const LawAt mixed = [&](double w) { return PacedLaw{laws::mixture({w, 1 - w}, {quick, slow})}; };
  const auto exact = [&](double w, double age) {
    const double f = std::exp(log_density(quick, age)), g = std::exp(log_density(slow, age));
    return (f - g) / (w * f + (1 - w) * g);
  };
  for (const double w : {rest, 1 - rest}) CHECK(score_of(mixed, w, 2) == near(exact(w, 2)));
  if (rest < 0x1p-30) return;
  CHECK(score_of(mixed, 1 - rest, 1000) == near(exact(1 - rest, 1000)));
  CHECK(score_of([](double x) { return PacedLaw{laws::exponential(1 - x)}; }, 1 - rest, 3 / rest) == near(2 / rest));
  const LawAt late = [](double rate) { return PacedLaw{laws::piecewise({0, 1}, {1, rate})}; };
  CHECK(score_of(late, rest, 10, false) == near(-9));
  CHECK(score_of(late, rest, 10) == near(1 / rest - 9));
}

TEST_CASE("each clock takes the step that suits it, and a reset forgets it", "[scores]") {
  Context<int> context({.parameters = {1e-12}, .scores = {0}});
  for (int replicate = 0; replicate < 2; ++replicate, context.reset()) {
    context.enable(0, [](std::span<const double> p) { return laws::exponential(p[0] * 1e12); });
    context.enable(1, laws::exponential(5));
    context.enable(2, [](std::span<const double> p) { return laws::exponential(1 + p[0] * 1e3); });
    context.force(0, 1);  // where its own score is 0
    context.force(2, 3);
    CHECK(context.scores(4)[0] == Approx(-2e3).margin(100));
  }
}

TEST_CASE("a support that moves is noticed near 0 too, and a law out of range on both sides is refused", "[scores]") {
  CHECK_THROWS_WITH(score_of([](double x) { return PacedLaw{laws::uniform(0, 1 + x)}; }, 1e-14, 0.5),
                    ContainsSubstring("biased"));
  CHECK_THROWS_WITH(score_of([](double x) { return PacedLaw{laws::erlang(x, 1)}; }, 2, 0.5),
                    ContainsSubstring("both sides"));
}
