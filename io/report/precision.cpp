#include <clockrace/io/report/precision.hpp>

#include <clockrace/io/report/estimates.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

double half_width(const Estimate& estimate) {
  return std::max(estimate.high - estimate.mean, estimate.mean - estimate.low);
}

// Values that are all equal may yet hide a rare event, so they count as exact only when they are many. A sample that
// lacks its long tail looks precise too soon, so Student's interval counts only once enough replicates carry it.
double replicates_needed(const Estimate& estimate, const Precision& precision, std::uint64_t replicates) {
  constexpr double enough_equal = 4096, enough_hits = 128;
  const double wanted = precision.half_width * (precision.is_relative ? std::abs(estimate.mean) : 1);
  if (!(wanted > 0)) return INFINITY;
  if (estimate.doubt == Doubt::no_spread) return enough_equal;
  if (std::isnan(estimate.low)) return INFINITY;
  const double for_width = std::pow(half_width(estimate) / wanted, 2);
  const double for_hits = estimate.hits > 0 && !looks_binary(estimate) ? enough_hits / estimate.hits : 0;
  return static_cast<double>(replicates) * std::max(for_width, for_hits);
}

std::string describe(const Estimate& estimate) {
  if (std::isnan(estimate.mean)) return "has no value";
  if (std::isnan(estimate.low)) return fmt::format("is {:.4g}, with no interval", estimate.mean);
  return fmt::format("is {:.4g} ± {:.2g}", estimate.mean, half_width(estimate));
}

}  // namespace

PrecisionCheck check_precision(ResultReader& reader, const Precision& precision) {
  const ResultContents& contents = reader.contents();
  const ResultSelection selection(reader, {.times = "last"});
  const Quantity quantity = selection.quantity(precision.of);
  Estimator estimator(reader, selection);
  PrecisionCheck check;
  for (std::uint64_t scenario = 0; scenario < contents.scenarios; ++scenario) {
    for_each_cell_group(
        quantity, selection.times.list(), selection.elements(quantity), estimator.most_cells(), [&](Cells cells) {
          const std::vector<Estimate> estimates = estimator.estimate(quantity, scenario, cells, {}).cells;
          for (std::size_t i = 0; i < cells.size(); ++i) {
            const double needed = replicates_needed(estimates[i], precision, contents.replicates);
            if (needed <= check.needed) continue;
            check = {needed,
                     fmt::format("{}{} {}", selection.title(quantity, cells[i] % quantity.elements),
                                 contents.scenarios > 1 ? fmt::format(" in scenario {}", scenario) : "",
                                 describe(estimates[i])),
                     !(std::abs(estimates[i].mean) > 0)};
          }
        });
  }
  return check;
}

}  // namespace clockrace
