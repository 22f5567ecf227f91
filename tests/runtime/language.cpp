// What the model language means, and that lane programs compute the same.
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/runtime/language/syntax.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include "instruction_sets.hpp"
#include "random_formulas.hpp"

using namespace clockrace;

namespace {

Net net_observing(const std::string& expression) {
  ModelDescription model;
  model.sets = {{.name = "kind", .labels = {"wild", "drive"}}, {.name = "stage", .range = "2..2 + n"}};
  model.parameters = {{.name = "n", .value = "2"}, {.name = "w", .indices = "g in kind", .value = "[3, 5]"}};
  model.places = {{.name = "A", .initial = "6"}};
  model.observables = {{.name = "value", .value = expression}};
  model.run.until = "1";
  return lower_values(lower_shape(model)).net;
}

double constant(const std::string& expression) {
  const Formula formula = net_observing(expression).recorded.back().value;
  REQUIRE(formula.is_constant());
  return formula.root().value;
}

}  // namespace

TEST_CASE("operators bind as in mathematics") {
  const std::pair<std::string, double> examples[]{{"1 + 2 * 3", 7},
                                                  {"10 - 3 - 2", 5},
                                                  {"12 / 3 / 2", 2},
                                                  {"7 / 2", 3.5},
                                                  {"-2^2", -4},
                                                  {"2^3^2", 512},
                                                  {"2^-1", 0.5},
                                                  {"2 * -3", -6},
                                                  {"1.5e1 + .5", 15.5},
                                                  {"1 + 1 == 2", 1},
                                                  {"3 > 2 and 2 >= 3", 0},
                                                  {"1 or 0 and 0", 1},
                                                  {"not 1 == 2", 1},
                                                  {"not 0 and 0", 0},
                                                  {"2 and 3", 1},
                                                  {"if(n != 2, 1 / 0, 4)", 4},
                                                  {"min(3, n, 5) + max(1, n)", 4},
                                                  {"mod(-1, 3)", 2},
                                                  {"floor(-0.5) + ceil(0.5)", 0},
                                                  {"cos(pi)", -1}};
  for (const auto& [text, value] : examples) {
    INFO(text);
    CHECK(constant(text) == value);
  }
}

TEST_CASE("sums, labels and indices are resolved before the run") {
  CHECK(constant("w['drive']") == 5);
  CHECK(constant("sum(w)") == 8);
  CHECK(constant("sum(s for s in stage)") == 9);
  CHECK(constant("sum(s * w[g] for s in stage, g in kind if g != 'wild' and s < 4)") == 25);
  CHECK(constant("sum(sum(r for r in stage if r <= s) for s in stage)") == 2 + 5 + 9);
  CHECK(constant("sum(w[if(s > 2, 'wild', 'drive')] for s in stage)") == 11);
}

TEST_CASE("a reaction's terms have counts and indices") {
  const ReactionSyntax reaction = parse_reaction("2 A + B[i, 'x'] + 3*C -> (n - 1) A + n B");
  REQUIRE(reaction.inputs.size() == 3);
  REQUIRE(reaction.outputs.size() == 2);
  CHECK(reaction.inputs[0].count.number == 2);
  CHECK(reaction.inputs[1].count.number == 1);
  CHECK(reaction.inputs[1].place.children.size() == 2);
  CHECK(reaction.inputs[2].place.name == "C");
  CHECK(reaction.outputs[1].count.name == "n");
  CHECK(parse_reaction("0 -> A").inputs.empty());
  CHECK(parse_reaction("2A->").inputs[0].place.name == "A");
}

TEST_CASE("a dot names a member") {
  const Syntax member = parse_expression("I[a, 2].id");
  CHECK(member.kind == Syntax::Kind::member);
  CHECK(member.name == "id");
  CHECK(member.children.at(0).name == "I");
  CHECK(member.children.at(0).children.size() == 2);
  CHECK(parse_statements("job.size += 1").at(0).target.kind == Syntax::Kind::member);
  CHECK(parse_reaction("-> m.n S[m.herd]").outputs.at(0).count.name == "n");
  CHECK(parse_range("a..b").second.name == "b");
  CHECK_THROWS_WITH(parse_expression("job."), ContainsSubstring("a name after the dot"));
  CHECK_THROWS_WITH(net_observing("A.size"), ContainsSubstring("'A' has no member 'size'"));
}

TEST_CASE("a syntax error gives its place, its column and what was expected") {
  const auto parse = [](const std::string& text) { return parse_expression({text, {"m.toml", 7}}); };
  CHECK_THROWS_WITH(parse("1 + * 2"), ContainsSubstring("m.toml:7") && ContainsSubstring("column 5"));
  CHECK_THROWS_WITH(parse("(1 + 2"), ContainsSubstring("expected ')' but the text ends"));
  CHECK_THROWS_WITH(parse("1 < 2 < 3"), ContainsSubstring("do not chain"));
  CHECK_THROWS_WITH(parse("a = b"), ContainsSubstring("written =="));
  CHECK_THROWS_WITH(parse("1e999"), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(parse("x['a]"), ContainsSubstring("no closing quote"));
  CHECK_THROWS_WITH(parse("2 × 3"), ContainsSubstring("'×'"));
  CHECK_THROWS_WITH(parse_reaction("A + -> B"), ContainsSubstring("expected a place"));
  CHECK_THROWS_WITH(parse_statements("for g in kind A += 1"), ContainsSubstring("expected ':'"));
}

TEST_CASE("lane programs give just what the scalar evaluator gives") {
  const Net net = net_observing("A");
  on_every_instruction_set([&](const std::string&) {
    RandomFormulas random;
    std::size_t wrong = 0;
    for (int n = 0; n < 600; ++n) {
      // Several formulas in one program share parts and temporary rows.
      LaneGraph graph(net);
      const std::array formulas{random.next(), random.next(), random.next()};
      std::vector<Row> rows;
      for (const Formula& formula : formulas) rows.push_back(graph.output(graph.add(formula)));
      const LaneProgram program = graph.program();
      LaneTable table(graph.layout);
      table.reset(std::size_t{1} << n % 7);
      for (std::size_t lane = 0; lane < table.width(); ++lane)
        for (Row slot = 0; slot < RandomFormulas::slots; ++slot) table.at(slot, lane) = random.number();
      table.run(program);
      for (std::size_t lane = 0; lane < table.width(); ++lane) {
        for (std::size_t k = 0; k < rows.size(); ++k) {
          const double wanted = evaluate(formulas[k], table.state(lane)), value = table.at(rows[k], lane);
          if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
          UNSCOPED_INFO("program " << n << " gives " << value << " for " << wanted);
          ++wrong;
        }
      }
    }
    CHECK(wrong == 0);
  });
}
