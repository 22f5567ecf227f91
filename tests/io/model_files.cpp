#include <clockrace/io/model/csv.hpp>
#include <clockrace/io/model/overrides.hpp>
#include <clockrace/io/model/read_model.hpp>

#include <cmath>
#include <random>

#include "catch.hpp"

using namespace clockrace;

namespace {

using Rows = std::vector<std::vector<std::string>>;

ModelDescription model_of(const std::string& toml, std::map<std::string, std::string> others = {}) {
  others["study/m.toml"] = toml;
  return read_model(ModelFiles{"study/m.toml", others});
}

Rows rows_of(const Table& table) {
  Rows rows{table.header()};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    rows.emplace_back();
    for (std::size_t column = 0; column < table.columns(); ++column) rows.back().emplace_back(table.cell(row, column));
  }
  return rows;
}

}  // namespace

TEST_CASE("a model file keeps its order, its lines and every section") {
  const ModelDescription model = model_of(R"toml([sets]
town = ["north", "east"]
stage = "1..3"
roads = { of = ["town", "town"], file = "../roads.csv", symmetric = true }
pairs = { of = ["town", "stage"], rows = [["north", 1, 0.5], ["east", 2, 1]] }
[parameters]
zeta = 0.1
alpha = [[1, "zeta"], [2.5, 3]]
q = { draw = "exponential(mean=1)" }
[series]
rain = { times = [0, 90], values = [1, 4], interpolate = "step", period = 365 }
[places]
N = { for = "i in town", initial = 5 }
[transitions.release]
reaction = ""
at = [20, 30]
do = ["N['east'] += 1",
      "zeta = 2"]
[observables]
total = "sum(N)"
[sweep]
grid = { zeta = [1, 2], alpha = [3] }
[splitting]
importance = "total"
levels = [1, 2]
copies = 2
[run]
times = [1, 2]
seed = "18446744073709551615"
record = ["N", "total"]
common_random = true
)toml",
                                          {{"roads.csv",

                                            "from,to\nnorth,east\n"}});
  CHECK(model.sets[0].labels == std::vector<std::string>{"north", "east"});
  CHECK(model.sets[1].range.text == "1..3");
  CHECK(model.sets[2].symmetric);
  CHECK(rows_of(*model.sets[2].table) == Rows{{"from", "to"}, {"north", "east"}});
  CHECK(model.sets[3].table->number(0, 2) == 0.5);
  CHECK(model.parameters[0].name.text == "zeta");
  CHECK(model.parameters[1].value.text == "[[1, zeta], [2.5, 3]]");
  CHECK(model.parameters[2].draw.source.line == 9);
  CHECK(model.series[0].period.text == "365");
  CHECK(model.transitions[0].at.text == "[20, 30]");
  CHECK(model.transitions[0].actions[1].source.line == 18);
  CHECK(model.sweep.grid[1].name.text == "alpha");
  CHECK(model.splitting->levels.text == "[1, 2]");
  CHECK(model.run.times.text == "[1, 2]");
  CHECK(model.run.seed == UINT64_MAX);
  CHECK(model.run.record->at(1).text == "total");
  CHECK(model.run.common_random);
}

TEST_CASE("any number survives reading") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 200; ++i) {
    const double value = std::ldexp(static_cast<double>(random() >> 11), static_cast<int>(random() % 400) - 250);
    char toml[64];
    std::snprintf(toml, sizeof toml, "parameters.a = %.17e", value);
    CHECK(std::stod(model_of(toml).parameters[0].value.text) == value);
  }
}

TEST_CASE("a bad model file is refused with its line and cause") {
  const auto [toml, message] = GENERATE(table<std::string, std::string>({
      {"[transitions]\na = { gaurd = 1 }", "m.toml:2: unknown key 'gaurd' in 'a'; did you mean 'guard'?"},
      {"[parameter]", "m.toml:1: unknown key 'parameter'; did you mean 'parameters'?"},
      {"[places]\nS = 1\nS = 2", "m.toml:3:"},
      {"[places]\nS = 12:30:00", "m.toml:2: 'S' must be a number"},
      {"[transitions]\na = 'S -> I'", "'a' must be a table"},
      {"[transitions]\na = { immediate = 'yes' }", "must be true or false"},
      {"[transitions]\na = { rate = '' }", "'rate' is empty"},
      {"[parameters]\na = nan", "'a' is not a number"},
      {"[parameters]\na = { value = 1, draw = 'x' }", "exactly one of"},
      {"[run]\nevery = 1\ntimes = [1]", "cannot have both 'every' and 'times'"},
      {"[run]\nseed = -1", "m.toml:2: 'seed' must be a whole number"},
      {"[sweep]\nsobol = { points = 4 }", "needs the key 'ranges'"},
      {"[sweep]\ntable = 'points.csv'", "m.toml:2: 'study/points.csv' is not among"},
      {"# nothing", "m.toml: the file holds no model"},
      {"import = 'm.toml'", "imports itself"},
      {"[sets]\nr = { of = ['b', 'a'], file = 'bare.csv' }", "not in the order of the sets"},
      {"# ....................\nx = '....................'\na.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a = 1",
       "m.toml:3: a key has more"},
      {"tokens_per_unit = 10", "applies only to an imported"},
      {"[sets]\nt = ['a', 'b']\nr = { of = ['t', 't'], file = 'bare.csv' }", "the first row holds data"},
  }));
  CHECK_THROWS_WITH(model_of(toml, {{"study/bare.csv", "a,b\nb,a\n"}}), ContainsSubstring(message));
}

TEST_CASE("an entry replaces the imported one of its name") {
  const ModelDescription model =
      model_of("import = 'base/b.toml'\nparameters = { b = 3, c = 4 }\nrun.times = [1]",
               {{"study/base/b.toml", "parameters = { a = 1, b = 2 }\nrun = { until = 9, every = 1 }"}});
  REQUIRE(model.parameters.size() == 3);
  CHECK(model.parameters[1].value.text == "3");
  CHECK(model.run.until.text == "9");
  CHECK_FALSE(model.run.every);
}

TEST_CASE("overrides set parameters and run keys") {
  ModelDescription model = model_of("parameters = { beta = { draw = 'x' }, g = 1 }\nrun.every = 1\nsweep.grid.g = [1]");
  apply({{{"beta", "2"}}, {{"times", "1,max(2,3)"}, {"record", "S,I"}, {"max-events", "5"}}}, model);
  CHECK(model.parameters[0].value.text == "2");
  CHECK_FALSE(model.parameters[0].draw);
  CHECK(model.run.times.text == "[1,max(2,3)]");
  CHECK_FALSE(model.run.every);
  CHECK(model.run.record->size() == 2);
  CHECK(model.run.max_events.source.file == "--max-events");
  CHECK_THROWS_WITH(apply({{{"betta", "2"}}}, model), ContainsSubstring("did you mean 'beta'"));
  CHECK_THROWS_WITH(apply({{{"g", "2"}}}, model), ContainsSubstring("swept"));
}

TEST_CASE("a table reads the same however it was saved") {
  const std::string text = GENERATE(
      as<std::string>(), "from,to,rate\na,b,0.5\nb,c,12\n", "from;to;rate\r\na;b;0,5\r\nb;c;12",
      "from\tto\trate\ra\tb\t0.5\rb\tc\t12\r", "\"from\",\"to\",\"rate\"\n\"a\",\"b\",\"0,5\"\n\"b\",\"c\",\"12\"\n",
      "\n from , to , rate \n\n a , b , 0.5\n,,\nb, \"c\" ,12\n\n", "Roads; 2020\nfrom,to,rate\na,b,0.5\nb,c,12\n",
      "Roads, by rate\n\nfrom,to,rate\na,b,0.5\nb,c,12\n", "Roads;;;\n;;;\nfrom;to;rate;\na;b;0,5;\nb;c;12;\n",
      "sep=;\nfrom;to;rate\na;b;0.5\nb;c;12\n", ",from,to,rate\n,a,b,0.5\n,b,c,12\n",
      "# a, b, c\nfrom  to rate\na b  0.5 \nb c 12\n");
  CAPTURE(text);
  const Table table = read_csv("t.csv", text, 2);
  CHECK(table.header() == std::vector<std::string>{"from", "to", "rate"});
  REQUIRE(table.rows() == 2);
  CHECK(table.cell(1, 1) == "c");
  CHECK(table.number(0, 2) == 0.5);
  CHECK(table.number(1, 2) == 12);
}

TEST_CASE("a single column and a labelled matrix are tables too") {
  const std::string text = GENERATE(as<std::string>(), "beta\n0.5\n2\n", "beta\n0,5\n2,0\n", "beta\n0,5\n2\n",
                                    "My points\nbeta\n0.5\n2\n", "beta;\n0,5;\n2;\n");
  CAPTURE(text);
  const Table column = read_csv("t.csv", text);
  CHECK(column.header() == std::vector<std::string>{"beta"});
  CHECK(column.number(0, 0) == 0.5);
  CHECK(rows_of(read_csv("t.csv", ",1,2\n1,0,3\n2,4,0\n", 2))[0] == std::vector<std::string>{"", "1", "2"});
  CHECK(read_csv("t.csv", "age,1,2\n1,0,3\n2,4,0\n", 2).rows() == 2);
}

TEST_CASE("any quoted text survives a table") {
  std::mt19937 random(2);
  const std::string alphabet = "ab,;\"\n\t #";
  for (const char separator : {',', ';', '\t'}) {
    Rows rows{{"x", "y"}};
    std::string text = std::string("x") + separator + "y\n";
    for (int row = 0; row < 100; ++row) {
      rows.emplace_back(2, "<");
      for (std::string& cell : rows.back()) {
        text += "\"<";
        for (int i = 0; i < 5; ++i) {
          cell += alphabet[random() % alphabet.size()];
          text.append(cell.back() == '"' ? 2 : 1, cell.back());
        }
        cell += '>';
        text += std::string(">\"") + (&cell == &rows.back().back() ? '\n' : separator);
      }
    }
    CHECK(rows_of(read_csv("t.csv", text, 2)) == rows);
  }
}

TEST_CASE("a bad or ambiguous table is refused with its line") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"a,b\n1,2\n3\n4,5\n", "t.csv:3: this row has 1 cells, but the header has 2"},
      {"a,b\n1,2\n\n3,4,5\n6,7\n", "t.csv:4: this row has 3 cells"},
      {"a,b\n1,2\n3\n", "t.csv:3: this row has 1 cells"},
      {"0,1\n1,2\n", "t.csv:1: this row holds data"},
      {"north,east,1.0\neast,south,2\n", "t.csv:1: this row holds data"},
      {"a,b\n1,\"2\n", "t.csv:2: a quote is never closed"},
      {"a,b\nx,\"1,234\"\n", "t.csv:2: '1,234' could be a decimal or a number of thousands"},
      {"a;b\nx;1.234\ny;0,5\n", "use one decimal mark"},
      {"\n\n", "the table is empty"},
  }));
  CHECK_THROWS_WITH(read_csv("t.csv", text, 2), ContainsSubstring(message));
}
