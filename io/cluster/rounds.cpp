#include <clockrace/io/cluster/rounds.hpp>

#include <clockrace/io/cluster/file_run.hpp>
#include <clockrace/io/cluster/finished_result.hpp>
#include <clockrace/io/cluster/round_messenger.hpp>
#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/report/precision.hpp>
#include <clockrace/io/result/memory_store.hpp>
#include <clockrace/runtime/study/resized.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

using End = RunReport::End;

constexpr std::uint64_t first_round = 128, many_replicates = 4096;
constexpr double largest_pilot = 1e9;  // bytes

// A pilot is not meant to be the last round, and so need not be stored.
struct Round {
  std::uint64_t replicates = 0;
  bool is_pilot = false;
};

// A last round aims past what is needed, by about twice the error of that estimate, so that it seldom falls short.
// Pilots stay under an eighth of it.
Round next_round(std::uint64_t replicates, double needed, std::uint64_t most) {
  const auto now = static_cast<double>(replicates);
  const double last = std::min(needed * (1 + 4 / std::sqrt(now)), static_cast<double>(most));
  const bool is_pilot = last > 16 * now || (needed == INFINITY && last > 4 * now);
  const double pilot = needed == INFINITY ? 4 * now : std::min(last / 8, 16 * now);
  return {static_cast<std::uint64_t>(std::ceil(is_pilot ? pilot : last)), is_pilot};
}

class Rounds {
 public:
  Rounds(const Simulator& simulator, const RunOptions& options, RoundMessenger* ranks)
      : simulator_(simulator),
        precision_(*simulator.layout().precision),
        most_(simulator.layout().replicates),
        options_(options),
        ranks_(ranks) {
    options_.messenger = ranks;
  }

  RunReport lead() {
    Round round = first();
    while (true) {
      round.replicates = std::min(divide_up(round.replicates, precision_.step) * precision_.step, most_);
      const ResizedStudy study(simulator_, round.replicates);
      const bool is_aside = round.is_pilot && can_run_aside(study.layout());
      const RunOptions options = is_aside ? pilot_options() : options_;
      if (ranks_) ranks_->announce(round.replicates);
      RunReport report = run_study_after({}, study, options);
      if (report.end == End::cancelled) return report;
      if (!options.output.empty()) {
        options_.resume = has_output_ = true;
        options_.force = false;
      }
      const PrecisionCheck check = check_result(study.layout(), options, report);
      const bool is_met = check.needed <= static_cast<double>(round.replicates);
      if (!is_aside && (is_met || round.replicates >= most_)) {
        if (!is_met)
          options_.watch.warn(fmt::format("the precision was not reached with the most that may run, {}: {}",
                                          counted(round.replicates, "replicate"), check.widest));
        return report;
      }
      if (check.is_zero && check.needed == INFINITY && round.replicates >= many_replicates &&
          !std::exchange(has_warned_, true))
        options_.watch.warn(fmt::format("after {}, {}; unless that changes, the run goes on to {}",
                                        counted(round.replicates, "replicate"), check.widest, with_commas(most_)));
      round = is_met ? Round{round.replicates} : next_round(round.replicates, check.needed, most_);
    }
  }

  RunReport follow() {
    while (const std::uint64_t replicates = ranks_->await_round())
      run_study_after({}, ResizedStudy(simulator_, replicates), options_);
    return {End::left_to_rank_0};
  }

 private:
  // An output that is there already is either the last round so far, or a cause to refuse the run before any pilot.
  Round first() {
    if (!options_.seed && options_.resume && !options_.output.empty()) options_.seed = stored_seed(options_.output);
    if (!options_.seed) options_.seed = fresh_seed();
    const Round usual{std::min(first_round, most_), most_ > first_round};
    if (options_.output.empty() || options_.force) return usual;
    const WorkFolder folder(options_.output);
    if (!options_.resume) return folder.output_exists() || folder.holds_work() ? Round{usual.replicates} : usual;
    if (!folder.output_exists() || folder.may_replace()) return usual;
    return {std::min(FinishedResult(options_.output).replicates, most_)};
  }

  // It keeps what the result itself would give the interval by, and no more.
  RunOptions pilot_options() const {
    const ResultLayout& layout = simulator_.layout();
    const bool needs_paths =
        !options_.summary_only && std::ranges::count(layout.paths, precision_.of, &Variable::name) > 0;
    return {.seed = options_.seed,
            .threads = options_.threads,
            .summary_only = !needs_paths,
            .keep_going = options_.keep_going,
            .watch = options_.watch};
  }

  bool can_run_aside(const ResultLayout& layout) const {
    if (options_.output.empty()) return true;
    return !ranks_ && !has_output_ &&
           ResultColumns(layout, pilot_options().summary_only, false).bytes() <= largest_pilot;
  }

  PrecisionCheck check_result(const ResultLayout& layout, const RunOptions& options, const RunReport& report) const {
    const StudyRecord record{.layout = layout, .summary_only = options.summary_only, .log_events = options.log_events};
    ResultReader reader =
        options.output.empty() ? read_in_memory(record, views_of(report)) : ResultReader(options.output);
    return check_precision(reader, precision_);
  }

  const Simulator& simulator_;
  const Precision& precision_;
  std::uint64_t most_;
  RunOptions options_;
  RoundMessenger* ranks_;
  bool has_output_ = false, has_warned_ = false;
};

}  // namespace

RunReport run_in_rounds(const Simulator& simulator, const RunOptions& options) {
  if (options.shard.count > 0)
    throw InputError("a shard cannot tell how precise the whole study is; give -n and --precision none, or use mpirun");
  if (!options.messenger) return Rounds(simulator, options, nullptr).lead();
  RoundMessenger ranks(*options.messenger);
  Rounds rounds(simulator, options, &ranks);
  if (ranks.rank() > 0) return rounds.follow();
  try {
    RunReport report = rounds.lead();
    ranks.announce(0);
    return report;
  } catch (...) {
    ranks.announce(0);
    throw;
  }
}

}  // namespace clockrace
