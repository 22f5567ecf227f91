// A context without its keys: clocks by index, and the samplers that they are shared among.
#pragma once

#include <clockrace/components/clock_columns.hpp>
#include <clockrace/runtime/context/fine_present.hpp>
#include <clockrace/runtime/context/keyed_streams.hpp>
#include <clockrace/runtime/context/law_store.hpp>
#include <clockrace/runtime/context/path_likelihood.hpp>
#include <clockrace/systems/queues/clock_schedule.hpp>
#include <clockrace/systems/samplers/stepwise_sampler.hpp>

namespace clockrace::detail {

// Each enabled clock is in one place: the schedule, which all samplers with known firing times share; a seat in one
// stepwise sampler; or neither, if it will never fire. A call that throws InputError has changed nothing.
class Race {
 public:
  struct Request {
    const Law& law;
    const ClockOptions& options;
    std::size_t sampler = 0;
    std::uint64_t stream = 0;
    std::span<const Variant> variants{};  // none, or one for each parameter set that is in use
  };

  explicit Race(ContextSettings settings);

  const ContextSettings& settings() const { return settings_; }
  const ParameterSets& parameter_sets() const { return *parameter_sets_; }
  // The usual ones, until a clock has come with all.
  std::size_t sets_in_use() const { return std::max(parameter_sets_->usual(), likelihood_.sets()); }
  double time() const { return now_; }
  std::size_t size() const { return enabled_; }
  bool enabled(std::uint32_t clock) const { return clock < rows_.size() && rows_[clock].place != Place::disabled; }
  bool holds_phase(std::uint32_t clock) const { return phases_.holds(clock); }
  const Law& law(std::uint32_t clock) const { return laws_[clocks_.law[clock]].law; }
  Clock state(std::uint32_t clock) const { return clocks_.load(clock); }

  DueClock next() const { return seated_ == 0 ? schedule_.first() : next_of_all(); }
  // Throws unless the clock is next, or tied with the next, at this time.
  void require_due(std::uint32_t clock, double time) const;

  void enable(std::uint32_t clock, const Request& request);
  // The same with the default options, the first sampler and no keyed stream: for a key just added, and for any other.
  void start(std::uint32_t clock, const Law& law, std::span<const Variant> variants = {});
  void change_law(std::uint32_t clock, const Law& law);
  void set_pace(std::uint32_t clock, Pace pace);
  void disable(std::uint32_t clock);
  void forget_phase(std::uint32_t clock);
  // Each returns the mark. The clock must be due for fire(), and only enabled for force().
  int fire(std::uint32_t clock, double time);
  int force(std::uint32_t clock, double time, int mark);
  void advance(double time);

  void reset(const StreamAddress& address);
  void reseed(const StreamAddress& address);
  // The address of a new copy, unrelated to that of any other.
  StreamAddress branch();
  void divide_weight(std::size_t copies) { weight_ /= static_cast<double>(copies); }
  double weight() const { return weight_; }
  KeyedStreams& streams() { return streams_; }
  const KeyedStreams& streams() const { return streams_; }

  double log_likelihood(std::size_t set, double horizon) const;
  double step_log_likelihood(std::uint32_t clock, double time) const;
  double log_weight(std::size_t alternative, double horizon) const;
  double score(std::size_t which, double horizon) const;

 private:
  enum class Place : std::uint8_t { disabled, idle, queued, ranked, seated };
  struct Row {
    Place place = Place::disabled;
    std::uint8_t sampler = 0;
    bool has_extra = false;
    std::uint32_t seat = 0;
  };
  // What few clocks have, apart so that the others do not pay for it.
  struct Extra {
    ClockSchedule::Rank rank;
    double bound = -1;
    std::uint64_t stream = 0;
    bool operator==(const Extra&) const = default;
  };

  void make_room(std::uint32_t clock);
  void check_time(double time) const;
  void check(const Request& request, bool is_new) const;
  void require_likelihood() const;
  Extra extra(std::uint32_t clock) const { return rows_[clock].has_extra ? extras_[clock] : Extra{}; }
  bool takes_seat(std::size_t sampler, const LawStore::Entry& law, const Clock& state) const;
  double exponential(std::uint32_t clock, KeyedStreams::Use use);
  void draw(std::uint32_t clock, Clock& state, std::uint32_t law);
  void change(std::uint32_t clock, std::uint32_t law, const ClockOptions& options, std::size_t sampler, bool reranked);
  void put(std::uint32_t clock, const Clock& state, bool seated);
  bool is_imminent(std::uint32_t clock, const Clock& state) const;
  void set_rate(std::uint32_t clock, Pace pace);
  void take_out(std::uint32_t clock);
  void retire(std::uint32_t clock);
  void move_to(double time);
  void count_firing_at(double time);
  int complete(std::uint32_t clock, double time, int mark);
  int arrive(std::uint32_t clock, double time, int mark);
  void seed(const StreamAddress& address);
  template <class FiringTime>
  void race_samplers(double now, const FiringTime& firing_time, DueClock& first) const;
  DueClock next_of_all() const;
  std::pair<DueClock, FineTime> next_by_fine_time() const;

  double now_ = 0;
  std::size_t enabled_ = 0, seated_ = 0;
  std::uint64_t step_ = 0, dice_seed_ = 0;  // the stepwise samplers' draws are a function of these
  std::uint64_t at_this_instant_ = 0, allowed_at_this_instant_ = 0, branches_ = 0;
  bool queues_fresh_draws_ = false;  // by the first sampler, from the shared stream
  mutable std::optional<DueClock> next_;
  double weight_ = 1;

  std::vector<Row> rows_;
  std::vector<Extra> extras_;
  ClockColumns clocks_;
  PhaseColumn phases_;
  std::vector<StepwiseSampler> samplers_;
  mutable ClockSchedule schedule_;
  FinePresent present_;
  LawStore laws_;
  Variates variates_;
  KeyedStreams streams_;
  PathLikelihood likelihood_;
  ContextSettings settings_;
  std::shared_ptr<const ParameterSets> parameter_sets_;
};

}  // namespace clockrace::detail
