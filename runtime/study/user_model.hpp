// A model written in C++, as a function that runs one replicate.
#pragma once

#include <clockrace/components/random_stream.hpp>
#include <clockrace/runtime/study/simulator.hpp>

#include <functional>
#include <initializer_list>
#include <span>

namespace clockrace {

// Where the function records its replicate. A state is every element of every variable of ResultLayout::paths, in
// order. The replicate starts at time 0, and the horizon is the last sample time.
class Replicate {
 public:
  Replicate(const ResultLayout& layout, const BlockRequest& request, ResultBlock& block, std::size_t row);

  // All of the replicate's draws should be derived from this.
  const StreamAddress& address() const { return address_; }

  // Records that `state` holds until `time`, when the next event is due. Returns true if the event should be fired, and
  // counts it. Returns false if it is past the horizon or the study is cancelled: the function should then return.
  // `transition` indexes ResultLayout::transitions, for the event log.
  bool advance(double time, std::span<const double> state, std::uint32_t transition = 0);
  bool advance(double time, std::initializer_list<double> state, std::uint32_t transition = 0) {
    return advance(time, std::span(state), transition);
  }

  // Ends the replicate at its last event. Later samples repeat `state`.
  void stop(std::span<const double> state);
  void stop(std::initializer_list<double> state) { stop(std::span(state)); }

  // The elements of one of ResultLayout::extras. They start as NaN.
  std::span<double> extra(std::size_t variable);

 private:
  friend class UserWorker;

  void sample_before(double time, std::span<const double> state);
  void end(Status status, double time);
  void fail(const char* cause);

  const ResultLayout& layout_;
  const BlockRequest& request_;
  ResultBlock& block_;
  std::size_t row_, next_sample_ = 0;
  StreamAddress address_;
  double now_ = 0;
  bool ended_ = false;
};

class UserModel : public Simulator {
 public:
  // Many threads call `run` at once. If it throws a std::exception, that replicate fails with its message.
  // Each variable's `elements` is worked out from its axes. Throws InputError if the layout makes no sense.
  UserModel(ResultLayout layout, std::function<void(Replicate&)> run);

  const ResultLayout& layout() const override { return layout_; }
  std::size_t lanes() const override { return 1; }
  std::unique_ptr<Worker> make_worker() const override;

 private:
  ResultLayout layout_;
  std::function<void(Replicate&)> run_;
};

}  // namespace clockrace
