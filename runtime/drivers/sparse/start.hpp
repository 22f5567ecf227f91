// Sets a sparse replicate going: at time 0, or from where one was saved.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/drivers/sparse/replicate.hpp>

namespace clockrace {

// Neither function fires anything, or reviews the marking. They may throw PathFailure.
class SparseStart {
 public:
  explicit SparseStart(SparseReplicate& replicate)
      : r_(replicate), world_(replicate.world), follows_tokens_(world_.net->follows_tokens()) {}

  // `same_slots` must be false if the last replicate has failed, or was resumed.
  void start(const PathStart& start, bool same_slots);
  void resume(const PathStart& start, const ReplicateState& saved);

 private:
  struct Place {
    std::uint32_t block, slot;
  };

  void clear(const PathStart& start, double events);
  void rebuild(const std::vector<double>& slots, bool same_slots);
  void undo(const std::vector<double>& slots);
  void reset_systems(bool same_slots);

  SparseReplicate& r_;
  World& world_;
  const bool follows_tokens_;
  std::vector<Place> occupied_;       // those with tokens as entities, at the start
  LargeColumn<double> first_values_;  // once a replicate has been undone, if no slot has a reader to tell
};

}  // namespace clockrace
