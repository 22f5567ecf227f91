// Clocks of a context whose times round to the same double.
#include <clockrace/runtime/context/context.hpp>

#include <numbers>

#include "catch.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

auto any_named_sampler() {
  using enum Method;
  return Catch::Generators::values({first_reaction, first_to_fire, next_reaction, direct, composition_rejection, rssa});
}

// `race` says whether its first runner won. At time 1e7, doubles are 2e-9 apart.
template <class Race>
bool has_share(Sampler sampler, double share, const Race& race, double start = 1e7) {
  Context<int> context(1, sampler);
  std::vector<double> wins;
  for (int trial = 0; trial < 3000; ++trial) {
    context.reset();
    context.advance(start);
    wins.push_back(race(context));
  }
  return share == 0 || share == 1 ? statistics::mean(wins) == share : statistics::z_test(wins, share) > 1e-5;
}

int fire_next(Context<int>& context) {
  const Firing<int> firing = context.next();
  context.fire(firing);
  return firing.key;
}

}  // namespace

TEST_CASE("a context's clocks win in their true shares below rounding", "[rounding]") {
  const Sampler sampler = GENERATE(any_named_sampler());
  const auto check = [&](const Law& mine, const Law& theirs, double share) {
    INFO(call_text(mine) << " against " << call_text(theirs) << " under sampler " << static_cast<int>(sampler));
    CHECK(has_share(sampler, share, [&](Context<int>& context) {
      context.enable(0, mine);
      context.enable(1, theirs);
      return fire_next(context) == 0;
    }));
  };
  const Law spike = laws::gamma(0.03, 1);
  check(spike, spike, 0.5);
  check(laws::shifted(spike, 1), laws::shifted(spike, 1), 0.5);
  check(laws::exponential(1e12), laws::exponential(3e12), 0.25);
  check(laws::exponential(1e12), laws::weibull(1, 1e-12 / 3), 0.25);
  check(laws::exponential(1e12), laws::fixed(1e-12), 1 - std::exp(-1));
  check(laws::fixed(1e-12), laws::fixed(2e-12), 1);
  check(spike, laws::fixed(0), 0);
}

TEST_CASE("a context's clocks win in their true shares where draws pile up at an end", "[rounding]") {
  const Sampler sampler = GENERATE(any_named_sampler());
  const double start = GENERATE(0.0, 0.7, 1e7 / 3);
  const auto check = [&](const Law& mine, const Law& theirs, double share, Pace pace = {}) {
    INFO(call_text(mine) << " against " << call_text(theirs) << " from " << start << " under sampler "
                         << static_cast<int>(sampler));
    const auto race = [&](Context<int>& context) {
      context.enable(0, mine);
      context.enable(1, theirs);
      context.advance(start + 0.03);
      context.set_pace(1, pace);
      return fire_next(context) == 0;
    };
    CHECK(has_share(sampler, share, race, start));
  };
  const Law spike = laws::shifted(laws::gamma(0.03, 1), 0.1), steep = laws::shifted(laws::weibull(0.02, 1), 0.1);
  check(spike, laws::shifted(laws::gamma(0.01, 1), 0.1), 0.25);
  check(steep, steep, 0.25, {1, 3});
  check(spike, laws::fixed(0.1), 0);
}

TEST_CASE("a context orders draws that pile up at their last age", "[rounding]") {
  const Sampler sampler = GENERATE(any_named_sampler());
  const double start = GENERATE(0.0, 1e7 / 3);
  INFO("from " << start << " under sampler " << static_cast<int>(sampler));
  const auto against = [](const Law& theirs, Pace pace = {}) {
    return [=](Context<int>& context) {
      context.enable(0, laws::beta(1, 0.03));
      context.enable(1, theirs, {.pace = pace});
      return fire_next(context) == 0;
    };
  };
  CHECK(has_share(sampler, 0.75, against(laws::beta(1, 0.01)), start));
  CHECK(has_share(sampler, 0.25, against(laws::beta(1, 0.03), {1, 3}), start));
  CHECK(has_share(sampler, 1, against(laws::fixed(1)), start));
}

TEST_CASE("a context's ties go by weight, however small", "[rounding]") {
  const double unit = GENERATE(1e-320, 1e307);
  CHECK(has_share(Sampler::automatic, 0.75, [&](Context<int>& context) {
    context.enable(0, laws::fixed(1), {.weight = 3 * unit});
    context.enable(1, laws::fixed(1), {.weight = unit});
    return fire_next(context) == 0;
  }));
}

TEST_CASE("a context's likelihood finds atoms to within the rounding of ages", "[rounding]") {
  Context<int> context({.likelihood = true});
  // An atom at the age of enabling is behind the clock.
  context.advance(1);
  context.enable(0, laws::empirical({1, 2}), {.enabling_time = 0});
  context.fire(context.next());
  CHECK(context.log_likelihood(2) == 0);

  context.advance(1000 * std::numbers::pi);
  context.enable(0, laws::fixed(5));
  for (int change = 0; context.next().time > context.time() + 1e-4; ++change) {
    context.advance(context.time() + std::numbers::e * 1e-5);
    context.set_pace(0, {1 + std::sin(change) / 2});
  }
  context.fire(context.next());
  CHECK(context.log_likelihood(context.time()) == 0);
}

TEST_CASE("a context adds up brief waits, and keeps brief ages across a change", "[rounding]") {
  const Sampler sampler = GENERATE(any_named_sampler());
  INFO("sampler " << static_cast<int>(sampler));
  CHECK(has_share(sampler, 3 / std::numbers::e - 1, [](Context<int>& context) {
    context.enable(0, laws::exponential(1e12));
    context.enable(1, laws::uniform(0, 1e-12));
    if (fire_next(context) != 0) return false;
    context.enable(0, laws::exponential(1e12));
    return fire_next(context) == 0;
  }));
  CHECK(has_share(sampler, 0.25, [](Context<int>& context) {
    const Law law = laws::weibull(0.05, 1);
    context.enable(0, law);
    context.enable(1, law, {.pace = {1, 3}});
    context.enable(2, law, {.pace = {1, 9}});
    if (const int first = fire_next(context); first != 2) return first == 0;
    context.set_pace(0, {1, 1 + 1e-9});
    return fire_next(context) == 0;
  }));
}
