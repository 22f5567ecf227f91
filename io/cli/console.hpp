// What a long command says on standard error, and the signals that stop it.
#pragma once

#include <clockrace/io/result/run_study.hpp>
#include <clockrace/systems/wording.hpp>

#include <chrono>

namespace clockrace::cli {

// From its making, SIGTERM, SIGINT, SIGHUP and SIGUSR1 cancel the work. A second SIGINT ends the process at once.
class Console {
 public:
  explicit Console(bool quiet);
  ~Console() { clear_bar(); }

  // Shows progress as a bar on a terminal, and otherwise as an occasional line.
  Watch watch();

  // A write that fails is ignored: a full log must not end the run.
  void say(const std::string& line);

  // Says what a finished file holds. Returns the exit status.
  int conclude(const RunReport& report, const std::filesystem::path& output);

  bool quiet() const { return quiet_; }
  static std::string stop_cause();

 private:
  using Clock = std::chrono::steady_clock;

  void show(const Progress& progress);
  void clear_bar();

  bool quiet_, terminal_, bar_shown_ = false, joining_ = false;
  Clock::time_point started_ = Clock::now(), phase_started_ = started_;
  double next_show_;  // in seconds from the phase's start
};

}  // namespace clockrace::cli
