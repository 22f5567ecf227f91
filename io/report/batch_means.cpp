// The stored batches are joined four at a time. Their own correlation tells whether those are long enough.
#include <clockrace/io/report/batch_means.hpp>

#include <clockrace/runtime/study/shaped.hpp>

namespace clockrace {
namespace {

constexpr std::size_t used_batches = 20, joined = stored_batches / used_batches;
constexpr double most_correlation = 0.5;

using ByBatch = xt::xtensor<double, 2>;  // [batch, cell]

std::string array_of(const char* group, const Quantity& quantity) {
  return group +
         (quantity.kind == Quantity::Kind::tally ? quantity.name : quantity.array.substr(quantity.array.find('/') + 1));
}

ByBatch read_batches(ResultReader& reader, const char* group, const Quantity& quantity, std::uint64_t scenario,
                     Cells cells) {
  std::vector<std::uint64_t> all;
  for (std::uint64_t batch = 0; batch < stored_batches; ++batch)
    for (const std::uint64_t cell : cells) all.push_back(batch * quantity.elements + cell);
  std::vector<double> values;
  read_cells(reader, array_of(group, quantity), quantity, stored_batches, {scenario, scenario + 1}, all, values);
  return shaped(values, stored_batches, cells.size());
}

// A tally's mean is a ratio, m = sum(S) / sum(N), whose error is that of the mean of (S - m N) / mean(N).
ByBatch terms_of(ResultReader& reader, const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  if (quantity.kind != Quantity::Kind::tally) return read_batches(reader, batch_values, quantity, scenario, cells);
  const ByBatch sums = read_batches(reader, batch_sums, quantity, scenario, cells),
                counts = read_batches(reader, batch_counts, quantity, scenario, cells);
  const xt::xtensor<double, 1> sum = xt::sum(sums, {0}), count = xt::sum(counts, {0});
  return (sums - sum / count * counts) / (count / static_cast<double>(stored_batches));
}

void give_interval(const xt::xtensor<double, 1>& terms, Estimate& estimate) {
  const double mean = xt::mean(terms)();
  double squares = 0, products = 0, sizes = 0, joined_squares = 0, joined_sum = 0;
  for (std::size_t k = 0; k < stored_batches; ++k) {
    const double deviation = terms[k] - mean;
    squares += deviation * deviation;
    sizes += std::abs(deviation);
    if (k > 0) products += deviation * (terms[k - 1] - mean);
    joined_sum += deviation / joined;
    if (k % joined == joined - 1) joined_squares += std::pow(std::exchange(joined_sum, 0), 2);
  }
  const bool is_flat = squares <= 1e-24 * estimate.mean * estimate.mean;
  const double error = is_flat ? 0 : std::sqrt(joined_squares / (used_batches - 1) / used_batches);
  // About how many batches carry the spread, in units of the joined ones.
  const double hits = sizes * sizes / squares / joined;
  const Estimate found =
      Intervals().of({.count = used_batches, .mean = estimate.mean, .error = error, .hits = hits}, Support::real);
  estimate.error = error;
  estimate.low = found.low;
  estimate.high = found.high;
  estimate.doubt = std::isnan(squares) ? Doubt::few_hits : found.doubt;
  if (!is_flat && products > most_correlation * squares) withhold(estimate, Doubt::correlated_batches);
}

}  // namespace

bool has_batches(ResultReader& reader, const Quantity& quantity) {
  return reader.contents().replicates == 1 && quantity.is_answer() &&
         reader.has(array_of(quantity.kind == Quantity::Kind::tally ? batch_sums : batch_values, quantity));
}

void use_batch_means(ResultReader& reader, const Quantity& quantity, std::uint64_t scenario,
                     std::optional<std::uint64_t> versus, Cells cells, std::vector<Estimate>& estimates) {
  const auto has_stopped = [&](std::uint64_t path) {
    return reader.read("outcome/status", {path, path + 1})[0] == static_cast<double>(Status::stopped);
  };
  if (has_stopped(scenario) || (versus && has_stopped(*versus))) {
    for (Estimate& estimate : estimates) withhold(estimate, Doubt::stopped_early);
    return;
  }
  ByBatch terms = terms_of(reader, quantity, scenario, cells);
  if (versus) terms -= terms_of(reader, quantity, *versus, cells);
  for (std::size_t i = 0; i < cells.size(); ++i)
    if (!std::isnan(estimates[i].mean)) give_interval(xt::col(terms, static_cast<std::ptrdiff_t>(i)), estimates[i]);
}

}  // namespace clockrace
