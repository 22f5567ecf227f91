#include <clockrace/io/report/estimates.hpp>

#include <fmt/format.h>
#include <boost/math/distributions/students_t.hpp>

#include <cmath>
#include <limits>

namespace clockrace {
namespace {

using Kind = Quantity::Kind;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t batch_values = 1 << 20;
constexpr std::size_t cells_at_once = 2048;  // each may need a histogram

bool has_failed(double status) { return failed(static_cast<Status>(status)); }
bool has_stopped(double status) { return status == static_cast<double>(Status::stopped); }

void drop_rows(Batch& batch, const std::vector<bool>& dropped) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < batch.rows; ++row) {
    if (dropped[row]) continue;
    if (kept < row) {
      std::copy_n(&batch.values[row * batch.cells], batch.cells, &batch.values[kept * batch.cells]);
      if (!batch.weights.empty()) batch.weights[kept] = batch.weights[row];
    }
    ++kept;
  }
  batch.rows = kept;
  batch.values.resize(kept * batch.cells);
  if (!batch.weights.empty()) batch.weights.resize(kept);
}

// Replaces each value by change(value, row, cell).
template <class Change>
void transform(Batch& batch, Change change) {
  for (std::size_t row = 0; row < batch.rows; ++row)
    for (std::size_t cell = 0; cell < batch.cells; ++cell) {
      double& value = batch.values[row * batch.cells + cell];
      value = change(value, row, cell);
    }
}

Estimates from_moments(SampleMoments moments) {
  Estimates estimates{moments.count, std::move(moments.mean), moments.sd, moments.sd};
  for (double& error : estimates.error) error /= std::sqrt(static_cast<double>(moments.count));
  return estimates;
}

void forget(std::vector<double>& values) { std::fill(values.begin(), values.end(), not_a_number); }

}  // namespace

Estimator::Estimator(ResultReader& reader)
    : reader_(reader),
      contents_(reader.contents()),
      weighted_(reader.has("outcome/log_weight")),
      has_summary_(reader.has("summary/count")) {}

bool Estimator::has_values(const Quantity& quantity) const { return !(quantity.timed() && contents_.summary_only); }

std::size_t Estimator::most_cells() const {
  return std::clamp<std::size_t>(batch_values / contents_.replicates, cells_at_once, 16 * cells_at_once);
}

Range Estimator::paths(std::uint64_t scenario, Range replicates) const {
  const std::uint64_t first = scenario * contents_.replicates;
  return {first + replicates.first, first + replicates.end};
}

void Estimator::read(const std::string& array, const Quantity& quantity, Range rows, Cells cells,
                     std::vector<double>& out) {
  const std::uint64_t row_values = quantity.elements * (quantity.timed() ? contents_.times.size() : 1);
  Positions in_row;
  for (const std::uint64_t cell : cells) in_row.add(cell);
  runs_.clear();
  if (in_row.size() == row_values)
    runs_.push_back({rows.first * row_values, rows.end * row_values});
  else
    for (std::uint64_t row = rows.first; row < rows.end; ++row)
      for (const Range run : in_row.ranges())
        runs_.push_back({row * row_values + run.first, row * row_values + run.end});
  out.resize(rows.size() * cells.size());
  reader_.read(array, runs_, out.data());
}

// A sample that fits in one batch is read once.
Sample Estimator::batched(std::size_t cells, Load load) const {
  const std::uint64_t replicates = contents_.replicates,
                      step = std::max<std::size_t>(batch_values / std::max<std::size_t>(cells, 1), 1);
  const auto batch = std::make_shared<Batch>();
  return {cells, replicates, [=, load = std::move(load)](const Sample::Visit& visit) {
            if (replicates <= step && batch->cells > 0) return visit(*batch);
            for (std::uint64_t first = 0; first < replicates; first += step) {
              const Range some{first, std::min(first + step, replicates)};
              std::vector<bool> dropped(some.size());
              batch->rows = some.size();
              batch->cells = cells;
              load(some, *batch, dropped);
              drop_rows(*batch, dropped);
              if (batch->rows > 0 || replicates <= step) visit(*batch);
            }
          }};
}

Estimator::Load Estimator::values(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  if (!has_values(quantity))
    throw InputError({reader_.file()},
                     fmt::format("it was run with --summary-only, so it has no paths of '{}'", quantity.name));
  return [=, this, &quantity](Range replicates, Batch& batch, std::vector<bool>& dropped) {
    const Range rows = paths(scenario, replicates);
    const std::vector<double> status = reader_.read("outcome/status", rows);
    for (std::size_t row = 0; row < status.size(); ++row)
      if (has_failed(status[row]) || (quantity.kind == Kind::stop_time && !has_stopped(status[row])))
        dropped[row] = true;
    read(quantity.array, quantity, rows, cells, batch.values);
    if (quantity.kind == Kind::stopped) transform(batch, [](double value, auto, auto) { return has_stopped(value); });
    if (weighted_) batch.weights = reader_.read("outcome/log_weight", rows);
    for (double& weight : batch.weights) weight = std::exp(weight);
  };
}

Estimator::Load Estimator::differences(const Quantity& quantity, std::uint64_t scenario, std::uint64_t versus,
                                       Cells cells) {
  return [own = values(quantity, scenario, cells), base = values(quantity, versus, cells)](
             Range replicates, Batch& batch, std::vector<bool>& dropped) {
    Batch other{batch.rows, batch.cells};
    own(replicates, batch, dropped);
    base(replicates, other, dropped);
    transform(batch, [&](double value, std::size_t row, std::size_t cell) {
      return value * batch.weight(row) - other.values[row * other.cells + cell] * other.weight(row);
    });
    batch.weights.clear();
  };
}

Sample Estimator::sample(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  Sample sample = batched(cells.size(), values(quantity, scenario, cells));
  sample.plain_counts = quantity.whole && !weighted_;
  return sample;
}

Estimates Estimator::stored(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  const Range row{scenario, scenario + 1};
  SampleMoments moments{static_cast<std::uint64_t>(reader_.read("summary/count", row)[0])};
  read("summary/mean/" + quantity.name, quantity, row, cells, moments.mean);
  read("summary/sd/" + quantity.name, quantity, row, cells, moments.sd);
  Estimates estimates = from_moments(std::move(moments));
  if (weighted_) forget(estimates.error);  // it needs the spread of weight times value
  return estimates;
}

// d E[x] = E[(x - E[x]) score], since a score has mean 0. Taking off the mean removes most of the variance, and
// n / (n - 1) undoes the bias from estimating it.
Estimates Estimator::gradient(const Quantity& quantity, std::uint64_t scenario, Cells cells, const std::string& score) {
  const Load load = values(quantity, scenario, cells);
  const SampleMoments plain = moments_of(batched(cells.size(), load));
  const double unbias = static_cast<double>(plain.count) / (static_cast<double>(plain.count) - 1);
  Estimates estimates =
      from_moments(moments_of(batched(cells.size(), [&](Range replicates, Batch& batch, auto& dropped) {
        load(replicates, batch, dropped);
        const std::vector<double> scores = reader_.read("outcome/" + score, paths(scenario, replicates));
        transform(batch, [&](double x, std::size_t row, std::size_t cell) {
          return (x - plain.mean[cell]) * scores[row] * unbias;
        });
      })));
  forget(estimates.sd);
  return estimates;
}

// Over some of the weighted replicates: m = sum(w x) / sum(w), whose error is that of the mean of w (x - m) / mean(w).
Estimates Estimator::conditional_mean(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  const Load load = values(quantity, scenario, cells);
  const auto moments = [&](auto change) {
    return moments_of(batched(1, [&](Range replicates, Batch& batch, std::vector<bool>& dropped) {
      load(replicates, batch, dropped);
      transform(batch, [&](double x, auto, auto) { return change(x); });
    }));
  };
  const double weight = moments([](double) { return 1.0; }).mean[0];
  const double mean = moments([](double x) { return x; }).mean[0] / weight;
  Estimates estimates = from_moments(moments([&](double x) { return (x - mean) / weight; }));
  estimates.mean[0] = mean;
  return estimates;
}

Estimates Estimator::estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells,
                              std::span<const double> levels, const Estimand& estimand) {
  Estimates estimates;
  const bool summarised = quantity.timed() && has_summary_ && !estimand.versus;
  if (!estimand.score.empty()) {
    estimates = gradient(quantity, scenario, cells, estimand.score);
  } else if (summarised && !has_values(quantity)) {
    estimates = stored(quantity, scenario, cells);
  } else {
    const Sample all = estimand.versus ? batched(cells.size(), differences(quantity, scenario, *estimand.versus, cells))
                                       : sample(quantity, scenario, cells);
    if (weighted_ && quantity.kind == Kind::stop_time && !estimand.versus)
      estimates = conditional_mean(quantity, scenario, cells);
    else
      estimates = summarised && !weighted_ ? stored(quantity, scenario, cells) : from_moments(moments_of(all));
    if (weighted_ && summarised) estimates.sd = stored(quantity, scenario, cells).sd;
    if (weighted_ && !summarised) forget(estimates.sd);
    if (!quantity.is_probability() && !(weighted_ && estimand.versus)) estimates.quantiles = quantiles_of(all, levels);
  }
  estimates.quantiles.resize(cells.size() * levels.size(), not_a_number);
  return estimates;
}

double Estimator::margin(const Estimates& estimates, std::size_t cell) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  if (estimates.count < 2) return not_a_number;
  const auto [entry, is_new] = t_quantiles_.try_emplace(estimates.count);
  if (is_new)
    entry->second =
        quantile(boost::math::students_t_distribution<double, Policy>(static_cast<double>(estimates.count - 1)), 0.975);
  return entry->second * estimates.error[cell];
}

std::pair<std::uint64_t, std::uint64_t> Estimator::failed_and_stopped(const Positions& scenarios) {
  std::uint64_t failed = 0, stopped = 0;
  for (const Range some : scenarios.ranges()) {
    const std::uint64_t end = some.end * contents_.replicates;
    for (std::uint64_t first = some.first * contents_.replicates; first < end; first += batch_values)
      for (const double status :
           reader_.read("outcome/status", {first, std::min<std::uint64_t>(first + batch_values, end)})) {
        failed += has_failed(status);
        stopped += has_stopped(status);
      }
  }
  return {failed, stopped};
}

void for_each_cell_group(const Quantity& quantity, std::span<const std::uint64_t> times,
                         std::span<const std::uint64_t> elements, std::size_t most,
                         const std::function<void(Cells)>& visit) {
  constexpr std::uint64_t only_time = 0;
  std::vector<std::uint64_t> cells;
  for (const std::uint64_t time : quantity.timed() ? times : std::span(&only_time, 1))
    for (const std::uint64_t element : elements) {
      cells.push_back(time * quantity.elements + element);
      if (cells.size() < most) continue;
      visit(cells);
      cells.clear();
    }
  if (!cells.empty()) visit(cells);
}

}  // namespace clockrace
