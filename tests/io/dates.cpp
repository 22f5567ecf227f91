// Dates as people write them.
#include <clockrace/runtime/model/dates.hpp>

#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;

namespace {

// The times of a table of events, from 27 February 2020.
std::vector<double> times_of(const std::string& column) {
  const std::string toml = R"toml(sets.rows.table = "d.csv"
    places.X = 0
    transitions.come = { for = "r in rows", reaction = "-> X", at = "r.date" }
    run = { start = 2020-02-27, until = 2021-01-01 })toml";
  return run(read_model(ModelFiles{"m.toml", {{"m.toml", toml}, {"d.csv", "date\n" + column}}}), "auto", {.log = true})
      .logs[0]
      .time;
}

}  // namespace

TEST_CASE("any date comes back from its text", "[dates]") {
  const double seconds = GENERATE(take(200, random(-5'000'000'000L, 5'000'000'000L)));
  CHECK(parse_date(date_text(seconds / 86400), {}) == Approx(seconds / 86400).epsilon(0).margin(1e-9));
  CHECK(date_text(18321.5) == "2020-02-29 12:00:00");
}

TEST_CASE("the usual forms of a date mean the same", "[dates]") {
  const std::string column =
      GENERATE("2020-03-01\n2020-03-13T12:00", "2020/3/1\n2020/3/13 12:00:00", "01/03/2020\n13/03/2020 12:00",
               "3/1/2020\n3/13/2020 12:00 PM", "01.03.2020\n13.03.2020 12:00", "1 March 2020\n13-Mar-2020 12:00",
               "\"March 1, 2020\"\n2020-03-13T12:00:00Z", "2020-03-01 00:00:00\n2020-03-13 12:00:00", "3\n15.5");
  INFO(column);
  CHECK(times_of(column + "\n") == std::vector{3.0, 15.5});
}

TEST_CASE("a date that is in doubt is refused with the cause", "[dates]") {
  const auto [column, cause] = GENERATE(table<std::string, std::string>({
      {"01/03/2020\n02/03/2020", "the day or the month first"},
      {"13/03/2020\n03/14/2020", "some have the day first"},
      {"13/03/20", "a year of two digits"},
      {"2020-02-30", "no day of the calendar"},
      {"2020-03-01T12:00:00+02:00", "time zone"},
      {"43891", "is a number"},
  }));
  CHECK_THROWS_WITH(times_of(column + "\n"), Catch::Contains("d.csv:2") && Catch::Contains(cause));
}
