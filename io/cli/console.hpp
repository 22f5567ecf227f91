// What a long command says on standard error, and the signals that stop it.
#pragma once

#include <clockrace/io/result/run_study.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <chrono>
#include <thread>

namespace clockrace::cli {

// From now on SIGTERM, SIGINT, SIGHUP and SIGUSR1 end the process at once, with status 1. There is nothing to save yet.
void exit_on_signals();

// Its times count from its making.
class Console {
 public:
  explicit Console(bool quiet);
  ~Console() { clear_bar(); }

  // Returns what `work` does. Meanwhile another thread shows what is going on, and for how long.
  template <class Work>
  auto during(const std::string& activity, Work work) {
    const std::jthread ticker = start_ticker(activity);
    return work();
  }

  // Shows progress as a bar on a terminal, and otherwise as an occasional line. From now on those signals cancel the
  // work, and a second SIGINT ends the process at once.
  Watch watch();

  // A write that fails is ignored: a full log must not end the run.
  void say(const std::string& line);

  void clear_bar();

  // Says what a finished file holds. Returns the exit status.
  int conclude(const RunReport& report, const std::filesystem::path& output);

  bool quiet() const { return quiet_; }
  static std::string stop_cause();

 private:
  using Clock = std::chrono::steady_clock;

  void begin_phase();
  std::optional<double> seconds_if_due();
  std::jthread start_ticker(std::string activity);
  void show(const Progress& progress);
  void show_line(const std::string& line);

  bool quiet_, terminal_, bar_shown_ = false, joining_ = false, fitting_ = false;
  Clock::time_point started_ = Clock::now(), phase_started_ = started_;
  double next_show_ = 0;  // in seconds from the phase's start
};

}  // namespace clockrace::cli
