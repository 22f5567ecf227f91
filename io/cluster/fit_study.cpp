#include <clockrace/io/result/fit_study.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/cluster/file_run.hpp>
#include <clockrace/io/cluster/filter_ranks.hpp>
#include <clockrace/io/cluster/fit_journal.hpp>
#include <clockrace/io/result/archive.hpp>
#include <clockrace/runtime/study/parallel.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

namespace clockrace {
namespace {

// Shows what a fit is doing whenever its thread polls for an interruption. An exception from the watch waits until the
// fit has stopped.
class FitWatch {
 public:
  explicit FitWatch(const Watch& watch) : watch_(watch) {}

  void show(const std::string& activity) {
    progress_.activity = activity;
    poll_interrupt();
  }

  bool wants_stop() {
    if (const Clock::time_point now = Clock::now(); watch_.progress && !error_ && now > due_) {
      due_ = now + std::chrono::milliseconds(20);
      try {
        watch_.progress(progress_);
      } catch (...) {
        error_ = std::current_exception();
      }
    }
    return error_ || watch_.cancelled();
  }

  void throw_error() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Watch& watch_;
  Progress progress_{.activity = "Fitting"};
  Clock::time_point due_;
  std::exception_ptr error_;
};

RunReport lead(FittedModel& model, FilterLeader& leader, RunOptions options) {
  if (options.shard.count > 0) throw InputError("a fit has no shards; it spreads over the ranks of mpirun or srun");
  if (options.log_events) throw InputError("a fit cannot log events");
  FitWatch watch(options.watch);
  const Prelude fit = [&](std::uint64_t seed, FitJournal* journal) {
    const RunFilters run = [&](const std::vector<FilterRequest>& requests) {
      if (!journal) return leader.run(requests);
      const auto work = [&] { return to_bytes(leader.run(requests)); };
      return from_bytes<std::vector<FilterResult>>(journal->answer(to_bytes(requests), work));
    };
    with_threads(options.threads, [&] {
      const InterruptScope scope([&] { return watch.wants_stop(); });
      model.fit(seed, run, [&](const std::string& activity) { watch.show(activity); });
    });
    leader.dismiss();
  };
  options.messenger = nullptr;
  RunReport report = run_study_after(fit, model, options);
  watch.throw_error();
  return report;
}

}  // namespace

RunReport fit_study(FittedModel& model, const RunOptions& options) {
  Messenger* messenger = options.messenger;
  const std::uint64_t study =
      messenger
          ? fingerprint({model.layout(), options.provenance, 0, false, false, program_version(), instruction_set()})
          : 0;
  if (messenger && messenger->rank() > 0) {
    with_threads(options.threads, [&] { serve_filters(model.filter(), *messenger, study, options.watch); });
    return {RunReport::End::left_to_rank_0};
  }
  FilterLeader leader(model.filter(), messenger, study);
  try {
    RunReport report = lead(model, leader, options);
    leader.dismiss();
    return report;
  } catch (...) {
    leader.dismiss();
    throw;
  }
}

}  // namespace clockrace
