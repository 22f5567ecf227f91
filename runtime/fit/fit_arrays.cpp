#include <clockrace/runtime/fit/fit_arrays.hpp>

namespace clockrace {

std::vector<FixedArray> fit_arrays(const std::vector<ScenarioFit>& fits, const std::vector<std::uint32_t>& fit_of,
                                   bool maximum) {
  std::vector<FixedArray> arrays;
  const auto by_scenario = [&](const std::string& name, auto value_of) {
    FixedArray& array = arrays.emplace_back(FixedArray{"fit/" + name, {"scenario"}, {fit_of.size()}});
    array.whole = std::is_integral_v<std::decay_t<std::invoke_result_t<decltype(value_of), const FitSummary&>>>;
    for (const std::uint32_t fit : fit_of)
      array.values.push_back(static_cast<double>(std::invoke(value_of, fits[fit].summary)));
  };
  by_scenario("converged", [](const FitSummary& summary) { return summary.shortfall.empty(); });
  by_scenario("particles", &FitSummary::particles);
  by_scenario("iterations", &FitSummary::iterations);
  by_scenario("acceptance", &FitSummary::acceptance);
  by_scenario("least_effective_size", &FitSummary::effective_size);
  by_scenario("greatest_r_hat", &FitSummary::r_hat);
  if (maximum) {
    by_scenario("log_likelihood", &FitSummary::log_likelihood);
    by_scenario("log_likelihood_se", &FitSummary::log_likelihood_se);
  }
  arrays.push_back({"fit/number", {"scenario"}, {fit_of.size()}, {fit_of.begin(), fit_of.end()}, {}, {}, true});

  const std::size_t count = fits[0].summary.parameters.size();
  if (count == 0) return arrays;
  const std::string parameter = "fit/parameter";
  arrays.push_back({parameter, {parameter}, {count}});
  for (const FittedParameter& fitted : fits[0].summary.parameters) arrays.back().texts.push_back(fitted.name);
  const auto by_parameter = [&](const std::string& name, double FittedParameter::*member) {
    FixedArray& array = arrays.emplace_back(FixedArray{"fit/" + name, {"scenario", parameter}, {fit_of.size(), count}});
    for (const std::uint32_t fit : fit_of)
      for (const FittedParameter& fitted : fits[fit].summary.parameters) array.values.push_back(fitted.*member);
  };
  by_parameter("estimate", &FittedParameter::estimate);
  by_parameter("se", &FittedParameter::se);
  by_parameter("lower", &FittedParameter::lower);
  by_parameter("upper", &FittedParameter::upper);
  if (maximum) return arrays;
  by_parameter("effective_size", &FittedParameter::effective_size);
  by_parameter("r_hat", &FittedParameter::r_hat);
  FixedArray& prior = arrays.emplace_back(
      FixedArray{"fit/prior", {"scenario", "fit/draw", parameter}, {fit_of.size(), stored_prior_draws, count}});
  for (const std::uint32_t fit : fit_of) std::ranges::copy(fits[fit].prior, std::back_inserter(prior.values));
  return arrays;
}

}  // namespace clockrace
