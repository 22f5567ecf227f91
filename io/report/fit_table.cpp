#include <clockrace/io/report/fit_table.hpp>

#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <cmath>

namespace clockrace {

FitSummary read_fit(ResultReader& reader, std::uint64_t scenario) {
  const auto own = [&](const std::string& name, std::size_t count = 1) {
    if (!reader.has("fit/" + name)) return std::vector<double>(count, NAN);
    return reader.read("fit/" + name, {scenario * count, (scenario + 1) * count});
  };
  FitSummary fit{.shortfall = own("converged")[0] == 0 ? "the fit has not converged" : "",
                 .particles = static_cast<std::uint64_t>(own("particles")[0]),
                 .iterations = static_cast<std::uint64_t>(own("iterations")[0]),
                 .acceptance = own("acceptance")[0],
                 .effective_size = own("least_effective_size")[0],
                 .r_hat = own("greatest_r_hat")[0],
                 .log_likelihood = own("log_likelihood")[0],
                 .log_likelihood_se = own("log_likelihood_se")[0]};
  if (!reader.has("fit/parameter")) return fit;
  const std::vector<std::string>& names = reader.labels("fit/parameter");
  const std::size_t count = names.size();
  const std::vector<double> estimate = own("estimate", count), se = own("se", count), lower = own("lower", count),
                            upper = own("upper", count), size = own("effective_size", count),
                            r_hat = own("r_hat", count);
  for (std::size_t p = 0; p < count; ++p)
    fit.parameters.push_back({names[p], estimate[p], se[p], lower[p], upper[p], size[p], r_hat[p]});
  return fit;
}

std::vector<std::uint64_t> fitted_scenarios(ResultReader& reader) {
  const std::vector<double> numbers = reader.read("fit/number", {0, reader.contents().scenarios});
  std::vector<std::uint64_t> firsts;
  for (std::uint64_t scenario = 0; scenario < numbers.size(); ++scenario)
    if (numbers[scenario] == static_cast<double>(firsts.size())) firsts.push_back(scenario);
  return firsts;
}

std::string describe_fit(const FitSummary& fit, bool maximum) {
  if (maximum)
    return fmt::format(
        "At the maximum the log-likelihood is {:.3f}{}.", fit.log_likelihood,
        fit.log_likelihood_se > 0 ? fmt::format(", with a standard error of {:.2g}", fit.log_likelihood_se) : "");
  if (fit.iterations == 0) return "Nothing is random, so every replicate is the same until the data end.";
  return fmt::format(
      "Each chain ran {} with {}, and {:.0f}% were accepted. The draws are worth {} independent ones, and R-hat is "
      "{:.3f}.",
      counted(fit.iterations, "iteration"), counted(fit.particles, "particle"), 100 * fit.acceptance,
      with_commas(static_cast<std::uint64_t>(fit.effective_size)), fit.r_hat);
}

std::vector<std::vector<std::string>> fit_table(const FitSummary& fit, bool maximum) {
  using Row = std::vector<std::string>;
  std::vector<Row> rows{maximum ? Row{"parameter", "estimate", "se", "95% interval"}
                                : Row{"parameter", "mean", "sd", "95% interval", "effective size", "R-hat"}};
  for (const FittedParameter& parameter : fit.parameters) {
    const bool is_known = !std::isnan(parameter.se);
    // As many digits as it takes to show a tenth of the standard error.
    const double ratio = parameter.se > 0 ? std::abs(parameter.estimate) / parameter.se : 1e3;
    const int digits = std::clamp(3 + static_cast<int>(std::log10(std::max(ratio, 1.0))), 3, 12);
    Row& row = rows.emplace_back(Row{parameter.name, fmt::format("{:.{}g}", parameter.estimate, digits)});
    row.push_back(is_known ? fmt::format("{:.2g}", parameter.se) : "none");
    row.push_back(is_known  ? fmt::format("{0:.{2}g} to {1:.{2}g}", parameter.lower, parameter.upper, digits)
                  : maximum ? "the data leave it open, or it is at its prior's edge"
                            : "none");
    if (!maximum)
      row.insert(row.end(), {fmt::format("{:.0f}", parameter.effective_size), fmt::format("{:#.4g}", parameter.r_hat)});
  }
  return rows;
}

}  // namespace clockrace
