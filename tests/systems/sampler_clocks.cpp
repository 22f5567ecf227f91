#include <clockrace/components/clock_columns.hpp>
#include <clockrace/systems/clocks/clock_update.hpp>

#include "catch.hpp"
#include "statistics.hpp"

using namespace clockrace;

namespace {

std::vector<Law> clock_laws() {
  return {laws::exponential(0.3), laws::weibull(2, 6), laws::gamma(3, 2), laws::lognormal(2, 0.5),
          laws::uniform(0, 20)};
}

double met(const Law& law, double from, double to) { return integrated_hazard(law, to) - integrated_hazard(law, from); }

}  // namespace

TEST_CASE("an aged clock meets exactly its variate, across changes of law, space and pace") {
  const double ratio = GENERATE(1.0, 0.4);
  for (const Law& first : clock_laws())
    for (const Law& second : clock_laws()) {
      INFO(describe(first) << " to " << describe(second));
      Clock clock = start_clock(first, {}, 10, 1.5, 2.5);
      carry(clock, first, second, {2, ratio}, 11);
      carry(clock, second, second, {1, 0}, 11.5);
      CHECK(clock.firing_time == never_time);
      carry(clock, second, first, {}, 12);
      CHECK(clock.enabling_time == 8.5);
      CHECK(age_at(clock, 12) == 4);
      const double total = met(first, 1.5, 2.5) + ratio * met(second, 2.5, 3.5) + met(first, 4, clock.firing_time - 8);
      CHECK(total == Approx(2.5).epsilon(1e-10));
    }
}

TEST_CASE("a fresh draw implies its survival when a change needs it") {
  const Law defective = laws::piecewise({0, 1}, {0.5, 0}), unit = laws::exponential(1);
  std::vector<Law> all = clock_laws();
  all.insert(all.end(), {defective, laws::never(), laws::fixed(3), laws::empirical({0.2, 2})});
  Variates variates;
  for (const Law& law : all) {
    std::vector<double> left;
    while (left.size() < 2000) {
      Clock clock = start_clock(law, {}, 0, 0, variates);
      if (clock.firing_time <= 0.5) continue;
      carry(clock, law, unit, {}, 0.5);
      left.push_back(clock.firing_time - 0.5);
    }
    INFO(describe(law));
    CHECK(statistics::ks_exponential(left) > 1e-3);
  }
}

TEST_CASE("a clock far in the tail is conditioned in log space") {
  const Law law = laws::gamma(2, 1);
  CHECK(met(law, 900, start_clock(law, {}, 900, 900, 1.0).firing_time) == Approx(1));
}

TEST_CASE("a future clock waits in real time") {
  const Law law = laws::fixed(4);
  Clock clock = start_clock(law, {2, 1}, 1, -3, 1.0);
  CHECK(clock.firing_time == 6);
  CHECK(age_at(clock, 2) == -2);
  carry(clock, law, laws::fixed(5), {}, 2);
  CHECK(clock.firing_time == 9);
}

TEST_CASE("a clock past its new law's end fires now, and one that is due can still be postponed") {
  const Law law = laws::fixed(4);
  Clock early = start_clock(law, {}, 0, 0, 1.0), due = early;
  carry(early, law, laws::uniform(0, 2), {}, 3);
  CHECK(early.firing_time == 3);
  carry(due, law, laws::fixed(5), {}, 4);
  CHECK(due.firing_time == 5);
  CHECK_FALSE(can_reach(law, 4.5));
}

TEST_CASE("a fixed delay ends on a decimal after many suspensions") {
  Clock clock = start_clock(laws::fixed(10.1), {}, 0, 0, 1.0);
  for (int i = 0; i < 100; ++i) {
    change_speed(clock, 0, (3 * i + 1) / 10.0);
    change_speed(clock, 1, (3 * i + 3) / 10.0);
  }
  CHECK(clock.firing_time == 30.1);
  set_age(clock, 0, 30.1);
  CHECK(clock.firing_time == 40.2);
}

TEST_CASE("a redraw keeps the age, and leaves a tied clock due") {
  const Law law = laws::empirical({1, 2});
  Clock clock = start_clock(law, {}, 0, 0, 0.1);
  REQUIRE(clock.firing_time == 1);
  redraw(clock, law, {}, 1, 5.0);
  CHECK(clock.firing_time == 1);
  clock = start_clock(law, {}, 0, 0, 5.0);
  redraw(clock, law, {}, 1.5, 0.1);
  CHECK(clock.firing_time == 2);
}

TEST_CASE("columns give back the clocks that they were given") {
  const Law law = laws::weibull(2, 3);
  ClockColumns columns;
  columns.resize(2);
  for (Clock clock : {drawn_clock(2.5, 1), drawn_clock(2.5, 1, 0.5), start_clock(law, {1, 2}, 1, 0.5, 3.0)}) {
    columns.store(1, clock);
    Clock loaded = columns.load(1);
    carry(clock, law, law, {1, 3}, 2);
    carry(loaded, law, law, {1, 3}, 2);
    CHECK(loaded.firing_time == clock.firing_time);
  }
}
