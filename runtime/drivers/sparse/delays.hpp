// The tokens of a sparse replicate, and the clocks of its delays.
//
// A token has one clock for each delay of its pool, side by side. The clocks of one delay that run are always those of
// the pool's oldest tokens.
#pragma once

#include <clockrace/components/clock_columns.hpp>
#include <clockrace/components/tokens.hpp>
#include <clockrace/runtime/drivers/sparse/contacts.hpp>
#include <clockrace/systems/clocks/draw_buffer.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/likelihood/clock_likelihood.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <map>

namespace clockrace {

class Delays {
 public:
  // Leaves no tokens but the lasting ones, at a cost in proportion to those there were.
  void reset(World& world);

  // `bag` is `none` unless the pool loses tokens at random.
  void add_token(World& world, std::uint32_t pool, std::uint32_t bag);
  // Draws the clocks of an anonymous token, and queues the first to run out.
  [[gnu::always_inline]] void add_anonymous(World& world, std::uint32_t pool, Marking marking) {
    const DelayPlan& plan = world.plan->delays;
    double least = infinity;
    std::uint32_t first = 0;
    for (std::uint32_t delay = plan.first_delay[pool], end = plan.first_delay[pool + 1]; delay < end; ++delay) {
      const double time = plain_time(world, delay);
      first = time < least ? delay : first;
      least = std::min(least, time);
    }
    const std::uint32_t number = pools_[pool].arrived++;
    if (number == 0) used_pools_.push_back(pool);
    if (books_ && booked_pools_[pool] != none) arrivals_[booked_pools_[pool]].times.push_back(world.now());
    world.enqueue(least, Entrant::anonymous, number, first);
    if (plan.contact_families > 0) contacts_.add_token(world, pool, number, least, marking);
  }
  std::uint32_t choose_token(World& world, std::uint32_t pool, std::uint32_t bag, Take take, Instance taker);
  void remove_token(World& world, std::uint32_t token, std::uint32_t bag);
  const PlacedToken& token(std::uint32_t token) const { return tokens_[token]; }

  void mark(std::uint32_t delay) {
    touch(runs_[delay]);
    if (dirty_.empty() || dirty_.back() != delay) dirty_.push_back(delay);
  }
  // Starts, suspends and retunes the clocks of the delays that were marked. Throws PathFailure.
  void review(World& world, bool in_tie) {
    if (!dirty_.empty() || !spent_.empty()) review_marked(world, in_tie);
    contacts_.review(world);
    at_start_ = false;
  }
  // Keeps a long cascade of immediates from piling up marks.
  void drop_repeated_marks();

  // Forgets the running clocks' draws and makes new ones, given their ages.
  void redraw_all(World& world);
  void forget_supplies() {
    for (DrawBuffer& supply : supplies_) supply.reset();
    contacts_.forget_supplies();
  }

  bool fires_at(std::uint32_t clock, double time) const {
    return clocks_.firing_time[clock] == time && owners_[clock].status == running;
  }
  // All but plain clocks do.
  bool keeps_fine_time(const World& world, std::uint32_t clock) const { return !family_plan(world, clock).plain; }
  const FineTime& due(std::uint32_t clock) const { return fine_[clock].due; }
  // Whether it ties with the others of its instant.
  bool is_decimal(const World& world, std::uint32_t clock) const {
    return keeps_fine_time(world, clock) ? fine_[clock].decimal : family_plan(world, clock).ties;
  }
  // The duration of the instance's atom that this one has missed by the rounding of times, or else this one.
  double atom_near(World& world, Instance instance, double duration);

  std::uint32_t delay_of(std::uint32_t clock) const { return clocks_.law[clock]; }
  std::uint32_t token_of(std::uint32_t clock) const { return owners_[clock].token; }
  void prefetch(const World& world) const;
  Contacts& contacts() { return contacts_; }

  // A clock in a tie has a ticket, which is void once anything else happens to the clock.
  void enter_tie(std::uint32_t clock, std::uint32_t ticket);
  bool holds(std::uint32_t clock, std::uint32_t ticket) const {
    return owners_[clock].status == tied && tickets_[clock] == ticket;
  }

  // The clock fires. If its token stays, it starts afresh at the next review.
  void spend(World& world, std::uint32_t clock, bool token_stays);

  // In delay_ledger.cpp: what the clocks put in the functionals, if anything.
  bool books() const { return books_; }
  void book_anonymous(World& world, std::uint32_t delay, std::uint32_t token_number);
  // At the path's end.
  void book_survivors(World& world, ClockLikelihood::Ending ending);
  const ClockLikelihood& functional() const { return ledger_; }

  // For following a log. The tokens of a pool, oldest first, go from first_token() by `newer`.
  std::uint32_t first_token(std::uint32_t pool) const { return pools_[pool].oldest; }
  std::uint32_t running_clocks(std::uint32_t delay) const { return runs_[delay].count; }
  bool runs(std::uint32_t clock) const { return owners_[clock].status == running; }
  bool has_started(std::uint32_t clock) const { return owners_[clock].status != idle; }
  bool same_activity(std::uint32_t x, std::uint32_t y) const { return owners_[x].status == owners_[y].status; }
  std::uint32_t clock_of(const World& world, std::uint32_t token, std::uint32_t delay) const {
    return tokens_[token].first_clock + delay - world.plan->delays.first_delay[tokens_[token].pool];
  }
  // `none` if the pool has no such token.
  std::uint32_t numbered_token(std::uint32_t pool, std::uint32_t number) const;

 private:
  // The last three count as running, for the order of tokens.
  enum Activity : std::uint8_t { idle, suspended, spent, tied, running };

  struct Owner {
    std::uint32_t token = 0;
    Activity status = idle;
  };
  struct Run {
    std::uint32_t count = 0, newest = none;  // of the tokens whose clocks run
  };
  struct OwnLaw {
    LawCache cache;
    Law law, process;  // for an arrival process, `law` is that of the present gap
    std::vector<double> phase;
    bool valid = false;
  };
  // What the clocks of one delay are started with.
  struct Tuning {
    const Law* law;
    Pace pace;
  };

  struct FineClock {
    FineTime updated, due;
    bool decimal = false;
  };

  const FamilyPlan& family_plan(const World& world, std::uint32_t clock) const {
    return world.plan->families[world.plan->delays.delays[delay_of(clock)].instance.family];
  }
  FineClock& fine_clock(std::uint32_t clock) {
    if (clock >= fine_.size()) fine_.resize(owners_.size());
    return fine_[clock];
  }
  std::uint32_t new_token(const DelayPlan& plan, std::uint32_t clocks);
  double draw_plain(World& world, Instance instance) {
    const FamilyPlan& own = world.plan->families[instance.family];
    if (own.first_supply == none) return draw(law_of(world, instance), world.variates);
    DrawBuffer& supply = supplies_[own.first_supply + own.supply_stride * instance.row];
    if (supply.empty()) [[unlikely]]
      supply.started() ? supply.refill(world.variates) : supply.start(law_of(world, instance), world.variates);
    return supply.take();
  }
  [[gnu::always_inline]] double plain_time(World& world, std::uint32_t delay) {
    const std::uint32_t ready = world.plan->delays.ready_supplies[delay];
    if (ready != none && !supplies_[ready].empty()) [[likely]]
      return world.now() + supplies_[ready].take();
    return draw_time(world, world.plan->delays.delays[delay].instance);
  }
  double draw_time(World& world, Instance instance);
  void enqueue(World& world, std::uint32_t clock) const;
  static double wanted(World& world, Instance instance);
  void review_marked(World& world, bool in_tie);
  void review_delay(World& world, std::uint32_t delay, bool in_tie);
  void stop_clock(World& world, const Family& family, std::uint32_t clock);
  void start_plain(World& world, std::uint32_t id, std::uint32_t token, std::uint32_t clock);

  // In delay_dials.cpp.
  struct Dial {
    using Mark = std::pair<double, std::uint32_t>;  // the reading at which a clock runs out

    double reading = 0, speed = 0;
    FineTime since;
    std::vector<Mark> marks;     // a heap, with stale ones
    std::uint32_t first = none;  // the clock that has a real time
  };
  Dial& turned_dial(World& world, Instance instance);
  bool is_stale(const Dial::Mark& mark, std::uint32_t delay) const;
  void drop_stale_marks(Dial& dial, std::uint32_t delay, double turn_back);
  void start_dialled(World& world, Instance instance, std::uint32_t clock);
  void aim_dial(World& world, std::uint32_t delay);

  // In delay_tuning.cpp: all that plain clocks do without.

  const Law& law_of(World& world, Instance instance);
  Tuning retune(World& world, std::uint32_t delay, bool in_tie);
  void carry_clock(World& world, Instance instance, std::uint32_t clock, const Law& old_law, Tuning tuning);
  static Clock aged_clock(World& world, Instance instance, Tuning tuning, double age);
  void start_tuned(World& world, Instance instance, std::uint32_t clock, Tuning tuning);
  Clock caught_up(const World& world, std::uint32_t clock);
  void keep(const World& world, std::uint32_t clock, Clock value);
  void set_running(World& world, std::uint32_t clock, const Clock& value);
  void arrive(World& world, Instance instance, std::uint32_t clock);

  void reset_books(const World& world);
  void book_start(World& world, std::uint32_t clock, double age = 0);
  void book_end(World& world, std::uint32_t clock, ClockLikelihood::Ending ending);
  void book_retuning(World& world, std::uint32_t delay);
  void book_departures(World& world);

  // An anonymous token that has gone, and is yet to be booked.
  struct Departure {
    double time;
    std::uint32_t winner, token_number;
  };

  // When each anonymous token of a pool came, from the number `first` on; NaN once it has gone.
  struct Arrivals {
    std::uint32_t pool = 0, first = 0, gone = 0;  // `gone` counts departures since the times were last trimmed
    std::vector<double> times;
  };

  LargeColumn<PlacedToken> tokens_;
  LargeColumn<TokenPool> pools_;
  std::vector<std::uint32_t> used_pools_;
  std::vector<std::vector<std::uint32_t>> bags_;  // a pool's tokens in no order, to draw from
  std::vector<std::uint32_t> used_bags_;
  std::vector<std::uint32_t> free_;  // by number of clocks, the first free token

  ClockColumns clocks_;  // `law` holds the delay
  LargeColumn<Owner> owners_;
  std::vector<FineClock> fine_;  // grown on first use
  std::vector<std::uint32_t> tickets_;
  std::uint32_t used_clocks_ = 0;

  LargeColumn<Run> runs_;
  std::vector<std::uint32_t> dirty_, spent_;
  std::vector<DrawBuffer> supplies_;
  std::vector<LawCache> shared_laws_;  // for each family
  std::vector<OwnLaw> own_laws_;
  std::vector<Dial> dials_;
  std::vector<double> dial_marks_;  // for each clock
  bool at_start_ = true;
  Contacts contacts_;

  bool books_ = false;
  ClockLikelihood ledger_;
  std::vector<Arrivals> arrivals_;
  std::array<Departure, 64> departures_{};
  std::size_t departed_ = 0;
  std::vector<std::uint32_t> booked_pools_;  // for each pool, its place in arrivals_ if it needs one
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> numbered_;  // when following a log
};

}  // namespace clockrace
