#include <clockrace/runtime/study/path_probe.hpp>

#include <cmath>

#include "catch.hpp"

using namespace clockrace;
using namespace std::chrono_literals;

namespace {

const ResultLayout layout{.scenarios = 2, .replicates = 5, .times = {0, 100}};

// What is said after a minute of a path that gains a token with each firing, and has this time after so many.
LongPath after_a_minute(const std::function<double(double)>& time_after) {
  PathProbe probe(layout);
  for (int tenths = 1; tenths <= 600; ++tenths) {
    const double firings = 1e6 * tenths;
    const auto growth = [&] { return Growth{firings, "X"}; };
    probe.answer({7, time_after(firings), firings}, growth, PathProbe::Clock::time_point(tenths * 100ms));
  }
  return probe.long_path().value();
}

}  // namespace

TEST_CASE("A path is long once it has been seen for a second") {
  PathProbe probe(layout);
  const PathProbe::Clock::time_point start;
  probe.answer({6, 1, 10}, {}, start);
  probe.answer({7, 1, 10}, {}, start + 2s);
  CHECK_FALSE(probe.long_path());
  probe.answer({7, 2.5, 12345}, {}, start + 3s);
  CHECK(probe.long_path().value().position == "replicate 2 of scenario 1 is at time 2.5 of 100, 12,345 firings");
  probe.forget();
  CHECK_FALSE(probe.long_path());
}

TEST_CASE("Exponential or faster growth is an explosion, unless the horizon is near") {
  CHECK_THAT(after_a_minute([](double n) { return std::log(n); }).warning, ContainsSubstring("double every 0.69"));
  CHECK_THAT(after_a_minute([](double n) { return 1 - 1 / n; }).warning, ContainsSubstring("'X' is growing"));
  CHECK(after_a_minute([](double n) { return 79 + std::log(n); }).warning.empty());
  const double power = GENERATE(1, 2, 3);
  CHECK(after_a_minute([&](double n) { return std::pow(n / 1e15, 1 / power); }).warning.empty());
}
