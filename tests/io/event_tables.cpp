// Sets whose members are the rows of a table.
#include "catch.hpp"
#include "model_runs.hpp"

using namespace model_runs;

namespace {

const std::string moves = "day,source,target,n\n2,hill,vale,4\n1,hill,vale,1\n2,hill,vale,4\n3,vale,hill,2\n";
const std::string moving = "at = 'm.day', reaction = 'm.n S[m.source] -> m.n S[m.target]'";

ModelDescription model_with_table(const std::string& keys, const std::string& table, const std::string& more = "") {
  const std::string toml = R"toml(
      sets = { herd = ["hill", "vale"], moves = { table = "t.csv" }, pen = "5..6" }
      places = { S = { for = "h in herd", initial = [30, 0] }, P = { for = "p in pen" }, N = 0 }
      run.times = [1, 2, 3]
      transitions.move = { for = "m in moves", )toml" +
                           keys + " }\n" + more;
  return read_model(ModelFiles{"m.toml", {{"m.toml", toml}, {"t.csv", table}}});
}

double counted(const std::string& condition, const std::string& table) {
  return run(model_with_table("at = 1, reaction = '-> N', where = \"" + condition + "\"", table)).last("N")[0];
}

}  // namespace

TEST_CASE("each row of a table is an event, in any order and however often", "[events]") {
  const std::string driver = GENERATE("auto", "rssa", "tau", "ode");
  CHECK(run(model_with_table(moving, moves), driver).path("S") == std::vector<double>{29, 1, 21, 9, 23, 7});
  CHECK(run(model_with_table(moving, "day,source,target,n\n"), driver).last("S")[0] == 30);
  const std::string digits = "at = 'm.day', priority = '-m', do = ['N = 10 * N + m']";
  CHECK(run(model_with_table(digits, moves), driver).last("N")[0] == 2134);
}

TEST_CASE("a table of events may come in any form", "[events]") {
  const std::string table = GENERATE(
      "Movements\n\nDay;Source;Target;N\n1,5;Hill;Vale;3\n1,5;Hill;Vale;3\nTotal;;;6\n",
      "\"\",\"n\",\"note\",\"day\",\"source\",\"target\"\n\"1\",3,\"a, b\",2,\"hill\",\"vale\"\n\"2\",3,,2,hill,vale\n",
      "day source target n\n2 hill vale 3\n2 hill vale 3\n",
      "source,target,day,n\nhill,vale,1,3\nhill,vale,2,3\nAll,,,6\n");
  CHECK(run(model_with_table(moving, table)).last("S")[0] == 24);
}

TEST_CASE("a column is read as its use asks", "[events]") {
  CHECK(run(model_with_table("at = 'm.arrival_time', reaction = '-> N'", "Arrival time\n1\n3\n")).path("N") ==
        std::vector<double>{1, 1, 2});
  CHECK(run(model_with_table("at = 1, reaction = '-> m.X P[m.X] + P[if(m.X > 5, m.X - 1, m.X)]'", "X,y\n6,0\n5,0\n"))
            .last("P")[0] == 7);
  const std::string table = "kind,source,target\nsale,hill,vale\ncull,hill,\nsale,vale,vale\n";
  CHECK(counted("m.kind == 'sale'", table) == 2);
  CHECK(counted("'' != m.target", table) == 2);
  CHECK(counted("m.source != m.target", table) == 2);
  CHECK(counted("sum(m.target == h for h in herd)", table) == 2);
  CHECK(run(model_with_table("at = 1, where = \"m.kind == 'sale'\", reaction = '-> S[m.target]'", table))
            .last("S", 1)[0] == 2);
  const std::string sold =
      "observables.sold = { for = 'h in herd', value = 'sum(m.n for m in moves if m.source == h)' }";
  CHECK(run(model_with_table(moving, moves, sold)).last("sold")[0] == 9);
}

TEST_CASE("a sum or loop joins a table on a column, at the cost of the table", "[events]") {
  std::string table = "kind,pen,n\nnote,,\n";
  for (int row = 0; row < 20000; ++row)
    table += "sale," + std::to_string(1 + row / 2) + "," + std::to_string(1 + row % 2) + "\n";
  const auto joined = [](const std::string& condition, const std::string& rows) {
    const std::string toml = R"toml(
        sets = { pen = "1..10000", moves = { table = "t.csv" } }
        places.P = { for = "p in pen" }
        run.times = [1]
        observables.total = "sum(sum(P[p] * m.n for m in moves if )toml" +
                             condition + R"toml() for p in pen)"
        transitions.go = { for = "p in pen", at = 1, do = ["for m in moves if )toml" +
                             condition + ": P[p] = 10 * P[p] + m.n\"] }";
    return run(read_model(ModelFiles{"m.toml", {{"m.toml", toml}, {"t.csv", rows}}})).last("total")[0];
  };
  CHECK(joined("m.kind == 'sale' and p == m.pen", table) == 10000 * 12 * 3);
  CHECK_THROWS_WITH(joined("m.pen == p", table), ContainsSubstring("t.csv:2: '' in column 'pen' is not a number"));
}

TEST_CASE("a fault in a table of events is named with its line", "[events]") {
  const auto refused = [](const std::string& keys, const std::string& rows, const std::string& cause) {
    CHECK_THROWS_WITH(compiled(model_with_table(keys, moves + rows)), ContainsSubstring(cause));
  };
  refused(moving, "4,hil,vale,1\n", "t.csv:6: 'hil' in column 'source' is not in the set 'herd'");
  refused(moving, "soon,hill,vale,1\n", "t.csv:6: 'soon' in column 'day' is not a number");
  refused(moving, "-1,hill,vale,1\n", "is -1 for m = 5 (t.csv:6)");
  refused(moving, "4,hill,vale,1.5\n", "1.5 is not a whole number of tokens for m = 5 (t.csv:6)");
  refused("at = 'm.days'", "", "t.csv has no column 'days'");
  refused("at = 1, where = \"m.source == 'hill'\"", "4,Hill,vale,1\n",
          "t.csv:6: 'Hill' in column 'source' is compared");
  CHECK_THROWS_WITH(compiled(model_with_table("at = 'm.a'", "a,a\n1,2\n")), ContainsSubstring("2 columns named 'a'"));
  CHECK_THROWS_WITH(counted("1", "kind,n\nsale,1\nAll,5\n"), ContainsSubstring("may be a total"));
}

TEST_CASE("an event is not lost for being headed like a total", "[events]") {
  CHECK(counted("1", "case,day,n\nhip,1,4\nTotal knee replacement,2,4\nhip,3,1\n") == 3);
  CHECK(counted("1", "note,kind,n\n,sale,4\nAll calves,birth,4\n") == 2);
  CHECK(counted("1", "note,day,n\n17,1,4\nTotal loss,2,3\n18,3,4\n") == 3);
  CHECK(counted("1", "case,day,n\nhip,1,4\nknee,2,4\nGrand Total,,8\n") == 2);
  CHECK(counted("1", "day,n\n1,4\n2,4\nTotal moved,8\n") == 2);
  CHECK_THROWS_WITH(counted("1", "case,day\nhip,5\nTotal knee,5\n"), ContainsSubstring("t.csv:3: 'Total knee' may be"));
  CHECK_THROWS_WITH(counted("1", "herd,day,n\nhill,1,4\nAll,2,4\n"), ContainsSubstring("t.csv:3: 'All' may be"));
}

TEST_CASE("a heading's punctuation is no part of its name", "[events]") {
  CHECK(counted("m.time_days == 2", "Time (days),n\n2,1\n3,1\n") == 1);
  CHECK(counted("m.n == 2", "n (),n\n1,2\n") == 1);
  CHECK(counted("m._n == 2", "_n,n\n2,1\n") == 1);
}

TEST_CASE("a misspelt label in a table of events draws a warning", "[events]") {
  const auto warnings = [](const std::string& condition, const std::string& labels, const std::string& more = "") {
    const std::string keys = "at = 1, reaction = '-> N', where = \"" + condition + "\"";
    return compiled(model_with_table(keys, "n,kind\n" + labels, more))->warnings;
  };
  const auto warns = [&](const std::string& condition, const std::string& labels, const std::string& text) {
    const std::vector<std::string> all = warnings(condition, labels);
    REQUIRE(all.size() == 1);
    CHECK_THAT(all[0], ContainsSubstring(text));
  };
  const std::string either = "m.kind == 'sale' or m.kind == 'cull'", both = "1,sale\n1,cull\n";
  warns(either, both + "1,sold\n1,sold\n", "t.csv:4: warning: 'sold' in column 'kind', in 2 rows, matches no label");
  warns(either, both + "1,\n", "t.csv:4: warning: '' in column 'kind'");
  warns("m.kind == 'sale'", both + "1,sael\n", "did you mean 'sale'?");
  warns("m.kind != 'sale'", both + "1,sale.\n", "'sale.' in column 'kind'");
  warns("sum(m.kind == h for h in herd)", "1,Hill\n1,\n1,val\n", "t.csv:4: warning: 'val'");
  warns("m.kind == 'sael' or m.kind == 'sael'", "1,cull\n", "no row of t.csv has 'sael'");
  CHECK(warnings(either, both + "1,a\n1,b\n1,c\n1,d\n1,e\n1,f\n1,g\n").back() ==
        "t.csv: warning: column 'kind' has 2 more labels like those");
  const std::string sold = "observables.sold = { for = 'h in herd', value = 'sum(m.n for m in moves if m.kind == h)' }";
  CHECK(warnings("1", "1,hill\n1,hil\n1,market\n", sold).size() == 1);

  CHECK(warnings(either, both + "1,hill\n").empty());
  CHECK(warnings("m.kind != 'sale' and m.kind != 'cull'", both + "1,birth\n").empty());
  CHECK(warnings("m.kind == 'male'", "1,male\n1,female\n").empty());
  CHECK(warnings("m.kind == 'pen1'", "1,pen1\n1,pen2\n1,pen12\n").empty());
  CHECK(warnings("m.kind == 'A'", "1,A\n1,B\n").empty());
}
