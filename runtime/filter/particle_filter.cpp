#include <clockrace/runtime/filter/particle_filter.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/filter/propagator.hpp>
#include <clockrace/runtime/study/parallel.hpp>
#include <clockrace/runtime/study/pool.hpp>
#include <clockrace/systems/firing/randomness.hpp>
#include <clockrace/systems/observations/resampling.hpp>
#include <clockrace/systems/random.hpp>

#include <tbb/task_arena.h>

namespace clockrace {
namespace {

struct FilterMemory {
  Particles before, after;
  std::vector<double> log_weights;
  std::vector<std::uint32_t> parents;  // by pause, if lineages are wanted
  Resampler resampler;
  Variates variates;
};

}  // namespace

// What an interruption leaves behind is not given back, and so is not used again.
struct ParticleFilter::Pools {
  std::vector<BatchPlan> weighing;
  Pool<FilterMemory> memories;
  Pool<Propagator> propagators;
};

class ParticleFilter::Run {
 public:
  Run(const ParticleFilter& filter, const FilterRequest& request, FilterMemory& memory, bool shares_out)
      : filter_(filter),
        request_(request),
        m_(memory),
        count_(request.particles),
        pauses_(filter.timeline_.pauses.size()),
        swept_(swept_values(filter.net_, request.scenario)),
        grain_(!shares_out                 ? count_
               : filter.plan_.lanes() == 1 ? 8
                                           : 8 * filter.plan_.lanes()) {
    for (Particles* particles : {&m_.before, &m_.after})
      particles->resize(count_, filter.net_.initial.size(), filter.origins_ + request.steps.size());
    m_.log_weights.resize(count_);
    m_.parents.resize(count_ * (request.lineages > 0 ? pauses_ : 1));
    m_.variates.seed(derive_stream({request.seed}, Purpose::filter, 1));
  }

  FilterResult run() {
    for (std::size_t pause = 0; pause < pauses_; ++pause) {
      if (pause > 0) m_.resampler.choose(m_.variates.uniform(), parents(pause));
      std::swap(m_.before, m_.after);
      if (!take_in(propagate(pause), pause)) return std::move(result_);
    }
    result_.events = m_.after.events(std::ranges::max_element(m_.log_weights) - m_.log_weights.begin());
    for (std::uint32_t k = 0; k < request_.lineages; ++k) result_.lineages.push_back(draw_lineage());
    if (!request_.swarm.empty()) keep_swarm();
    return std::move(result_);
  }

 private:
  std::span<std::uint32_t> parents(std::size_t pause) {
    return std::span(m_.parents).subspan(request_.lineages > 0 ? pause * count_ : 0, count_);
  }

  // What matters only at the start takes its whole step then.
  std::vector<double> steps_at(std::size_t pause) const {
    std::vector<double> steps = request_.steps;
    for (std::size_t k = 0; k < steps.size(); ++k) {
      if (!filter_.initial_only_[k]) steps[k] /= std::sqrt(static_cast<double>(pauses_));
      if (filter_.initial_only_[k] && pause > 0) steps[k] = 0;
    }
    return steps;
  }

  Losses propagate(std::size_t pause) {
    const std::vector<double> steps = steps_at(pause);
    const Propagation work{request_, swept_, pause, steps, m_.before, parents(pause), m_.after, m_.log_weights};
    Losses all;
    std::mutex mutex;
    for_each_range(count_, grain_, [&](std::size_t first, std::size_t last) {
      Pool<Propagator>& pool = filter_.pools_->propagators;
      Propagator& propagator = pool.borrow(filter_.net_, filter_.plan_, filter_.timeline_, filter_.pools_->weighing);
      const Losses losses = propagator.run(work, first, last);
      pool.give_back(propagator);
      const std::scoped_lock lock(mutex);
      all.add(losses);
    });
    return all;
  }

  // Returns whether the filter goes on.
  bool take_in(const Losses& losses, std::size_t pause) {
    if (losses.first_failure && result_.failures == 0) result_.first_failure = losses.first_failure->message;
    result_.failures += losses.failures;
    result_.is_cut_short |= 2 * losses.cut_short > count_;
    const double log_mean = m_.resampler.weigh(m_.log_weights);
    if (log_mean == -infinity && result_.log_likelihood > -infinity) {
      result_.pause = static_cast<std::uint32_t>(pause);
      result_.datum = losses.datum;
    }
    result_.log_likelihood += log_mean;
    if (log_mean > -infinity) return true;
    if (request_.swarm.empty() || losses.failures + losses.cut_short == count_) return false;
    // A swarm learns from the other rows, and may fit this one next time.
    std::ranges::replace(m_.log_weights, -infinity, 0.0);
    m_.resampler.weigh(m_.log_weights);
    return true;
  }

  Lineage draw_lineage() {
    std::uint32_t particle = 0;
    m_.resampler.choose(m_.variates.uniform(), {&particle, 1});
    Lineage lineage{std::vector<std::uint32_t>(pauses_), m_.log_weights[particle]};
    for (std::size_t pause = pauses_; pause-- > 0;) {
      lineage.particles[pause] = particle;
      if (pause > 0) particle = parents(pause)[particle];
    }
    return lineage;
  }

  void keep_swarm() {
    m_.resampler.choose(m_.variates.uniform(), parents(0));
    for (const std::uint32_t particle : parents(0)) {
      const double* normals = m_.after.own(particle) + filter_.origins_;
      result_.swarm.insert(result_.swarm.end(), normals, normals + request_.steps.size());
    }
  }

  const ParticleFilter& filter_;
  const FilterRequest& request_;
  FilterMemory& m_;
  std::size_t count_, pauses_;
  std::vector<double> swept_;
  std::size_t grain_;
  FilterResult result_;
};

ParticleFilter::ParticleFilter(const Net& net, const DriverPlan& plan)
    : net_(net),
      plan_(plan),
      timeline_(net),
      origins_(Observer(net).origins()),
      initial_only_(Prior(net).initial_only()),
      has_random_paths_(may_be_random(net) || Starter(net).random(true)),
      pools_(std::make_unique<Pools>()) {
  if (plan.writes_out() && net.shortcuts.has(Shortcut::cohorts)) pools_->weighing = plan_weighing(net);
}

ParticleFilter::~ParticleFilter() = default;

bool ParticleFilter::has_noise(bool parameters_given) const {
  return has_random_paths_ || (!parameters_given && !initial_only_.empty());
}

std::uint64_t ParticleFilter::most_particles() const {
  constexpr double most_numbers = 1 << 25, cost_of_a_clock = 6;
  double numbers = static_cast<double>(net_.initial.size()) + static_cast<double>(timeline_.pauses.size()) / 4;
  // Any token may come to have a clock or a record.
  const auto has_clocks = [](const Family& family) { return family.per != none; };
  if (is_exact(net_.method) && (net_.follows_tokens() || std::ranges::any_of(net_.families, has_clocks)))
    for (const Block& block : net_.blocks)
      for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
        numbers += cost_of_a_clock * std::min(net_.initial[block.first + k], 1e3);
  return std::bit_floor(static_cast<std::uint64_t>(std::clamp(most_numbers / numbers, 256.0, 0x1p18)));
}

std::vector<FilterResult> ParticleFilter::run(const std::vector<FilterRequest>& requests) const {
  std::vector<FilterResult> results(requests.size());
  const auto threads = static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  const bool shares_out = threads > 1 && requests.size() < 4 * threads;
  for_each_range(requests.size(), 1, [&](std::size_t first, std::size_t last) {
    FilterMemory& memory = pools_->memories.borrow();
    for (std::size_t k = first; k < last; ++k) results[k] = Run(*this, requests[k], memory, shares_out).run();
    pools_->memories.give_back(memory);
  });
  return results;
}

std::string ParticleFilter::explain(const FilterResult& impossible) const {
  if (!impossible.datum) return "every particle failed: " + impossible.first_failure;
  return "no particle fits " +
         describe_datum(net_, timeline_.visits[timeline_.pauses[impossible.pause]], *impossible.datum);
}

}  // namespace clockrace
