#include <clockrace/runtime/fit/tempering.hpp>

#include <clockrace/runtime/fit/particle_tuning.hpp>
#include <clockrace/systems/messages/wording.hpp>
#include <clockrace/systems/observations/resampling.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

bool is_impossible(const Point& point) { return point.log_likelihood == -infinity; }

class Tempering {
 public:
  Tempering(FitTarget& target, StepProposal& proposal)
      : target_(target), proposal_(proposal), size_(std::clamp<std::size_t>(32 * target.dimensions(), 192, 2048)) {}

  std::vector<Point> run() {
    draw_from_prior();
    while (power_ < 1) {
      const double rise = next_rise();
      resample(rise);
      power_ = rise == 1 - power_ ? 1 : power_ + rise;
      target_.show(fmt::format("warming up, with the likelihood to the power {:.2g} and {}", power_,
                               counted(target_.particles(), "particle")));
      proposal_.fit(points_);
      tune();
      move();
    }
    proposal_.fit(points_);
    return std::move(points_);
  }

 private:
  // Until some draws fit at all, there are more of them, with more particles.
  void draw_from_prior() {
    constexpr std::size_t most_rounds = 16, most_particles = 8192;
    const std::size_t enough = 2 * target_.dimensions() + 8;
    for (std::size_t round = 0; round < most_rounds && points_.size() < enough; ++round) {
      target_.show(fmt::format("drawing from the prior, with {}", counted(target_.particles(), "particle")));
      std::vector<Point> drawn(size_);
      for (Point& point : drawn)
        point.normals = as_normals(normal_vector(static_cast<Eigen::Index>(target_.dimensions()), target_.variates()));
      target_.evaluate(drawn);
      std::erase_if(drawn, is_impossible);
      points_.insert(points_.end(), drawn.begin(), drawn.end());
      if (!drawn.empty()) continue;
      if (target_.particles() >= most_particles) break;
      target_.set_particles(4 * static_cast<double>(target_.particles()));
    }
    if (points_.empty()) target_.give_up();
  }

  // The greatest that leaves the sample worth half its size.
  double next_rise() const {
    const double greatest = std::ranges::max(points_, {}, &Point::log_likelihood).log_likelihood;
    const auto is_gentle = [&](double rise) {
      double sum = 0, squares = 0;
      for (const Point& point : points_) {
        const double weight = std::exp(rise * (point.log_likelihood - greatest));
        sum += weight;
        squares += weight * weight;
      }
      return sum * sum >= squares * static_cast<double>(points_.size()) / 2;
    };
    double rise = 1 - power_;
    while (!is_gentle(rise)) rise *= 0.9;
    // Noise that more particles cannot cure would otherwise make the rises endless.
    return std::min(1 - power_, std::max(rise, power_ / 8));
  }

  void resample(double rise) {
    std::vector<double> log_weights;
    for (const Point& point : points_) log_weights.push_back(rise * point.log_likelihood);
    std::vector<std::uint32_t> parents(size_);
    resampler_.weigh(log_weights);
    resampler_.choose(target_.variates().uniform(), parents);
    std::vector<Point> chosen;
    for (const std::uint32_t parent : parents) chosen.push_back(points_[parent]);
    points_ = std::move(chosen);
  }

  // A low power damps the noise.
  void tune() {
    const std::uint64_t before = target_.particles();
    tune_particles(target_, points_, power_ < 1 ? NoiseGoal{2 / (power_ * power_), 0.75} : NoiseGoal());
    if (target_.particles() == before) return;
    std::vector<Point> again = points_;
    target_.evaluate(again);
    for (std::size_t k = 0; k < size_; ++k)
      if (!is_impossible(again[k])) points_[k] = again[k];
  }

  // Local steps and fresh draws take turns, until most points have moved.
  void move() {
    constexpr double enough_moves = 0.8;
    const std::size_t most_sweeps = 6 + target_.dimensions();
    double moves = 0;
    for (std::size_t sweep = 0; sweep < most_sweeps && moves < enough_moves; ++sweep) {
      const bool is_local = sweep % 2 == 1 || (sweep > 0 && !fresh_draws_serve_);
      const double acceptance = move_each(is_local);
      if (is_local) proposal_.adapt_step(acceptance, target_.has_noise());
      if (!is_local) fresh_draws_serve_ = acceptance > 0.1;
      moves += is_local ? acceptance / 2 : acceptance;
    }
  }

  double move_each(bool is_local) {
    Variates& variates = target_.variates();
    std::vector<Point> proposed;
    for (const Point& point : points_)
      proposed.push_back({is_local ? proposal_.near(point.normals, variates) : proposal_.anywhere(variates)});
    target_.evaluate(proposed);
    double accepted = 0;
    for (std::size_t k = 0; k < size_; ++k) {
      if (!proposal_.accepts(points_[k], proposed[k], power_, variates)) continue;
      points_[k] = std::move(proposed[k]);
      ++accepted;
    }
    return accepted / static_cast<double>(size_);
  }

  FitTarget& target_;
  StepProposal& proposal_;
  std::size_t size_;
  std::vector<Point> points_;  // all are possible
  double power_ = 0;
  bool fresh_draws_serve_ = true;
  Resampler resampler_;
};

}  // namespace

std::vector<Point> temper(FitTarget& target, StepProposal& proposal) { return Tempering(target, proposal).run(); }

}  // namespace clockrace
