#include <clockrace/io/report/estimates.hpp>

#include <clockrace/io/report/batch_means.hpp>
#include <clockrace/runtime/study/shaped.hpp>

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace clockrace {
namespace {

using Kind = Quantity::Kind;

constexpr std::size_t values_at_once = 1 << 20;
constexpr std::size_t cells_at_once = 2048;  // each may need a histogram

bool has_failed(double status) { return failed(static_cast<Status>(status)); }
bool has_stopped(double status) { return status == static_cast<double>(Status::stopped); }

auto table_of(Batch& batch) { return shaped(batch.values, batch.rows, batch.cells); }

void drop_rows(Batch& batch, const std::vector<bool>& dropped) {
  auto table = table_of(batch);
  std::size_t kept = 0;
  for (std::size_t row = 0; row < batch.rows; ++row) {
    if (dropped[row]) continue;
    if (kept < row) {
      xt::noalias(xt::row(table, kept)) = xt::row(table, row);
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
  auto table = table_of(batch);
  for (std::size_t row = 0; row < batch.rows; ++row)
    for (std::size_t cell = 0; cell < batch.cells; ++cell) table(row, cell) = change(table(row, cell), row, cell);
}

}  // namespace

Estimator::Estimator(ResultReader& reader, const ResultSelection& selection)
    : reader_(reader),
      contents_(reader.contents()),
      weighted_(reader.has("outcome/log_weight")),
      has_summary_(reader.has("summary/count")) {
  if (!selection.where.empty()) where_.emplace(reader, selection);
}

bool Estimator::has_values(const Quantity& quantity) const { return !(quantity.timed() && contents_.summary_only); }

std::size_t Estimator::most_cells() const {
  return std::clamp<std::size_t>(values_at_once / contents_.replicates, cells_at_once, 16 * cells_at_once);
}

Range Estimator::paths(std::uint64_t scenario, Range replicates) const {
  const std::uint64_t first = scenario * contents_.replicates;
  return {first + replicates.first, first + replicates.end};
}

void Estimator::read(const std::string& array, const Quantity& quantity, Range rows, Cells cells,
                     std::vector<double>& out) {
  read_cells(reader_, array, quantity, quantity.timed() ? contents_.times.size() : 1, rows, cells, out);
}

// A sample that fits in one batch is read once.
Sample Estimator::batched(std::size_t cells, Load load) const {
  const std::uint64_t replicates = contents_.replicates,
                      step = std::max<std::size_t>(values_at_once / std::max<std::size_t>(cells, 1), 1);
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
  const auto totals =
      quantity.kind == Kind::tally ? tally_totals(quantity, scenario, cells) : std::vector<TallyTotals>();
  return [=, this, &quantity](Range replicates, Batch& batch, std::vector<bool>& dropped) {
    const Range rows = paths(scenario, replicates);
    const std::vector<double> status = reader_.read("outcome/status", rows);
    const std::vector<bool> is_met = meets(rows);
    for (std::size_t row = 0; row < status.size(); ++row)
      if (has_failed(status[row]) || !is_met[row]) dropped[row] = true;
    read_values(reader_, quantity, rows, cells, batch.values);
    if (quantity.kind == Kind::tally) linearise(quantity, rows, cells, totals, batch.values);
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
    for (Batch* side : {&batch, &other})
      if (!side->weights.empty()) xt::noalias(table_of(*side)) *= shaped(side->weights, side->rows, 1);
    xt::noalias(table_of(batch)) -= table_of(other);
    batch.weights.clear();
  };
}

Sample Estimator::sample(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  Sample sample = batched(cells.size(), values(quantity, scenario, cells));
  sample.plain_counts = quantity.whole && !weighted_;
  sample.conditional = quantity.kind == Kind::stop_time || where_;
  return sample;
}

Support Estimator::support_of(const Quantity& quantity) const {
  if (weighted_) return Support::weighted;
  return quantity.whole || quantity.share ? Support::whole : Support::real;
}

// Its hits are about whichever early extreme gives fewer: about u, they are n / (1 + variance / (mean - u)^2) if all
// the values lie to one side. A result of 0.1.0 has no extremes, and 0 stands for them.
std::vector<CellMoments> Estimator::stored(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  const Range row{scenario, scenario + 1};
  const auto statistic = [&](const char* group) {
    std::vector<double> values(cells.size());
    if (const std::string array = group + quantity.name; reader_.has(array)) read(array, quantity, row, cells, values);
    return xt::xtensor<double, 1>(xt::adapt(values));
  };
  using Numbers = xt::xtensor<double, 1>;
  const Numbers mean = statistic("summary/mean/"), sd = statistic("summary/sd/"),
                undefined = statistic("summary/undefined/");
  const Numbers count = reader_.read("summary/count", row)[0] - undefined;
  const Numbers nearest =
      xt::minimum(xt::abs(mean - statistic("summary/early_min/")), xt::abs(mean - statistic("summary/early_max/")));
  const Numbers hits = count / (1 + xt::square(sd / nearest) * (count - 1) / count);
  std::vector<CellMoments> all;
  for (std::size_t i = 0; i < cells.size(); ++i)
    all.push_back({static_cast<std::uint64_t>(count(i)), static_cast<std::uint64_t>(undefined(i)), mean(i), sd(i),
                   sd(i) / std::sqrt(count(i)), hits(i)});
  return all;
}

// The stored summaries spare reading the paths, except where they leave a question open.
std::vector<CellMoments> Estimator::plain_moments(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  if (!quantity.timed() || !has_summary_ || where_ || (quantity.parts && has_values(quantity)))
    return moments_of(sample(quantity, scenario, cells));
  if (quantity.share || !has_values(quantity)) return stored(quantity, scenario, cells);
  if (!reader_.has("summary/early_min")) return moments_of(sample(quantity, scenario, cells));
  std::vector<CellMoments> all = stored(quantity, scenario, cells);
  std::vector<std::uint64_t> open;
  for (std::size_t i = 0; i < cells.size(); ++i)
    if (const Doubt doubt = doubt_about(all[i], Support::real); doubt == Doubt::few_hits || doubt == Doubt::not_finite)
      open.push_back(cells[i]);
  if (open.empty()) return all;
  const std::vector<CellMoments> settled = moments_of(sample(quantity, scenario, open));
  for (std::size_t k = 0; k < open.size(); ++k)
    all[std::ranges::lower_bound(cells, open[k]) - cells.begin()] = settled[k];
  return all;
}

std::vector<Estimate> Estimator::value(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  if (!has_values(quantity) && !where_ && (weighted_ || quantity.parts)) return stored_means(quantity, scenario, cells);
  if (weighted_) return weighted_value(quantity, scenario, cells);
  std::vector<Estimate> all;
  for (const CellMoments& moments : plain_moments(quantity, scenario, cells)) {
    const bool is_share = quantity.share || looks_binary(moments);
    all.push_back(intervals_.of(moments, is_share ? Support::binary : support_of(quantity)));
    if (quantity.array == "outcome/reached" && moments.mean == 0) withhold(all.back(), Doubt::no_hits);
  }
  return all;
}

std::vector<Estimate> Estimator::stored_means(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  std::vector<Estimate> all;
  for (CellMoments& moments : stored(quantity, scenario, cells)) {
    moments.error = NAN;
    if (quantity.parts) moments.sd = NAN;
    all.push_back({moments, NAN, NAN, Doubt::no_paths});
  }
  return all;
}

// The error is that of weight times value, and the sd that of the value under the model.
std::vector<Estimate> Estimator::weighted_value(const Quantity& quantity, std::uint64_t scenario, Cells cells) {
  const bool has_sd = quantity.timed() && has_summary_ && !where_ && !quantity.parts;
  const std::vector<CellMoments> summaries =
      has_sd ? stored(quantity, scenario, cells) : std::vector<CellMoments>(cells.size());
  std::vector<Estimate> all;
  for (CellMoments& moments : moments_of(sample(quantity, scenario, cells))) {
    if (where_) moments.lacks_weight = false;  // the weights of some replicates have no known mean
    all.push_back(intervals_.of(moments, Support::weighted));
  }
  for (std::size_t i = 0; i < all.size(); ++i) all[i].sd = summaries[i].sd;
  return all;
}

// A condition keeps other replicates in each scenario. Their means are taken as independent.
std::vector<Estimate> Estimator::unpaired_difference(const Quantity& quantity, std::uint64_t scenario,
                                                     std::uint64_t versus, Cells cells) {
  const std::vector<Estimate> own = value(quantity, scenario, cells), base = value(quantity, versus, cells);
  std::vector<Estimate> all;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const CellMoments moments{.count = std::min(own[i].count, base[i].count),
                              .mean = own[i].mean - base[i].mean,
                              .error = std::hypot(own[i].error, base[i].error)};
    all.push_back(intervals_.of(moments, Support::real));
    for (const Doubt doubt : {own[i].doubt, base[i].doubt})
      if (doubt != Doubt::no_spread) withhold(all.back(), doubt);
  }
  return all;
}

// A weighted difference is no better than its two sides.
std::vector<Estimate> Estimator::difference(const Quantity& quantity, std::uint64_t scenario, std::uint64_t versus,
                                            Cells cells) {
  std::vector<Estimate> all;
  for (const CellMoments& moments : moments_of(batched(cells.size(), differences(quantity, scenario, versus, cells))))
    all.push_back(intervals_.of(moments, support_of(quantity)));
  if (quantity.kind == Kind::tally)
    for (Estimate& estimate : all) estimate.sd = NAN;
  if (!weighted_) return all;
  const std::vector<Estimate> own = value(quantity, scenario, cells), base = value(quantity, versus, cells);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].sd = NAN;
    all[i].effective_size = std::min(own[i].effective_size, base[i].effective_size);
    if (all[i].undefined > 0) {
      all[i].mean = own[i].mean - base[i].mean;
      all[i].error = NAN;
      withhold(all[i], Doubt::unpaired);
    }
    if (own[i].doubt == Doubt::degenerate_weights || base[i].doubt == Doubt::degenerate_weights)
      withhold(all[i], Doubt::degenerate_weights);
  }
  return all;
}

// By cell. The mean score is 0, unless the replicates in which the cell is NaN are left out.
std::vector<double> Estimator::mean_scores(const Load& load, std::size_t cells, std::uint64_t scenario,
                                           const std::string& parameter) {
  const Sample scores = batched(cells, [&](Range replicates, Batch& batch, std::vector<bool>& dropped) {
    load(replicates, batch, dropped);
    const std::vector<double> own = reader_.read("outcome/score_" + parameter, paths(scenario, replicates));
    transform(batch, [&](double x, std::size_t row, auto) { return std::isnan(x) ? x : own[row]; });
  });
  std::vector<double> means;
  for (const CellMoments& moments : moments_of(scores)) means.push_back(moments.undefined > 0 ? moments.mean : 0);
  return means;
}

// d E[x] = Cov(x, score) + E[the partial derivative of x]. n / (n - 1) undoes the bias from estimating the means.
std::vector<Estimate> Estimator::gradient(const Quantity& quantity, std::uint64_t scenario, Cells cells,
                                          const std::string& parameter) {
  // Counts of undefined values and partial derivatives came into the file together.
  if (quantity.timed() && !quantity.whole && has_summary_ && !reader_.has("summary/undefined"))
    return std::vector(cells.size(), Estimate{.doubt = Doubt::direct_use_unknown});
  const Load load = values(quantity, scenario, cells);
  const std::vector<CellMoments> plain = moments_of(batched(cells.size(), load));
  const bool has_gaps = std::any_of(plain.begin(), plain.end(), [](const CellMoments& x) { return x.undefined > 0; });
  const std::vector<double> centres =
      has_gaps ? mean_scores(load, cells.size(), scenario, parameter) : std::vector<double>(cells.size());
  const std::string partials = partial_derivatives + parameter + "/" + quantity.name;
  std::vector<bool> has_corner(cells.size());
  const Sample terms = batched(cells.size(), [&](Range replicates, Batch& batch, std::vector<bool>& dropped) {
    load(replicates, batch, dropped);
    const Range rows = paths(scenario, replicates);
    const std::vector<double> scores = reader_.read("outcome/score_" + parameter, rows);
    std::vector<double> direct(batch.values.size());
    if (reader_.has(partials)) read(partials, quantity, rows, cells, direct);
    const auto partial_at = shaped(direct, batch.rows, batch.cells);
    transform(batch, [&](double x, std::size_t row, std::size_t cell) {
      const double partial = partial_at(row, cell), count = static_cast<double>(plain[cell].count);
      if (!dropped[row] && std::isfinite(x) && !std::isfinite(partial)) has_corner[cell] = true;
      return (x - plain[cell].mean) * (scores[row] - centres[cell]) * count / (count - 1) + partial;
    });
  });
  std::vector<Estimate> all;
  for (CellMoments& moments : moments_of(terms)) {
    const CellMoments& values = plain[all.size()];
    const bool is_smooth = !has_corner[all.size()];
    if (!is_smooth || moments.count < values.count) moments = {values.count, values.undefined};
    Estimate& estimate = all.emplace_back(intervals_.of(moments, weighted_ ? Support::weighted : Support::real));
    estimate.sd = NAN;
    withhold(estimate, is_smooth ? doubt_about(values, support_of(quantity)) : Doubt::not_differentiable);
  }
  return all;
}

// The replicates of a fit are worth fewer independent ones.
void Estimator::allow_for_chains(const Quantity& quantity, std::array<std::uint64_t, 2> scenarios,
                                 std::vector<Estimate>& cells) {
  auto worth = static_cast<double>(contents_.replicates);
  for (const std::uint64_t scenario : scenarios)
    worth = std::min(worth, reader_.read("fit/least_effective_size", {scenario, scenario + 1})[0]);
  const double factor = std::sqrt(static_cast<double>(contents_.replicates) / worth);
  const bool is_share = (quantity.share || quantity.is_probability()) && scenarios[0] == scenarios[1];
  for (Estimate& cell : cells) {
    const double least = (is_share || quantity.whole) && cell.low >= 0 && scenarios[0] == scenarios[1] ? 0 : -INFINITY;
    cell.error *= factor;
    cell.low = std::max(cell.mean - factor * (cell.mean - cell.low), least);
    cell.high = std::min<double>(cell.mean + factor * (cell.high - cell.mean), is_share ? 1 : INFINITY);
  }
}

Estimates Estimator::estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells,
                              std::span<const double> levels, const Estimand& estimand) {
  Estimates estimates;
  const bool is_tally = quantity.kind == Kind::tally;
  const bool wants_quantiles = has_values(quantity) && !quantity.is_probability() && !is_tally;
  if (!estimand.parameter.empty()) {
    estimates.cells = gradient(quantity, scenario, cells, estimand.parameter);
  } else if (estimand.versus && where_) {
    estimates.cells = unpaired_difference(quantity, scenario, *estimand.versus, cells);
  } else if (estimand.versus) {
    estimates.cells = difference(quantity, scenario, *estimand.versus, cells);
    if (wants_quantiles && !weighted_)
      estimates.quantiles =
          quantiles_of(batched(cells.size(), differences(quantity, scenario, *estimand.versus, cells)), levels);
  } else if (is_tally) {
    estimates = tally_value(quantity, scenario, cells, levels);
  } else {
    estimates.cells = value(quantity, scenario, cells);
    for (Estimate& cell : estimates.cells)
      if (cell.low < 0 && (quantity.whole || quantity.share || quantity.is_probability())) cell.low = 0;
    if (wants_quantiles) estimates.quantiles = quantiles_of(sample(quantity, scenario, cells), levels);
  }
  if (estimand.parameter.empty() && has_batches(reader_, quantity))
    use_batch_means(reader_, quantity, scenario, estimand.versus, cells, estimates.cells);
  if (!contents_.fit.empty())
    allow_for_chains(quantity, {scenario, estimand.versus.value_or(scenario)}, estimates.cells);
  estimates.quantiles.resize(cells.size() * levels.size(), NAN);
  return estimates;
}

ReplicateCounts Estimator::count(const Positions& scenarios) {
  ReplicateCounts counts;
  const std::uint64_t replicates = contents_.replicates;
  for (const Range some : scenarios.ranges()) {
    for (Range run{0, some.first * replicates}; run.end < some.end * replicates;) {
      const std::uint64_t last = where_ ? run.end / replicates + 1 : some.end;
      run = {run.end, std::min<std::uint64_t>(run.end + values_at_once, last * replicates)};
      const std::vector<double> status = reader_.read("outcome/status", run);
      const std::vector<bool> is_met = meets(run);
      for (std::size_t k = 0; k < status.size(); ++k) {
        counts.failed += has_failed(status[k]);
        counts.stopped += has_stopped(status[k]);
        counts.kept += is_met[k] && !has_failed(status[k]);
      }
    }
  }
  return counts;
}

}  // namespace clockrace
