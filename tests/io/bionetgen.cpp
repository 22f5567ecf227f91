// What BioNetGen networks do once they are imported.
#include <clockrace/io/model/overrides.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "catch.hpp"
#include "model_runs.hpp"
#include "statistics.hpp"

using namespace model_runs;

namespace {

// Two fixed species, whose reaction makes a third.
std::string network(const std::string& reaction, const std::string& parameters = "", const std::string& blocks = "") {
  return fmt::format(
      "begin parameters\nk 3\nK 20\nn 2.5\n{}\nend parameters\n{}\nbegin species\n1 $S() 30\n2 $E() 8\n3 P() 0\n"
      "end species\nbegin reactions\n1 {}\nend reactions\nbegin groups\n1 Made 3\n2 Substrate 1\nend groups\n",
      parameters, blocks, reaction);
}

ModelDescription imported(const std::string& net, const std::string& toml = "") {
  return read_model(
      ModelFiles{"m.toml", {{"m.toml", "import = 'm.net'\nrun.times = [0, 1]\n" + toml}, {"m.net", net}}});
}

double made(const std::string& net, const std::string& toml = "") {
  return run(imported(net, toml), "ode").last("Made")[0];
}

}  // namespace

TEST_CASE("BioNetGen's rate laws have their published forms", "[bionetgen]") {
  const double free_substrate = (2 + std::sqrt(2 * 2 + 4 * 30 * 20.0)) / 2;
  const auto [reaction, flux, hazard] = GENERATE_COPY(table<std::string, double, double>({
      {"1,2 3 Ele k", 720, 720},
      {"1,2 3 Sat k", 3, 3},
      {"1,1 3 0.5*Sat k", 1.5, 1.5},
      {"1,2 3 2*Sat k K", 1440.0 / 50, 1440.0 / 50},
      {"1,2 3 Sat k K n", 720 / 50.0 / 10.5, 720 / 50.0 / 10.5},
      {"1,1 3 Sat K k", 20 * 900 / 33.0, 20 * 870 / 33.0},
      {"1,2 2,3 MM k K", 24 * free_substrate / (20 + free_substrate), 24 * free_substrate / (20 + free_substrate)},
      {"1,2 2,3 Hill k K n", 24 / (1 + std::pow(20 / 30.0, 2.5)), 24 / (1 + std::pow(20 / 30.0, 2.5))},
      {"3,2 2 Hill k K 0.5", 0, 0},
  }));
  CAPTURE(reaction);
  CHECK(made(network(reaction)) == Approx(flux).epsilon(1e-7));
  CHECK(made(network(reaction), "tokens_per_unit = 50") == Approx(flux).epsilon(1e-7));
  const double mean = statistics::mean(run(imported(network(reaction)), "auto", {1000}).last("Made"));
  CHECK(std::abs(mean - hazard) <= 4 * std::sqrt(hazard / 1000));
}

TEST_CASE("BioNetGen's functions and tables of points are read", "[bionetgen]") {
  const auto [formula, flux] = GENERATE(table<std::string, double>({
      {"_pi*ln(_e)", std::numbers::pi},
      {"sum(1,k,K)/avg(1,k)", 12},
      {"tfun([0,0.5,1],[0,4,0],time)/2", 1},
      {"tfun([0, 0.25], [8, 4], t, method=>\"step\")", 5},
      {"tfun([0,40],[0,4],Substrate)", 3},
  }));
  CHECK(made(network("0 3 f", "", "begin functions\n1 f() " + formula + "\nend functions")) ==
        Approx(flux).epsilon(1e-6));
}

TEST_CASE("a BioNetGen group may have a parameter's name, which formulas then mean", "[bionetgen]") {
  const std::string net = network("0 3 f", "Made 7", "begin functions\n1 f() Made\nend functions");
  CHECK(made(net) == Approx(7));
  CHECK(made(net, "parameters.Made_ = 2") == Approx(2));
}

TEST_CASE("BioNetGen's seed amounts are rounded where counts are whole, but never to 0", "[bionetgen]") {
  const std::string net =
      "begin parameters\n1 a 60.5\nend parameters\nbegin energy patterns\n1 A() 0\nend energy patterns\n"
      "begin species\n1 A() a\nend species\n";
  CHECK(run(imported(net)).last("X")[0] == 61);
  CHECK(run(imported(net, "sweep.grid.a = [0, 0.5, 2.4]")).last("X") == std::vector<double>{0, 1, 2});
  CHECK(run(imported(net), "ode").last("X")[0] == 60.5);
  CHECK_THROWS_WITH(run(imported(net, "parameters.a = 0.4")), ContainsSubstring("tokens_per_unit"));
}

TEST_CASE("a volume that BioNetGen's rates hold as a number cannot be changed", "[bionetgen]") {
  const std::string sizes = "r 2\nvol r^3";
  for (const std::string& net : {network("1,2 3 0.125*k #_R1 unit_conversion=1/vol", sizes),
                                 network("1,2 3 0.125*k", sizes, "begin compartments\ncell 3 vol\nend compartments"),
                                 network("1,2 3 c", "r 2\nvol 8\nc k/8\nd 1 # ConstantExpression")}) {
    CAPTURE(net);
    CHECK(made(net, "parameters.k = 1") == Approx(30));
    for (const char* change :
         {"parameters.vol = 5", "parameters.r = 5", "sweep.grid.vol = [1, 2]",
          "parameters.vol.draw = 'exponential(mean=1)'", "transitions.a = { at = 1, do = ['r = 1'] }"})
      CHECK_THROWS_WITH(made(net, change), ContainsSubstring("only as a number"));
    ModelDescription model = imported(net);
    apply({{{"vol", "5"}}}, model);
    CHECK_THROWS_WITH(compile(model), ContainsSubstring("--set vol"));
  }
}
