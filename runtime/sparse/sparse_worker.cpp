#include <clockrace/runtime/sparse/sparse_worker.hpp>

#include <clockrace/runtime/sparse/replicate.hpp>
#include <clockrace/runtime/sparse/splitter.hpp>
#include <clockrace/systems/start.hpp>

namespace clockrace {
namespace {

class SparseWorker final : public Worker {
 public:
  SparseWorker(const Net& net, const SparsePlan& plan) : net_(net), plan_(plan), starter_(net), replicate_(net, plan) {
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
        while (started_ && next_sample_ < net_.layout.times.size() && net_.layout.times[next_sample_] < time)
          sample(block, path, net_.layout.times[next_sample_]);
        record_failure(net_, block, path, failure, time, next_sample_);
        block.end_time[path] = time;
        if (!request.keep_going) return true;
      }
      block.events[path] =
          started_ ? static_cast<std::int64_t>(replicate_.events() + std::exchange(copies_events_, 0)) : 0;
      if (request.progress) request.progress->fetch_add(1, std::memory_order_relaxed);
    }
    return true;
  }

 private:
  bool run_path(const BlockRequest& request, ResultBlock& block, std::size_t path) {
    const bool same_start = !starter_.start(request.seed, block.first + path);
    starter_.record_draws(block, path);
    started_ = true;
    replicate_.start(starter_.values(), same_start, address_of(net_, request.seed, block.first + path),
                     block.logs.empty() ? nullptr : &block.logs[path]);
    if (!net_.splitting.levels.empty()) return split(request, block, path);
    const std::vector<double>& times = net_.layout.times;
    block.status[path] = Status::reached_until;
    block.end_time[path] = net_.until();
    while (next_sample_ < times.size()) {
      if (request.cancel && request.cancel->load(std::memory_order_relaxed)) return false;
      const SparseReplicate::Progress progress =
          replicate_.run(times[next_sample_], SparseReplicate::steps_between_polls);
      if (progress == SparseReplicate::Progress::stopped) {
        block.status[path] = Status::stopped;
        block.end_time[path] = replicate_.now();
        while (next_sample_ < times.size()) sample(block, path, replicate_.now());
      }
      while (progress == SparseReplicate::Progress::passed && next_sample_ < times.size() &&
             times[next_sample_] < replicate_.now())
        sample(block, path, times[next_sample_]);
    }
    if (net_.ledgers > 0) replicate_.close_ledgers(block.end_time[path]);
    record_ledgers(net_, replicate_.state(), block, path);
    return true;
  }

  bool split(const BlockRequest& request, ResultBlock& block, std::size_t path) {
    const std::optional<Splitter::Estimate> estimate =
        splitter_.run(net_, replicate_, address_of(net_, request.seed, block.first + path), request.cancel);
    if (!estimate) return false;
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
        state[derived.first + k] = next_sample_ == 0 ? 0 : value - before;
      }
      refresh(net_, {&id, 1}, state);
    }
  }

  // Stores the next sample, as of `time`.
  void sample(ResultBlock& block, std::size_t path, double time) {
    const State state = replicate_.state();
    const bool unchanged = only_marking_ && next_sample_ > 0 && replicate_.events() == events_at_sample_;
    const double now = std::exchange(state[slot::time], time);
    if (!unchanged) compute_observables(state, time);
    for (std::size_t v = 0; v < net_.recorded.size(); ++v) {
      const Recorded& recorded = net_.recorded[v];
      double* out = block.paths[v].data() + (path * net_.layout.times.size() + next_sample_) * recorded.rows;
      for (std::uint32_t row = 0; row < recorded.rows; ++row) out[row] = evaluate(recorded.value, state, row);
    }
    state[slot::time] = now;
    events_at_sample_ = replicate_.events();
    ++next_sample_;
  }

  const Net& net_;
  const SparsePlan& plan_;
  Starter starter_;
  SparseReplicate replicate_;
  Splitter splitter_;
  bool only_marking_ = true;  // what is recorded changes only when something fires
  bool started_ = false;
  std::size_t next_sample_ = 0;
  double events_at_sample_ = 0, copies_events_ = 0;
};

}  // namespace

std::unique_ptr<Worker> make_sparse_worker(const Net& net, const SparsePlan& plan) {
  return std::make_unique<SparseWorker>(net, plan);
}

}  // namespace clockrace
