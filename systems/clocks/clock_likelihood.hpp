// What the clocks of delays put in a replicate's functionals, spell by spell.
#pragma once

#include <clockrace/systems/likelihood/age_table.hpp>
#include <clockrace/systems/likelihood/spell.hpp>
#include <clockrace/systems/messages/failure.hpp>

namespace clockrace {

// The state's time is the time of whatever happens, and the functionals are its slots. Calls may throw PathFailure.
class ClockLikelihood {
 public:
  using Ending = SpellEnd;
  using enum SpellEnd;

  // Says whether any clock enters a functional.
  bool reset(const Net& net);
  // Whether add_whole_spell() is the same in all replicates and at all times, so that they may share one functional.
  static bool is_timeless(const Net& net);

  // `clock` is the caller's number for it.
  void start(Instance instance, std::uint32_t clock, State state, double age);
  void resume(Instance instance, std::uint32_t clock, State state);
  void end(Instance instance, std::uint32_t clock, State state, Ending ending);

  // For a clock that started at age 0, and has run unchanged for the time `ran`.
  void add_whole_spell(Instance instance, State state, double ran, Ending ending);

  // Whether the instance's numbers have changed. If so, end() its running clocks, which go on, and retune().
  bool changed(Instance instance, State state);
  void retune(Instance instance, State state);

  // Whether two clocks of an instance have had the same history.
  bool alike(std::uint32_t x, std::uint32_t y) const;
  // The first instance whose clocks have made a functional minus infinity.
  Instance impossible() const { return impossible_; }

 private:
  // A clock as one view sees it. Under a proposal or a score, speeds and so ages differ among views.
  struct Position {
    double since = 0, age = 0, age_slope = 0;
    double seen = 0;      // under `repeat`, the age that the duration is known to pass
    double rounding = 0;  // how far the rounding of times may have moved the age
    double first_age = 0;

    bool operator==(const Position&) const = default;
  };
  // A view's numbers for an instance, or for whichever instance of the family was added last.
  struct Reading {
    std::vector<double> numbers;
    LawTangent made, now;  // for an arrival process, `now` is the present gap's
    std::array<std::vector<double>, 3> phases;
    Pace pace, pace_slope;
    std::uint32_t row = none;  // none until it is read in this replicate

    // What a clock adds from age 0, by how long it ran: if it does not fire, and if it does. They are used once
    // `untabled` more such clocks have been added with these numbers in this replicate.
    std::vector<AgeTable> tables;
    std::uint32_t untabled = none;
  };

  struct FamilyReadings {
    std::uint32_t first = 0, stride = 0;  // the stride is 0 if its instances share them
  };

  Reading& slot_for(Instance instance, std::size_t view);
  Reading& reading(Instance instance, std::size_t view, State state);
  void read(Instance instance, const ClockView& view, State state, Reading& reading);
  void read_numbers(const ClockView& view, State state, std::uint32_t row);
  static double tabled(const ClockView& view, Reading& reading, double ran, Ending ending);
  void accrue(Instance instance, std::size_t view, Position& position, State state, Ending ending);
  void add_spell(Instance instance, const ClockView& view, Reading& reading, Position& position, double elapsed,
                 State state, Ending ending);
  double pass_arrival(const Family& family, const ClockView& view, Reading& reading, double gap, State state) const;

  const Net* net_ = nullptr;
  std::vector<FamilyReadings> families_;
  std::vector<Reading> readings_;
  std::vector<Position> positions_;  // [clock][view]
  std::size_t most_views_ = 0;
  std::vector<double> numbers_;
  Instance impossible_;
};

}  // namespace clockrace
