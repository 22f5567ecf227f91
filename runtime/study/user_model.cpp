#include <clockrace/runtime/study/user_model.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/runtime/study/path_probe.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace clockrace {
namespace {

bool cancelled(const BlockRequest& request) {
  return request.cancel && request.cancel->load(std::memory_order_relaxed);
}

void check_counts(const Variable& variable, std::span<const double> values) {
  if (!variable.whole) return;
  for (const double value : values)
    if (value != std::floor(value) || std::abs(value) > 0x1p53)
      throw RunError(fmt::format("'{}' is stored as a whole number, but is {}", variable.name, value));
}

void count_elements(Variable& variable, const std::vector<Axis>& axes) {
  variable.elements = 1;
  for (const std::uint32_t axis : variable.axes) {
    if (axis >= axes.size()) throw InputError(fmt::format("'{}' is over an axis that does not exist", variable.name));
    variable.elements *= axes[axis].size;
  }
}

}  // namespace

Replicate::Replicate(const ResultLayout& layout, const BlockRequest& request, ResultBlock& block, std::size_t row)
    : layout_(layout),
      request_(request),
      block_(block),
      row_(row),
      address_{request.seed, (block.first + row) / layout.replicates, (block.first + row) % layout.replicates} {
  block.events[row] = 0;
  for (std::size_t v = 0; v < layout.extras.size(); ++v) std::fill(extra(v).begin(), extra(v).end(), NAN);
}

std::span<double> Replicate::extra(std::size_t variable) {
  const std::size_t elements = layout_.extras.at(variable).elements;
  return {block_.extras[variable].data() + row_ * elements, elements};
}

void Replicate::sample_before(double time, std::span<const double> state) {
  const std::vector<double>& times = layout_.times;
  for (; next_sample_ < times.size() && times[next_sample_] < time; ++next_sample_) {
    std::size_t used = 0;
    for (std::size_t v = 0; v < layout_.paths.size(); ++v) {
      const std::size_t elements = layout_.paths[v].elements;
      if ((used += elements) > state.size()) break;
      const std::span<const double> values = state.subspan(used - elements, elements);
      check_counts(layout_.paths[v], values);
      std::copy(values.begin(), values.end(), block_.paths[v].data() + (row_ * times.size() + next_sample_) * elements);
    }
    if (used != state.size())
      throw RunError(fmt::format("a state of {} values does not match the layout's variables", state.size()));
  }
}

void Replicate::end(Status status, double time) {
  block_.status[row_] = status;
  block_.end_time[row_] = time;
  ended_ = true;
}

bool Replicate::advance(double time, std::span<const double> state, std::uint32_t transition) {
  if (ended_ || cancelled(request_)) return false;
  if (!(time >= now_)) throw RunError(fmt::format("the next event cannot be at time {}", time));
  sample_before(time, state);
  if (time > layout_.times.back()) {
    end(Status::reached_until, layout_.times.back());
    return false;
  }
  now_ = time;
  ++block_.events[row_];
  if (request_.probe && request_.probe->asked())
    request_.probe->answer({block_.first + row_, time, static_cast<double>(block_.events[row_])});
  if (!block_.logs.empty()) block_.logs[row_].add(time, transition, 0, -1);
  return true;
}

void Replicate::stop(std::span<const double> state) {
  if (ended_) return;
  sample_before(std::numeric_limits<double>::infinity(), state);
  end(Status::stopped, now_);
}

void Replicate::fail(const char* cause) {
  const std::size_t times = layout_.times.size();
  for (std::size_t v = 0; v < layout_.paths.size(); ++v) {
    const std::size_t elements = layout_.paths[v].elements;
    std::fill_n(block_.paths[v].data() + (row_ * times + next_sample_) * elements, (times - next_sample_) * elements,
                NAN);
  }
  end(Status::bad_value, now_);
  const std::string scenario = layout_.scenarios > 1 ? fmt::format(" of scenario {}", address_.scenario) : "";
  block_.failures.push_back({block_.first + row_, fmt::format("{}, at time {} in replicate {}{}", cause, now_,
                                                              address_.replicate, scenario)});
}

class UserWorker : public Worker {
 public:
  UserWorker(const ResultLayout& layout, const std::function<void(Replicate&)>& run) : layout_(layout), run_(run) {}

  bool run(const BlockRequest& request, ResultBlock& block) override {
    for (std::size_t row = 0; row < block.count && (request.keep_going || block.failures.empty()); ++row) {
      Replicate replicate(layout_, request, block, row);
      try {
        run_(replicate);
        if (cancelled(request)) return false;
        if (!replicate.ended_) throw RunError("the model returned before the horizon without calling stop()");
        for (std::size_t v = 0; v < layout_.extras.size(); ++v) check_counts(layout_.extras[v], replicate.extra(v));
      } catch (const std::exception& error) {
        replicate.fail(error.what());
      }
      if (request.progress) ++*request.progress;
    }
    return true;
  }

 private:
  const ResultLayout& layout_;
  const std::function<void(Replicate&)>& run_;
};

UserModel::UserModel(ResultLayout layout, std::function<void(Replicate&)> run)
    : layout_(std::move(layout)), run_(std::move(run)) {
  const std::vector<double>& times = layout_.times;
  const auto out_of_order = [](double earlier, double later) { return !(earlier < later); };
  if (times.empty() || !(times.front() >= 0) || !std::isfinite(times.back()) ||
      std::adjacent_find(times.begin(), times.end(), out_of_order) != times.end())
    throw InputError("the sample times must be finite, start at 0 or later, and increase");
  for (Axis& axis : layout_.axes)
    if (!axis.labels.empty()) axis.size = axis.labels.size();
  for (Variable& variable : layout_.paths) count_elements(variable, layout_.axes);
  for (Variable& variable : layout_.extras) count_elements(variable, layout_.axes);
  for (const SweptParameter& swept : layout_.swept)
    if (swept.values.size() != layout_.scenarios)
      throw InputError(fmt::format("'{}' needs one value for each scenario", swept.name));
  for (const TransitionLabels& transition : layout_.transitions)
    if (!transition.axes.empty()) throw InputError(fmt::format("transition '{}' cannot have axes", transition.name));
  if (layout_.method.empty()) layout_.method = "user";
}

std::unique_ptr<Worker> UserModel::make_worker() const { return std::make_unique<UserWorker>(layout_, run_); }

}  // namespace clockrace
