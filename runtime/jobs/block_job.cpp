#include <clockrace/runtime/jobs/block_job.hpp>

#include <clockrace/runtime/study/path_probe.hpp>

namespace clockrace {

bool BlockJob::run(const BlockRequest& request, ResultBlock& block) {
  request_ = &request;
  block_ = &block;
  next_path_ = 0;
  cancelled_ = false;
  driver_->run(*this, block.count);
  return !cancelled_;
}

bool BlockJob::goes_on() {
  cancelled_ = request_->cancel && request_->cancel->load(std::memory_order_relaxed);
  if (request_->probe && request_->probe->asked()) answer_probe();
  return !cancelled_ && !has_failed();
}

void BlockJob::answer_probe() {
  std::optional<std::size_t> oldest;
  for_each_lane(driver_->live(), [&](std::size_t lane) {
    if (!oldest || path_in(lane) < path_in(*oldest)) oldest = lane;
  });
  if (!oldest) return;
  const State state = driver_->state(*oldest);
  request_->probe->answer({block_->first + path_in(*oldest), state[slot::time], events(*oldest)},
                          [&] { return growth_of(net_, state, starter_.values()); });
}

bool BlockJob::next_path(std::size_t lane) {
  while (next_path_ < block_->count && !has_failed()) {
    const std::size_t path = next_path_++;
    paths_[driver_->seat(lane)] = path;
    try {
      same_slots_ = !make_slots(starter_, block_->first + path);
      starter_.record_draws(*block_, path);
      return true;
    } catch (const PathFailure& failure) {
      fail_path(path, failure, 0, 0);
    }
  }
  return false;
}

void BlockJob::end_path(std::size_t path, Status status, double time, double events) {
  block_->status[path] = status;
  block_->end_time[path] = time;
  block_->events[path] = static_cast<std::int64_t>(std::min(0x1p62, events));
  request_->count_path();
}

void BlockJob::fail_path(std::size_t path, const PathFailure& failure, double time, double events,
                         std::size_t next_sample) {
  const ResultLayout& layout = net_.layout;
  ResultBlock& block = *block_;
  block.failures.push_back({block.first + path, failure_text(net_, failure, block.first + path, time), next_sample});
  for (std::size_t v = net_.drawn_blocks.size(); v < block.extras.size(); ++v) {
    const std::size_t elements = block.extras[v].size() / block.count;
    std::fill_n(&block.extras[v][path * elements], elements, NAN);
  }
  for (std::size_t v = 0; !block.in_runs && v < layout.paths.size(); ++v) {
    const std::size_t elements = layout.paths[v].elements, times = layout.times.size();
    double* samples = block.paths[v].data() + path * times * elements;
    std::fill(samples + next_sample * elements, samples + times * elements, NAN);
  }
  end_path(path, failure.status, time, events);
}

}  // namespace clockrace
