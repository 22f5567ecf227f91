#include "law_support.hpp"

using namespace law_tests;

namespace {

Call two_part_mixture() {
  return Call("mixture")
      .vector("weights", {1, 3})
      .laws({Call("gamma", {{"shape", 2}, {"rate", 4}}), Call("uniform", {{"low", 0}, {"high", 5}, {"shift", 0.25}})});
}

std::vector<Call> smooth_calls() {
  return {Call("exponential", {{"rate", 2}}),
          Call("exponential", {{"mean", 2}}),
          Call("gamma", {{"shape", 3}, {"scale", 2}}),
          Call("gamma", {{"rate", 2}, {"shape", 0.4}}),
          Call("gamma", {{"mean", 2}, {"sd", 0.1}}),
          Call("gamma", {{"shape", 2.5}, {"mean", 2}, {"lower", 0.5}, {"upper", 3}, {"shift", 1}}),
          Call("weibull", {{"shape", 1.5}, {"scale", 2}}),
          Call("weibull", {{"shape", 0.7}, {"mean", 2}}),
          Call("lognormal", {{"mu", -1}, {"sigma", 0.5}}),
          Call("lognormal", {{"mean", 2}, {"sd", 1}}),
          Call("normal", {{"mean", 1}, {"sd", 2}}),
          Call("normal", {{"mean", 1}, {"sd", 2}, {"lower", -1}}),
          Call("uniform", {{"low", 1}, {"high", 2}}),
          Call("loguniform", {{"low", 1}, {"high", 20}}),
          Call("triangular", {{"low", 1}, {"mode", 2}, {"high", 4}}),
          Call("beta", {{"alpha", 2}, {"beta", 3}, {"scale", 2}}),
          Call("beta", {{"mean", 0.3}, {"sd", 0.1}}),
          Call("pareto", {{"shape", 2}, {"scale", 3}}),
          Call("loglogistic", {{"shape", 2}, {"scale", 3}}),
          Call("gompertz", {{"shape", 0.2}, {"rate", 0.1}}),
          Call("gompertz", {{"shape", 0}, {"rate", 0.5}}),
          Call("inverse_gaussian", {{"mean", 2}, {"sd", 3}}),
          Call("frechet", {{"shape", 2}, {"scale", 3}}),
          Call("rayleigh", {{"sigma", 2}}),
          Call("piecewise").vector("times", {0.1, 1}).vector("rates", {0.5, 2}),
          Call("mixture")
              .vector("weights", {1, 3})
              .laws({Call("exponential", {{"rate", 2}}), Call("rayleigh", {{"scale", 1}})}),
          Call("ph").matrix("A", 2, {-3, 1, 0.5, -2}).vector("alpha", {0.4, 0.6})};
}

void check_refused(const Call& call, const std::string& words) {
  CAPTURE(words);
  CHECK_THROWS_AS(call.make(), InputError);
  CHECK_THROWS_WITH(call.make(), ContainsSubstring(words));
}

}  // namespace

TEST_CASE("Every way of writing a law gives the same law", "[laws]") {
  CHECK(Call("exponential", {{"mean", 4}}).make() == laws::exponential(0.25));
  CHECK(Call("gamma", {{"rate", 4}, {"shape", 3}}).make() == laws::gamma(3, 0.25));
  CHECK(Call("gamma", {{"mean", 4}, {"sd", 2}}).make() == laws::gamma(4, 1));
  CHECK(Call("erlang", {{"shape", 4}, {"mean", 2}}).make() == laws::erlang(4, 0.5));
  CHECK(Call("weibull", {{"shape", 4}, {"rate", 2}}).make() == laws::weibull(4, 0.5));
  CHECK(Call("lognormal", {{"median", 1}, {"sigma", 2}}).make() == laws::lognormal(0, 2));
  CHECK(Call("beta", {{"alpha", 1}, {"beta", 2}}).make() == laws::beta(1, 2, 1));
  CHECK(Call("inverse_gaussian", {{"mean", 4}, {"sd", 2}}).make() == laws::inverse_gaussian(4, 16));
  CHECK(Call("fixed", {{"", 4}}).make() == laws::fixed(4));
  CHECK(Call("never").make() == Law());
  CHECK(mean(Call("weibull", {{"shape", 0.7}, {"mean", 2}}).make()) == Approx(2));
  CHECK(mean(Call("beta", {{"mean", 0.3}, {"sd", 0.1}}).make()) == Approx(0.3));
  CHECK(mean(Call("empirical").vector("", {1, 2, 6}).make()) == Approx(3));
  const Law lognormal = Call("lognormal", {{"mean", 2}, {"sd", 1}}).make();
  CHECK(mean(lognormal) == Approx(2));
  CHECK(lognormal.parameters[1] == Approx(std::sqrt(std::log(1.25))));
}

TEST_CASE("Truncation comes before the shift, in whichever order they are written", "[laws]") {
  const Law law = Call("gamma", {{"shift", 3}, {"upper", 2.5}, {"shape", 2}, {"scale", 1}, {"lower", 0.6}}).make();
  const auto whole = [](double x) { return (1 + x) * std::exp(-x); };
  CHECK(survival(law, 4) == within((whole(1) - whole(2.5)) / (whole(0.6) - whole(2.5)), 1e-13));
  CHECK(first_age(law) == 3.6);
  CHECK(last_age(law) == 5.5);
  CHECK(describe(law) == "gamma(shape=2, scale=1, lower=0.6, upper=2.5, shift=3)");
}

TEST_CASE("A value may be negative, and a delay may not", "[laws]") {
  const Call normal("normal", {{"mean", 0}, {"sd", 1}}), uniform("uniform", {{"low", -1}, {"high", 1}});
  CHECK(survival(normal.make(), 0) == 1);
  CHECK(describe(normal.make()) == "normal(mean=0, sd=1, lower=0)");
  CHECK(survival(normal.make(LawUse::value), 0) == Approx(0.5));
  CHECK(inverse_survival(uniform.make(LawUse::value), 0.75) == -0.5);
  CHECK(inverse_survival(Call("mixture").vector("weights", {1, 1}).laws({normal, uniform}).make(LawUse::value), 0.8) <
        -0.5);
  check_refused(uniform, "low must be");
  check_refused(Call("exponential", {{"rate", 1}, {"shift", -1}}), "shift");
  CHECK(first_age(Call("exponential", {{"rate", 1}, {"lower", 1}, {"shift", -1}}).make()) == 0);
}

TEST_CASE("A form knows its ties, phases and supports", "[laws]") {
  const Call call = two_part_mixture();
  const LawForm form(call.call);
  CHECK(describe(call.make()) ==
        "mixture(weights=[0.25, 0.75], laws=[gamma(shape=2, scale=0.25), uniform(low=0, high=5, shift=0.25)])");
  REQUIRE(form.size() == 7);
  for (std::size_t i = 0; i < form.size(); ++i) CHECK(form.moves_support(i) == (i >= 4));
  CHECK_FALSE(form.can_tie());
  CHECK_FALSE(form.carries_phase());
  CHECK(LawForm(Call("mixture").vector("weights", {1}).laws({Call("fixed", {{"", 1}})}).call).can_tie());
  CHECK(LawForm(Call("map").matrix("D0", 1, {-1}).matrix("D1", 1, {1}).call).carries_phase());
  CHECK(is_law_name("weibull"));
  CHECK_FALSE(is_law_name("binomial"));
}

TEST_CASE("Bad calls are refused with the cause", "[laws]") {
  check_refused(Call("wiebull"), "did you mean 'weibull'");
  check_refused(Call("weibull", {{"shpae", 1}, {"scale", 1}}), "did you mean 'shape'");
  check_refused(Call("weibull", {{"shape", 1}}), "weibull(shape=, scale=)");
  check_refused(Call("weibull", {{"", 1}, {"", 2}}), "need names");
  check_refused(Call("weibull", {{"shape", -1}, {"scale", 1}}), "weibull: shape must be positive");
  check_refused(Call("gamma", {{"shape", 1}, {"scale", 1}, {"rate", 1}}), "do not define it");
  check_refused(Call("gamma", {{"shape", 1}, {"shape", 1}}), "shape is given twice");
  check_refused(Call("gamma", {{"mean", 1}, {"sd", NAN}}), "sd must be");
  check_refused(Call("gamma", {{"shape", 1}}).vector("scale", {1, 2}), "scale must be a number");
  check_refused(Call("erlang", {{"shape", 1.5}, {"rate", 1}}), "whole number");
  check_refused(Call("uniform", {{"low", 2}, {"high", 1}}), "less than high");
  check_refused(Call("triangular", {{"low", 0}, {"mode", 2}, {"high", 1}}), "mode");
  check_refused(Call("beta", {{"mean", 0.5}, {"sd", 0.6}}), "sd^2");
  check_refused(Call("uniform", {{"low", 0}, {"high", 1}, {"lower", 2}}), "no probability");
  check_refused(Call("exponential", {{"rate", 1}, {"lower", 2}, {"upper", 1}}), "no probability");
  check_refused(Call("exponential", {{"rate", 1}, {"upper", NAN}}), "no probability");
  check_refused(Call("piecewise").vector("times", {1, 1}).vector("rates", {1, 2}), "times must increase");
  check_refused(Call("piecewise").vector("times", {1}).vector("rates", {1, 2}), "equally long");
  check_refused(Call("empirical").vector("values", {1, -1}), "values must be");
  check_refused(Call("empirical").vector("values", {1, 2}).vector("weights", {0, 0}), "sum of weights");
  check_refused(Call("mixture").vector("weights", {1, 1}).laws({Call("never")}), "weights has 2 entries");
  const Call poisson = Call("map").matrix("D0", 1, {-1}).matrix("D1", 1, {1});
  check_refused(Call("mixture").vector("weights", {1}).laws({poisson}), "cannot be mixed");
  check_refused(Call(poisson).matrix("D3", 1, {1}), "none left out");
  check_refused(Call(poisson).number("stationary", 2), "0 or 1");
  check_refused(Call(poisson).number("stationary", 1).number("shift", 1), "cannot be combined");
}

TEST_CASE("Slopes match finite differences", "[laws]") {
  for (const Call& call : smooth_calls()) {
    const LawForm form(call.call);
    const Law law = call.make();
    // alpha's entries cannot move singly.
    const std::size_t free = call.call.name == "ph" ? 4 : form.size();
    for (const double left : {0.95, 0.6, 0.2, 0.01}) {
      const double age = inverse_survival(law, left), step = 1e-7;
      // One direction for each value, and a last one for the age.
      for (std::size_t i = 0; i <= free; ++i) {
        CAPTURE(call_text(law), age, i);
        std::vector<double> direction(form.size()), below = call.values, above = call.values;
        const double age_slope = i == free;
        if (i < free) direction[i] = 1, below[i] -= step, above[i] += step;
        const auto difference = [&](double (*function)(const Law&, double)) {
          const double change =
              function(form.make(above), age + age_slope * step) - function(form.make(below), age - age_slope * step);
          return Approx(change / (2 * step)).epsilon(1e-4).margin(1e-6);
        };
        const LawSlopes found = slopes(form.tangent(call.values, direction), age, age_slope);
        CHECK(found.log_density == difference(log_density));
        CHECK(found.integrated_hazard == difference(integrated_hazard));
      }
    }
  }
}

TEST_CASE("Slopes of laws with tables are right at any scale", "[laws]") {
  const double tiny = GENERATE(1e-300, 1e-12, 1e-9, 1e-6, 1e-3);
  CAPTURE(tiny);
  const auto slopes_of = [](const Call& call, const std::vector<double>& direction, double age, double age_slope = 0) {
    return slopes(LawForm(call.call).tangent(call.values, direction), age, age_slope);
  };
  const Call centred("lognormal", {{"mu", tiny}, {"sigma", 1}}), narrow("normal", {{"mean", 1e9}, {"sd", 1}});
  const Call quick("exponential", {{"rate", 1}}), slow("exponential", {{"rate", 0.5}});
  CHECK(slopes_of(Call("mixture").vector("weights", {1}).laws({centred}), {0, 1, 0}, 3).log_density ==
        within(std::log(3) - tiny, 1e-9));
  // A rare part, as it is seen at its own ages and at the others'.
  const Call rare = Call("mixture").vector("weights", {tiny, 1}).laws({narrow, quick});
  CHECK(slopes_of(rare, {1, 0, 0, 0, 0}, 2).log_density == within(-1 / (1 + tiny), 1e-9));
  CHECK(slopes_of(rare, {0, 0, 1, 0, 0}, 1e9 + 2).log_density == within(2, 1e-9));
  const Call late = Call("piecewise").vector("times", {0, 1}).vector("rates", {1, tiny});
  CHECK(slopes_of(late, {0, 0, 0, 1}, 10).integrated_hazard == within(9, 1e-9));

  // A phase-type law of two unconnected phases is a mixture.
  const Call phases = Call("ph").vector("alpha", {tiny, 1 - tiny}).matrix("A", 2, {-0.5, 0, 0, -1});
  const Call mixed = Call("mixture").vector("weights", {tiny, 1 - tiny}).laws({slow, quick});
  CHECK(slopes_of(phases, {1, -1, 0, 0, 0, 0}, 3).log_density ==
        within(slopes_of(mixed, {1, -1, 0, 0}, 3).log_density, 1e-5));
  CHECK(slopes_of(phases, std::vector<double>(6), 3, 1e12).log_density ==
        within(slopes_of(mixed, std::vector<double>(4), 3, 1e12).log_density, 1e-6));
  // A rare detour through a phase of the same rate of exit changes nothing.
  const Call detour = Call("ph").vector("alpha", {1, 0}).matrix("A", 2, {-1 - tiny, tiny, 0, -1});
  CHECK(slopes_of(detour, {0, 0, -1, 1, 0, 0}, 3).log_density == Approx(0).margin(1e-5));
  CHECK(slopes_of(detour, {0, 0, 0, 1, 0, 0}, 3).integrated_hazard == within(-3, 1e-2));
}

TEST_CASE("Slopes are finite at the edges", "[laws]") {
  const std::vector<double> ones{1, 1}, first{1, 0, 0, 0};
  const Call weibull("weibull", {{"shape", 0.5}, {"scale", 2}}), rate("exponential", {{"rate", 0}});
  CHECK(LawForm(weibull.call).slopes(weibull.values, ones, 0).integrated_hazard == 0);
  CHECK_THROWS_WITH(LawForm(rate.call).slopes(rate.values, ones, 3), ContainsSubstring("biased"));
  const Call mixed = Call("mixture")
                         .vector("weights", {0, 1})
                         .laws({Call("exponential", {{"rate", 1}}), Call("exponential", {{"rate", 2}})});
  CHECK(LawForm(mixed.call).slopes(mixed.values, first, 1).integrated_hazard == within(1 - std::exp(1), 1e-6));
}
