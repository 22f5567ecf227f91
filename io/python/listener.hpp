// Runs long work without the GIL, while Python still handles its signals and shows progress.
#pragma once

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/python/bindings.hpp>
#include <clockrace/io/result/run_study.hpp>

namespace clockrace::python {

// An exception in Python, such as KeyboardInterrupt, cancels the work, so that what is finished is saved. It is raised
// afterwards.
class Listener {
 public:
  // `progress` is None, a ProgressLine, or a function of the replicates done and their total.
  explicit Listener(py::object progress = py::none(), py::object notice = py::none())
      : progress_(std::move(progress)), notice_(std::move(notice)) {}

  // `activity` is what a ProgressLine shows, unless it is empty.
  void run(const std::string& activity, const std::function<void()>& work);

  // For that work to use.
  Watch watch();

 private:
  using Clock = std::chrono::steady_clock;
  // Taking the GIL from a busy thread takes 5 ms, during which nothing is written.
  static constexpr std::chrono::milliseconds period{100};

  void attend_if_due(const std::function<void()>& show);
  void with_python(const std::function<void()>& call);
  bool has_line() const;
  void show(const Progress& progress);

  py::object progress_, notice_;
  Clock::time_point due_ = Clock::now() + period;
  std::atomic<bool> cancel_ = false;
  std::exception_ptr pending_;
};

}  // namespace clockrace::python
