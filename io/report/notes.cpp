#include <clockrace/io/report/notes.hpp>

#include <clockrace/io/result/reader_arrays.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace clockrace {
namespace {

struct Wording {
  std::string_view brief, sentence;
};

constexpr Wording sampled_only{"sampled paths only",
                               "the weights are degenerate, so a mean and its interval leave out any kind of path "
                               "that the proposal has made too rare to be sampled; check with another proposal"};

Wording wording_of(Doubt doubt) {
  switch (doubt) {
    case Doubt::none: break;
    case Doubt::not_finite: return {"not finite", "a mean or its spread is not finite, so it has no interval"};
    case Doubt::no_spread: return {"all equal"};
    case Doubt::few_hits:
      return {"few hits", "a mean that rests on a few replicates has no interval; run more of them"};
    case Doubt::no_hits:
      return {"no hits",
              "no copy reached the last level, so there is no interval; use more levels, copies or replicates"};
    case Doubt::degenerate_weights:
      return {"degenerate weights",
              "a mean that rests on a few heavy weights, or lacks some, may be far off and has no interval; use a "
              "proposal nearer to the model, or more replicates"};
    case Doubt::no_paths:
      return {"no paths",
              "a weighted mean or a total has an interval only if the paths are kept; run without --summary-only"};
    case Doubt::correlated_batches:
      return {
          "correlated batches",
          "the run is too short for its batches to be independent, or has not settled, so there is no interval; use a "
          "later horizon, a longer warm-up, or several replicates"};
    case Doubt::unpaired:
      return {"not paired",
              "weighted means over different replicates are not paired, so their difference has no interval"};
    case Doubt::stopped_early:
      return {"stopped early",
              "a lone replicate has batch means only if it reaches the horizon; remove `stop`, or run several"};
    case Doubt::no_variance:
      return {"no variance",
              "a mean that varies no more over the ranges than by chance has no Sobol indices; if it should vary, run "
              "more replicates or points"};
    case Doubt::not_differentiable:
      return {"not differentiable",
              "an observable has no derivative along the path where the parameter moves a comparison, a step or a kink "
              "in it; sweep the parameter and use --versus"};
    case Doubt::direct_use_unknown:
      return {"direct use unknown",
              "this result does not hold its observables' direct use of the parameter; run it again for their "
              "derivatives"};
  }
  return {};
}

// [level], over the replicates that did not fail.
xt::xarray<std::int64_t> hits_of(ResultReader& reader, std::uint64_t scenario, std::size_t levels) {
  const std::uint64_t replicates = reader.contents().replicates, step = divide_up(1 << 20, levels);
  xt::xarray<std::int64_t> hits = xt::zeros<std::int64_t>({levels});
  for (std::uint64_t first = 0; first < replicates; first += step) {
    const Slice some{{"scenario", {scenario, scenario + 1}},
                     {"replicate", {first, std::min(first + step, replicates)}}};
    const xt::xarray<std::int64_t> counts = read_array<std::int64_t>(reader, "outcome/hits", some);
    hits += xt::sum(xt::maximum(counts, 0), {0, 1});
  }
  return hits;
}

std::string found_list(ResultReader& reader, const char* array, std::uint64_t scenario) {
  const std::uint64_t length = reader.shape(array).lengths.at(1);
  std::vector<double> values = reader.read(array, {scenario * length, (scenario + 1) * length});
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return fmt::format("[{:.6g}]", fmt::join(values, ", "));
}

}  // namespace

std::string failures_sentence(std::uint64_t failed) {
  return fmt::format("{} failed replicates are left out, which may bias the rest", failed);
}

// Under a proposal their share is not the condition's chance.
std::string condition_sentence(ResultReader& reader, const ResultSelection& selection, std::uint64_t kept) {
  const std::uint64_t all = selection.scenarios.size() * reader.contents().replicates;
  const std::string share = reader.has("outcome/log_weight")
                                ? "sampled under the proposal"
                                : fmt::format("({:.3g}%)", 100 * static_cast<double>(kept) / static_cast<double>(all));
  return fmt::format("{} of {} {} have {}", with_commas(kept), counted(all, "replicate"), share, selection.where);
}

std::string Notes::add(const Quantity& quantity, const Estimate& estimate) {
  std::vector<std::string> parts;
  // A replicate that did not stop has no stop time, and that is no news.
  if (estimate.undefined > 0 && quantity.kind != Quantity::Kind::stop_time) {
    std::uint64_t& most = most_undefined_[quantity.name];
    most = std::max(most, estimate.undefined);
    parts.push_back(fmt::format("{} undefined", estimate.undefined));
  }
  if (estimate.doubt != Doubt::none) {
    doubts_.insert(estimate.doubt);
    parts.emplace_back(wording_of(estimate.doubt).brief);
  }
  if (!std::isnan(estimate.low) &&
      weights_are_degenerate(estimate.effective_size, estimate.count + estimate.undefined)) {
    has_sampled_only_ = true;
    parts.emplace_back(sampled_only.brief);
  }
  if (parts.empty() && estimate.count == 0) parts.emplace_back("no values");
  return fmt::to_string(fmt::join(parts, "; "));
}

std::vector<std::string> Notes::sentences() const {
  std::vector<std::string> all;
  for (const auto& [name, most] : most_undefined_) all.push_back(undefined_sentence(name, most));
  for (const Doubt doubt : doubts_)
    if (const auto [brief, sentence] = wording_of(doubt); !sentence.empty())
      all.push_back(fmt::format("{}: {}", brief, sentence));
  if (has_sampled_only_) all.push_back(fmt::format("{}: {}", sampled_only.brief, sampled_only.sentence));
  return all;
}

std::string undefined_sentence(const std::string& name, std::uint64_t most_replicates) {
  return fmt::format("{} is undefined (NaN) in up to {}, which its estimates leave out", name,
                     counted(most_replicates, "replicate"));
}

std::string degeneracy_sentence(double effective_size, std::uint64_t replicates) {
  if (!weights_are_degenerate(effective_size, replicates)) return "";
  return fmt::format(
      "the weights are degenerate, with an effective sample size of {:.1f} of {}, so a mean is right only if the "
      "proposal favours all the paths that carry it",
      effective_size, replicates);
}

std::string weights_sentence(ResultReader& reader, const Positions& scenarios) {
  std::string text = "replicates are weighted back to the model's own parameters";
  if (!reader.has("summary/effective_size")) return text;
  const std::uint64_t replicates = reader.contents().replicates;
  auto least = static_cast<double>(replicates);
  for (const Range some : scenarios.ranges())
    for (const double size : reader.read("summary/effective_size", some)) least = std::min(least, size);
  if (const std::string caution = degeneracy_sentence(least, replicates); !caution.empty())
    return text + "; " + caution;
  return text + fmt::format("; the {}effective sample size is {:.1f} of {}", scenarios.size() > 1 ? "least " : "",
                            least, replicates);
}

std::string convergence_sentence(ResultReader& reader, const Positions& scenarios) {
  if (reader.contents().fit.empty()) return "";
  for (const Range some : scenarios.ranges())
    if (std::ranges::count(reader.read("fit/converged", some), 0) > 0)
      return "the fit has not converged, so its replicates may not be like the posterior's";
  return "";
}

std::vector<std::string> level_sentences(ResultReader& reader, const Positions& scenarios) {
  constexpr std::size_t most_scenarios = 10;
  if (!reader.has("outcome/hits")) return {};
  const std::vector<std::string>& levels = reader.labels(reader.shape("outcome/hits").axes.back());
  std::vector<std::string> all;
  for (const std::uint64_t scenario : scenarios.list(most_scenarios)) {
    const xt::xarray<std::int64_t> hits = hits_of(reader, scenario, levels.size());
    std::vector<std::string> parts;
    for (std::size_t k = 0; k < levels.size(); ++k) parts.push_back(fmt::format("{} at {}", hits(k), levels[k]));
    const std::string where = reader.contents().scenarios > 1 ? fmt::format(" in scenario {}", scenario) : "";
    if (reader.has(found_levels)) {
      all.push_back(fmt::format("{} hit the target{}, by the levels {} and the copies {}",
                                counted(static_cast<std::uint64_t>(hits(0)), "path"), where,
                                found_list(reader, found_levels, scenario),
                                found_list(reader, found_copies, scenario)));
    } else {
      all.push_back(fmt::format("hits at each level{}: {}", where, fmt::join(parts, ", ")));
    }
  }
  return all;
}

}  // namespace clockrace
