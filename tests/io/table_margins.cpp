// Row numbers and totals in each kind of table.
#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;

namespace {

using Rows = std::vector<std::vector<std::string>>;

struct Kind {
  std::string toml;
  Rows rows;
  std::vector<double> expected;  // of `y` at the time 1, in each scenario
  std::vector<std::string> total;
};

std::vector<double> result_of(const std::string& toml, const std::string& table) {
  const std::string model = toml + "\nplaces.Idle = 0\nrun = { times = [1], record = ['y'] }";
  const Paths paths = run(read_model(ModelFiles{"m.toml", {{"m.toml", model}, {"t.csv", table}}}));
  return paths.paths[paths.variable("y")];
}

const std::string towns = "sets.town = ['north', 'east']\n", nodes = "sets.node = '0..3'\n";

std::string values(const std::string& indices, const std::string& value) {
  return "parameters.m = { for = '" + indices + "', file = 't.csv' }\nobservables.y = { for = '" + indices +
         "', value = '" + value + "' }";
}

const std::string series = "series.rain.file = 't.csv'\nobservables.y = 'rain(t) + rain(3)'";
const std::string labels = "sets.town.file = 't.csv'\nobservables.y = { for = 'i in town', value = \"i == 'east'\" }";

const std::string edges =
    nodes +
    "sets.edge = { of = ['node', 'node'], file = 't.csv' }\nobservables.y = 'sum(10 * i + j for (i, j) in edge)'";

const std::vector<Kind> kinds{
    {labels, {{"name", "people"}, {"north", "5"}, {"east", "7"}}, {0, 1}, {"Total", "12"}},
    {labels, {{"people", "Town"}, {"5", "north"}, {"7", "east"}}, {0, 1}, {"12", "All"}},
    {nodes + "sets.edge = { of = ['node', 'node'], file = 't.csv' }\nobservables.y = 'sum(i * j for (i, j) in edge)'",
     {{"from", "to"}, {"1", "2"}, {"2", "3"}, {"3", "0"}},
     {8},
     {"Total", "5"}},
    {nodes + values("i in node", "m[i]"),
     {{"where", "size"}, {"3", "2"}, {"1", "0.5"}},
     {0, 0.5, 0, 2},
     {"Sum", "2.5"}},
    {towns + values("i in town, j in town", "m[i, j]"),
     {{"a", "b", "flow"}, {"north", "east", "2"}, {"east", "east", "3"}},
     {0, 2, 0, 3},
     {"north", "Subtotal", "2"}},
    {towns + values("i in town, j in town", "m[i, j]"),
     {{"from", "north", "east"}, {"east", "1", "2"}, {"north", "3", "4"}},
     {3, 4, 1, 2},
     {"All towns", "4", "6"}},
    {series, {{"day", "mm"}, {"0", "5"}, {"2.5", "7"}}, {12}, {"Total:", "12"}},
    {"parameters.k = 1\nsweep.table = 't.csv'\nobservables.y = 'k'", {{"k"}, {"0.5"}, {"4"}}, {0.5, 4}, {"Total"}},
    {"parameters = { k = 1, c = 1 }\nsweep.table = 't.csv'\nobservables.y = 'k * c'",
     {{"k", "c"}, {"2", "3"}, {"4", "5"}},
     {6, 20},
     {"Total", "8"}}};

struct Writer {
  std::string corner, separator, quote;
  std::size_t first;  // of the row numbers
};

std::string saved(const Rows& rows, const Writer& by) {
  std::string text = by.corner;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (row > 0) text += by.quote + std::to_string(by.first + row - 1) + by.quote + by.separator;
    for (const std::string& cell : rows[row])
      text +=
          (parse_number(cell) ? cell : by.quote + cell + by.quote) + (&cell == &rows[row].back() ? "\n" : by.separator);
  }
  return text;
}

}  // namespace

TEST_CASE("row numbers and totals are no data in any kind of table", "[tables]") {
  const Writer writers[]{{",", ",", "", 0},  {"Unnamed: 0,", ",", "", 0}, {"\"\",", ",", "\"", 1},
                         {"", " ", "\"", 1}, {"", "\t", "\"", 1},         {"", ",", "\"", 1}};
  for (const Kind& kind : kinds) {
    for (const Writer& writer : writers) {
      Rows totalled = kind.rows;
      totalled.push_back(kind.total);
      for (const Rows& rows : {kind.rows, totalled}) {
        CAPTURE(kind.toml, saved(rows, writer));
        CHECK(result_of(kind.toml, saved(rows, writer)) == kind.expected);
      }
    }
  }
}

TEST_CASE("an unnamed first column is data where the table needs it", "[tables]") {
  const std::string matrix = "sets.age = '1..2'\n" + values("i in age, j in age", "m[i, j]");
  for (const char* table : {",1,2\n1,5,6\n2,7,8\n", "\"1\" \"2\"\n\"1\" 5 6\n\"2\" 7 8\n", ",2,1\n2,8,7\n1,6,5\n",
                            ",1,2,Sum\n1,5,6,11\n2,7,8,15\nSum,12,14,26\n"})
    CHECK(result_of(matrix, table) == std::vector<double>{5, 6, 7, 8});
  CHECK(result_of("sets.a = '0..2'\n" + values("i in a, j in a", "m[i, j]"), ",0,1,2\n0,0,1,2\n1,1,1,0\n2,2,0,1\n") ==
        std::vector<double>{0, 1, 2, 1, 1, 0, 2, 0, 1});
  CHECK(result_of(towns + values("i in town, j in town", "m[i, j]"), "north east\nnorth 1 2\neast 3 4\n") ==
        std::vector<double>{1, 2, 3, 4});
  for (const char* table : {",size\n1,3\n2,0\n", ",m,area\n1,3,9\n2,0,9\n"})
    CHECK(result_of(nodes + values("i in node", "m[i]"), table) == std::vector<double>{0, 3, 0, 0});
  for (const char* table : {",mm\n0,5\n2,7\n", ",rain,sun\n0,5,1\n2,7,1\n"})
    CHECK(result_of(series, table) == std::vector<double>{12});
  CHECK(result_of(labels, ",people\nnorth,5\neast,7\nTotal,12\n") == std::vector<double>{0, 1});
}

TEST_CASE("a total that the model lists is a member, and an unclear table is refused", "[tables]") {
  CHECK(result_of("sets.kind = ['part', 'Total']\n" + values("i in kind", "m[i]"), "kind,m\npart,1\nTotal,2\n") ==
        std::vector<double>{1, 2});
  CHECK_THROWS_WITH(result_of(nodes + values("i in node, j in node", "m[i, j]"), ",0,1,2\n0,1,2,5\n1,3,0,7\n"),
                    ContainsSubstring("numbered from 0"));
  CHECK_THROWS_WITH(result_of(labels, "people,town\n5,north\n7,\n"),
                    ContainsSubstring("t.csv:3: this row has no label"));
  CHECK_THROWS_WITH(result_of(series, "day,mm\n0,5,1\n7,6,2\n"), ContainsSubstring("t.csv:2: this row has 3 cells"));
}

TEST_CASE("a table that was saved again, filtered or stacked is read as it was meant", "[tables]") {
  for (const char* table :
       {",index,a,b\n0,0,3,1\n1,1,2,0\n", "Unnamed: 0.1,Unnamed: 0,a,b\n0,0,3,1\n1,1,2,0\n",
        "\"\",\"X\",\"a\",\"b\"\n\"1\",1,3,1\n\"2\",2,2,0\n", ",index,from,to\n0,7,3,1\n1,9,2,0\n",
        ",source,target\n7,3,1\n9,2,0\n", ",,0\n2,0,1\n3,1,1\n", "X,Y,w\n2,0,1\n3,1,1\n", "a,b\n3,1\n2,0\n"}) {
    CAPTURE(table);
    CHECK(result_of(edges, table) == std::vector<double>{51});
  }
  for (const char* table : {",,0\n0,1,5\n1,0,7\n", ",level_0,level_1,0\n0,0,1,5\n1,1,0,7\n"})
    CHECK(result_of("sets.a = '0..1'\n" + values("i in a, j in a", "m[i, j]"), table) ==
          std::vector<double>{0, 5, 7, 0});
  CHECK(result_of("parameters.X = 1\nparameters.k = 1\nsweep.table = 't.csv'\nobservables.y = 'X * k'",
                  ",X,k\n4,1,5\n9,2,7\n") == std::vector<double>{5, 14});
}

TEST_CASE("a set's totals are known by their sums, wherever they stand", "[tables]") {
  for (const char* rows : {"north,1\neast,2\nTotal (all towns),3\n", "All,3\nnorth,1\neast,2\n",
                           "north,1\nSubtotal,1\neast,2\nSubtotal,2\nGrand total,3\n",
                           "north,1\neast,2\nTotal,3\nSource: a census,\n", "All Saints,1\neast,2\n"}) {
    CAPTURE(rows);
    CHECK(result_of(labels, std::string("town,people\n") + rows) == std::vector<double>{0, 1});
  }
}

TEST_CASE("what may be either a margin or data is refused", "[tables]") {
  const std::string matrix = "sets.a = '1..3'\n" + values("i in a, j in a", "m[i, j]");
  const auto [toml, text, message] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {edges, ",to,w\n3,1,2\n3,2,1\n", "column 1 has no name"},
      {edges, ",,a,b\n0,0,3,1\n1,0,2,1\n", "column 1 has no name"},
      {edges, ",index,a,b\n0,2,3,1\n1,3,2,1\n", "column 2 is named 'index'"},
      {edges, "X,a,b\n1,3,1\n2,2,1\n", "column 1 is named 'X'"},
      {edges, "id,from,to\n1,3,1\n2,2,1\n", "members come first"},
      {edges, "from,to\n1,3,2\n2,3,1\n", "this row has 3 cells"},
      {labels, ",people\n101,1\n205,2\n", "column 1 has no name"},
      {labels, "town,people\nBP,10\nShell,20\nTotal,5\n", "t.csv:4: 'Total' may be a total or a member"},
      {labels, "town\nnorth\neast\nSum\n", "t.csv:4: 'Sum' may be"},
      {series, ",mm,heat\n0,1,20\n2,3,30\n", "column 1 has no name"},
      {nodes + values("i in node", "m[i]"), ",mean,sd\n2,1,0.1\n0,2,0.2\n", "column 1 has no name"},
      {matrix, "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,2,3\n\"2\",2,1,1\n\"3\",3,1,2\n", "numbered from V1"},
      {matrix, "V1,V2,V3\n1,2,3\n2,1,1\n3,1,2\n", "numbered from V1"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(result_of(toml, text), ContainsSubstring(message));
}
