// The forms that a file of data may take, and what is said of bad ones.
#include "catch.hpp"
#include "data_models.hpp"

using namespace model_runs;

namespace {

// Nothing is random, so a likelihood depends on the data alone.
const std::string by_age = R"toml(sets.age = ["young", "old"]
    parameters.size = { for = "a in age", value = [3, 7] }
    places.X = 1
    transitions.grow = { reaction = "-> X", at = 1.5 }
    observations.cases = { for = "a in age", law = "poisson(mean=size[a] * X)" })toml";

std::string complaint(const std::string& toml, const std::string& csv, const std::string& more = "") {
  try {
    const DataModel model(with_data(toml, csv, more));
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace

TEST_CASE("long and wide tables, as people save them, hold the same data", "[data]") {
  const auto log_mass = [](double mean, double count) {
    return count * std::log(mean) - mean - std::lgamma(count + 1);
  };
  const std::string csv = GENERATE(
      "time,age,cases\n1,young,2\n1,old,9\n2,old,11\n", "age,cases,time\nold,11,2\nyoung,NA,2\nold,9,1\nyoung,2,1\n",
      "time,cases[young],cases[old]\n1,2,9\n2,,11\n", "Day;Cases_Young;Cases_Old\r\n1;2;9\r\n\r\n2;NaN;11,0\r\n",
      "\xEF\xBB\xBFWeekly cases\n\ntime\tyoung\told\n1\t2\t9\n2\t#N/A\t11\n",
      "\"\",\"t\",\"age\",\"cases\",\"note\"\n\"1\",1,\"young\",2,\"a\"\n\"2\",1,\"old\",9,\"\"\n\"3\",2,\"old\",11,"
      "\"b\"\n");
  INFO(csv);
  CHECK(filtered(with_data(by_age, csv)).log_likelihood == Approx(log_mass(3, 2) + log_mass(7, 9) + log_mass(14, 11)));
  CHECK(filtered(with_data(by_age, csv, "until = 1")).log_likelihood == Approx(log_mass(3, 2) + log_mass(7, 9)));
}

TEST_CASE("bad data get a message with the cause and the place", "[data]") {
  const auto [csv, words] = GENERATE(table<std::string, std::string>({
      {"time,age,cases\n1,young,2.5\n", "d.csv:2: 2.5 in column 'cases' is not a whole number"},
      {"time,age,cases\n1,young,-1\n", "d.csv:2: -1 in column 'cases' is below 0"},
      {"time,age,cases\n1,young,2\n1,young,3\n", "d.csv:3: line 2 has 'cases[young]' at this time too"},
      {"time,age,cases\n-1,young,2\n", "d.csv:2: the time -1 is before the model starts"},
      {"time,age,cases\n1,yuong,2\n", "yuong"},
      {"time,cases\n1,2\n", "needs one named 'age'"},
      {"time,age,case\n1,old,2\n", "no column of d.csv is named 'cases'"},
      {"week,day,young,old\n1,7,2,2\n", "no column is named 'time'"},
      {"time,young,old\n1,2,2\n1,3,3\n", "d.csv:3: this row repeats the time of line 2"},
  }));
  CHECK_THAT(complaint(by_age, csv), Catch::Contains(words));
}

TEST_CASE("bad observations get a message", "[data]") {
  const std::string model = "places.X = 1\ntransitions.go = { reaction = 'X ->', rate = 1 }\n", csv = "time,y\n2,1\n";
  CHECK_THAT(complaint(model, csv), Catch::Contains("needs [observations]"));
  CHECK_THAT(complaint(model + "observations.y = 'X'", csv), Catch::Contains("it must be a law"));
  CHECK_THAT(complaint(model + "observations.X = 'poisson(mean=1)'", csv), Catch::Contains("already in use"));
  CHECK_THAT(complaint(model + "observations.y = 'poisson(mean=X)'\nrun.until = 1", csv),
             Catch::Contains("after until"));
}
