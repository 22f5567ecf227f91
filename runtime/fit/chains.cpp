#include <clockrace/runtime/fit/chains.hpp>

#include <clockrace/runtime/fit/mixing.hpp>
#include <clockrace/runtime/fit/particle_tuning.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <unordered_map>

namespace clockrace {
namespace {

// A quarter is promised. The margin is for the error of the estimate.
constexpr double wanted_share = 0.3, most_r_hat = 1.05;
constexpr std::size_t least_draws = 1600, least_draws_of_a_chain = 50, first_round = 40;
// Beyond this variance of the log-likelihood, no chain mixes in any time that one would wait.
constexpr double hopeless_noise = 16;

class Chains {
 public:
  Chains(FitTarget& target, StepProposal* proposal, std::uint64_t replicates, const FitOptions& options,
         FitSummary& summary)
      : target_(target),
        proposal_(proposal),
        summary_(summary),
        replicates_(replicates),
        count_(options.chains),
        length_(
            std::max((std::max<std::size_t>(replicates, least_draws) + count_ - 1) / count_, least_draws_of_a_chain)),
        limit_(options.iterations > 0 ? options.iterations : 400 * length_) {}

  ChainDraws run(const std::vector<Point>& starts) {
    start(starts);
    std::size_t next_check = std::min(limit_, first_round + length_), next_fit = first_round;
    while (true) {
      while (iterations() < std::min(next_check, next_fit)) sweep();
      if (iterations() >= next_fit) {
        adapt();
        next_fit *= 2;
      }
      if (iterations() < next_check) continue;
      diagnose();
      if (has_converged() || iterations() >= limit_) break;
      const double growth = std::clamp(wanted_share * draws() / mixing_.effective_size, 1.1, 1.6);
      next_check = std::min(limit_, static_cast<std::size_t>(growth * static_cast<double>(iterations())));
    }
    conclude();
    return chosen_draws();
  }

 private:
  struct Tries {
    double proposed = 0, accepted = 0;

    double share() const { return accepted / std::max(proposed, 1.0); }
  };

  double draws() const { return static_cast<double>(count_ * length_); }
  std::size_t iterations() const { return history_.size() / count_ - 1; }
  std::size_t warm_up() const { return std::min(std::max(first_round, iterations() / 8), iterations() / 2); }
  std::uint32_t current(std::size_t chain) const { return history_[history_.size() - count_ + chain]; }
  bool has_converged() const { return mixing_.effective_size >= wanted_share * draws() && mixing_.r_hat < most_r_hat; }

  // Draw k of a chain, of those that are evenly spaced after the warm-up.
  std::uint32_t draw(std::size_t chain, std::size_t k) const {
    const std::size_t iteration = iterations() - (length_ - 1 - k) * (iterations() - warm_up()) / length_;
    return history_[iteration * count_ + chain];
  }

  // Each chain needs an estimate from a filter of the final size.
  void start(const std::vector<Point>& starts) {
    constexpr std::size_t most_rounds = 64;
    noise_ = tune_particles(target_, starts, {});
    if (noise_ > hopeless_noise) limit_ = std::min(limit_, first_round + length_);
    for (std::size_t round = 0; points_.size() < count_; ++round) {
      if (round == most_rounds) target_.give_up();
      std::vector<Point> tried;
      for (std::size_t k = 0; k < count_; ++k)
        tried.push_back(starts[(k * starts.size() / count_ + round) % starts.size()]);
      target_.evaluate(tried);
      for (const Point& point : tried)
        if (point.log_likelihood > -infinity && points_.size() < count_) history_.push_back(keep(point));
    }
  }

  std::uint32_t keep(Point point) {
    points_.push_back(std::move(point));
    return static_cast<std::uint32_t>(points_.size() - 1);
  }

  // A local step of each chain, and then some fresh draws. Those do not depend on it, so all are filtered at once.
  void sweep() {
    target_.show(progress());
    Variates& variates = target_.variates();
    std::vector<Point> proposed(count_ * std::min(1 + fresh_draws_, limit_ - iterations()));
    for (std::size_t k = 0; k < proposed.size(); ++k) {
      const Normals& normals = points_[current(k % count_)].normals;
      proposed[k].normals = !proposal_   ? normals
                            : k < count_ ? proposal_->near(normals, variates)
                                         : proposal_->anywhere(variates);
    }
    target_.evaluate(proposed);
    for (std::size_t k = 0; k < proposed.size(); ++k) {
      const std::uint32_t from = history_[history_.size() - count_];
      const bool accepts = proposal_
                               ? proposal_->accepts(points_[from], proposed[k], 1, variates)
                               : proposed[k].log_likelihood - points_[from].log_likelihood > -variates.exponential();
      Tries& tries = k < count_ ? local_ : fresh_;
      ++tries.proposed;
      tries.accepted += accepts;
      history_.push_back(accepts ? keep(std::move(proposed[k])) : from);
    }
  }

  // It comes ever more rarely, so that the chains keep their law.
  void adapt() {
    constexpr std::size_t most_points = 8192;
    if (!proposal_) return;
    const std::size_t first = history_.size() / 4, stride = (history_.size() / most_points) | 1;
    std::vector<Point> sample;
    for (std::size_t k = first; k < history_.size(); k += stride) sample.push_back(points_[history_[k]]);
    if (points_.size() > 20 * target_.dimensions()) proposal_->fit(sample);
    proposal_->adapt_step(local_.share(), target_.has_noise());
    fresh_draws_ = fresh_.share() > local_.share() / 3 ? 3 : 1;
    local_ = fresh_ = {};
  }

  // Of the parameters' elements, and then of the log-likelihood.
  std::vector<std::vector<double>> monitored(std::size_t& distinct) {
    std::vector<std::vector<double>> columns(proposal_ ? summary_.parameters.size() + 1 : 1);
    std::vector<double> values;
    std::uint32_t last = none;
    for (std::size_t k = 0; k < count_ * length_; ++k) {
      if (const std::uint32_t point = draw(k / length_, k % length_); point != last) {
        values = proposal_ ? target_.parameters(points_[point].normals) : std::vector<double>();
        values.push_back(points_[point].log_likelihood);
        last = point;
        ++distinct;
      }
      for (std::size_t c = 0; c < columns.size(); ++c) columns[c].push_back(values[c]);
    }
    return columns;
  }

  // Fewer replicates than draws are a sample of those.
  double worth_of_replicates(double effective_size) const {
    return 1 / (1 / effective_size + std::max(0.0, 1 / static_cast<double>(replicates_) - 1 / draws()));
  }

  void diagnose() {
    std::size_t distinct = 0;
    const std::vector<std::vector<double>> columns = monitored(distinct);
    mixing_ = {static_cast<double>(distinct), 1};
    for (std::size_t c = 0; c < columns.size(); ++c) {
      Mixing own = mixing_of(columns[c], count_);
      own.effective_size = std::min(own.effective_size, static_cast<double>(distinct));
      mixing_ = {std::min(mixing_.effective_size, own.effective_size), std::max(mixing_.r_hat, own.r_hat)};
      if (c + 1 == columns.size()) break;
      summary_.parameters[c].effective_size = worth_of_replicates(own.effective_size);
      summary_.parameters[c].r_hat = own.r_hat;
    }
  }

  std::string progress() const {
    const std::string worth = mixing_.effective_size == 0 ? ""
                                                          : fmt::format(", worth {:.0f} of {:.0f} draws",
                                                                        mixing_.effective_size, wanted_share * draws());
    return fmt::format("{} of {}{}, with {}", counted(iterations(), "iteration"), counted(count_, "chain"), worth,
                       counted(target_.particles(), "particle"));
  }

  void conclude() {
    summary_.particles = target_.particles();
    summary_.iterations = iterations();
    summary_.acceptance = static_cast<double>(points_.size() - count_) / static_cast<double>(iterations() * count_);
    summary_.effective_size = worth_of_replicates(mixing_.effective_size);
    summary_.r_hat = mixing_.r_hat;
    if (has_converged() || !summary_.shortfall.empty()) return;
    summary_.shortfall = fmt::format(
        "after {}, {:.0f} draws are worth {:.0f} independent ones and R-hat is {:.3g}, where {:.0f} and under {} are "
        "wanted",
        counted(iterations(), "iteration"), draws(), mixing_.effective_size, mixing_.r_hat, wanted_share * draws(),
        most_r_hat);
    if (noise_ > 4)
      summary_.shortfall += fmt::format("; with {} the log-likelihood still has an sd of {:.2g}",
                                        counted(target_.particles(), "particle"), std::sqrt(noise_));
  }

  ChainDraws chosen_draws() {
    ChainDraws chosen;
    std::unordered_map<std::uint32_t, std::uint32_t> positions;
    const std::size_t turns = (replicates_ + count_ - 1) / count_;
    for (std::size_t k = 0; k < replicates_; ++k) {
      const std::uint32_t point = draw(k % count_, (k / count_ + 1) * length_ / turns - 1);
      const auto [position, is_new] = positions.try_emplace(point, chosen.points.size());
      if (is_new) chosen.points.push_back(points_[point]);
      chosen.point_of.push_back(position->second);
    }
    return chosen;
  }

  FitTarget& target_;
  StepProposal* proposal_;
  FitSummary& summary_;
  std::size_t replicates_, count_, length_;  // `length_` draws of each chain are diagnosed
  std::size_t limit_;                        // of the iterations
  double noise_ = 0;

  std::vector<Point> points_;           // those that were accepted
  std::vector<std::uint32_t> history_;  // [iteration, chain]
  std::size_t fresh_draws_ = 3;         // in a sweep
  Tries local_, fresh_;                 // since the last adaptation
  Mixing mixing_;                       // the worst, at the last check
};

}  // namespace

ChainDraws run_chains(FitTarget& target, StepProposal* proposal, const std::vector<Point>& starts,
                      std::uint64_t replicates, const FitOptions& options, FitSummary& summary) {
  return Chains(target, proposal, replicates, options, summary).run(starts);
}

}  // namespace clockrace
