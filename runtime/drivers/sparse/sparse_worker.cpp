#include <clockrace/runtime/drivers/sparse/sparse_worker.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/sparse/poll_pace.hpp>
#include <clockrace/runtime/drivers/sparse/replicate.hpp>
#include <clockrace/runtime/jobs/change_origin.hpp>
#include <clockrace/runtime/jobs/splitter.hpp>
#include <clockrace/runtime/study/path_probe.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {
namespace {

class SparseWorker final : public Worker {
 public:
  SparseWorker(const Net& net, const SparsePlan& plan)
      : net_(net), plan_(plan), starter_(net), origin_(net), replicate_(net, plan) {
    for (const std::uint32_t id : plan.derived.at_samples)
      only_marking_ &= !(net.blocks[net.derived[id].block].uses & uses::history);
    for (const Recorded& recorded : net.recorded)
      only_marking_ &= !(recorded.value.uses() & (uses::time | uses::history));
  }

  bool run(const BlockRequest& request, ResultBlock& block) override {
    for (std::size_t path = 0; path < block.count; ++path) {
      next_sample_ = 0;
      started_ = false;
      try {
        if (!run_path(request, block, path)) return false;
      } catch (const PathFailure& failure) {
        const double time = started_ ? replicate_.now() : 0;
        if (started_) sample_before(block, path, time);
        record_failure(net_, block, path, failure, time, next_sample_);
        block.end_time[path] = time;
        if (!request.keep_going) return true;
      }
      block.events[path] =
          started_ ? static_cast<std::int64_t>(replicate_.events() + std::exchange(copies_events_, 0)) : 0;
      request.count_path();
    }
    return true;
  }

  bool fills_runs() const override { return only_marking_ && net_.splitting.levels.empty(); }

 private:
  bool run_path(const BlockRequest& request, ResultBlock& block, std::size_t path) {
    const bool same_start = !starter_.start(request.seed, block.first + path);
    starter_.record_draws(block, path);
    if (!same_start) origin_.set(starter_.values());
    started_ = true;
    replicate_.start(starter_.values(), same_start, address_of(net_, request.seed, block.first + path),
                     block.logs.empty() ? nullptr : &block.logs[path]);
    if (!net_.splitting.levels.empty()) return split(request, block, path);
    const std::vector<double>& times = net_.layout.times;
    block.status[path] = Status::reached_until;
    block.end_time[path] = net_.until();
    while (next_sample_ < times.size()) {
      if (request.cancel && request.cancel->load(std::memory_order_relaxed)) return false;
      const SparseReplicate::Progress progress = replicate_.run(times[next_sample_], pace_.steps());
      if (progress == SparseReplicate::Progress::paused) pace_.note_pause();
      if (request.probe && request.probe->asked()) answer(*request.probe, block.first + path, replicate_);
      if (progress == SparseReplicate::Progress::stopped) {
        block.status[path] = Status::stopped;
        block.end_time[path] = replicate_.now();
        while (next_sample_ < times.size()) sample(block, path, replicate_.now(), times.size());
      }
      if (progress == SparseReplicate::Progress::passed) sample_before(block, path, replicate_.now());
    }
    if (net_.functionals > 0) replicate_.close_functionals(block.end_time[path]);
    record_functionals(net_, replicate_.state(), block, path);
    return true;
  }

  void answer(PathProbe& probe, std::uint64_t path, SparseReplicate& replicate, double earlier_events = 0) {
    probe.answer({path, replicate.now(), earlier_events + replicate.events()},
                 [&] { return growth_of(net_, replicate.state(), starter_.values()); });
  }

  bool split(const BlockRequest& request, ResultBlock& block, std::size_t path) {
    const auto advance = [&](SparseReplicate& copy, double earlier_events) {
      for (;; pace_.note_pause()) {
        if (request.cancel && request.cancel->load(std::memory_order_relaxed)) return false;
        if (request.probe && request.probe->asked()) answer(*request.probe, block.first + path, copy, earlier_events);
        if (copy.run(net_.until(), pace_.steps()) != SparseReplicate::Progress::paused) return true;
      }
    };
    const std::optional<Splitter::Estimate> estimate =
        splitter_.run(net_, replicate_, address_of(net_, request.seed, block.first + path), advance);
    if (!estimate) return false;
    std::ranges::copy(estimate->hits, &block.extras[net_.drawn_blocks.size()][path * estimate->hits.size()]);
    block.extras.back()[path] = estimate->reached;
    block.status[path] = replicate_.now() > net_.until() ? Status::reached_until : Status::stopped;
    block.end_time[path] = std::min(replicate_.now(), net_.until());
    copies_events_ = estimate->events;
    return true;
  }

  void compute_observables(State state, double time) {
    for (const std::uint32_t id : plan_.derived.at_samples) {
      const Derived& derived = net_.derived[id];
      if (derived.kind == Derived::Kind::integral) replicate_.read_integrals(id, time);
      for (std::uint32_t k = 0; derived.kind == Derived::Kind::change && k < derived.count; ++k) {
        const double value = evaluate(derived.body, state, k),
                     before = std::exchange(state[derived.previous + k], value);
        state[derived.first + k] = value - (next_sample_ == 0 ? origin_.value(derived, k) : before);
      }
      refresh(net_, {&id, 1}, state);
    }
  }

  void sample_before(ResultBlock& block, std::size_t path, double time) {
    const std::vector<double>& times = net_.layout.times;
    std::size_t last = time > times.back() ? times.size() : next_sample_;
    while (last < times.size() && times[last] < time) ++last;
    while (next_sample_ < last) sample(block, path, times[next_sample_], last);
  }

  // Stores the next sample, as of `time`, and with it those before `last` if they are sure to be the same.
  void sample(ResultBlock& block, std::size_t path, double time, std::size_t last) {
    poll_interrupt(next_sample_);
    const State state = replicate_.state();
    const double now = std::exchange(state[slot::time], time);
    kept_.clear();
    for (const std::uint32_t id : plan_.derived.borrowed)
      kept_.insert(kept_.end(), &state[net_.derived[id].first],
                   &state[net_.derived[id].first] + net_.derived[id].count);
    compute_observables(state, time);
    if (!only_marking_) last = next_sample_ + 1;
    const std::size_t origin = path * net_.layout.times.size();
    const std::size_t first = block.in_runs ? block.run_ends.size() : origin + next_sample_,
                      end = block.in_runs ? first + 1 : origin + last;
    if (block.in_runs) block.run_ends.push_back(origin + last);
    for (std::size_t v = 0; v < net_.recorded.size(); ++v) {
      const auto& [value, rows] = net_.recorded[v];
      std::vector<double>& values = block.paths[v];
      if (values.size() < end * rows) values.resize(2 * end * rows);
      for (std::uint32_t row = 0; row < rows; ++row) values[first * rows + row] = evaluate(value, state, row);
      for (std::size_t at = (first + 1) * rows; at < end * rows; ++at) values[at] = values[at - rows];
    }
    const double* kept = kept_.data();
    for (const std::uint32_t id : plan_.derived.borrowed) {
      std::copy_n(kept, net_.derived[id].count, &state[net_.derived[id].first]);
      kept += net_.derived[id].count;
    }
    state[slot::time] = now;
    next_sample_ = last;
  }

  const Net& net_;
  const SparsePlan& plan_;
  Starter starter_;
  ChangeOrigin origin_;
  SparseReplicate replicate_;
  Splitter splitter_;
  PollPace pace_;
  std::vector<double> kept_;  // tracked values, while a sample borrows their slots
  bool only_marking_ = true;  // what is recorded changes only when something fires
  bool started_ = false;
  std::size_t next_sample_ = 0;
  double copies_events_ = 0;
};

}  // namespace

std::unique_ptr<Worker> make_sparse_worker(const Net& net, const SparsePlan& plan) {
  return std::make_unique<SparseWorker>(net, plan);
}

}  // namespace clockrace
