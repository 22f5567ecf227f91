// The instances of a sparse replicate that have neither hazard nor clock: they fire at once, or on schedule, if they
// are enabled.
#pragma once

#include <clockrace/systems/firing/schedule.hpp>
#include <clockrace/systems/firing/urns.hpp>
#include <clockrace/systems/firing/watches.hpp>
#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

// Every function that takes the world may throw PathFailure.
class Untimed {
 public:
  Untimed(const Net& net, const SparsePlan& plan);

  // `same_marking` says that it is that of the last start.
  void start(World& world, bool same_marking);
  void resume(World& world, const std::vector<Instance>& due);
  void save(World& world, std::vector<Instance>& due) const;

  // Something that it reads has changed. The id of the last instance is followed by one for each slot, which stands for
  // whichever instances of crowded families are watching that slot.
  void request_review(UntimedId id) {
    if (id.index() >= statuses_.size()) return wake(id.index() - static_cast<std::uint32_t>(statuses_.size()));
    Status& status = statuses_[id];
    if (status.awaits_review || (status.scheduled && status.due == 0)) return;
    status.awaits_review = true;
    (status.scheduled ? scheduled_to_review_ : immediates_to_review_).push_back(id);
  }

  // Of the immediates, in an order that does not depend on the earlier requests.
  void request_all_reviews();

  // Draws one of the enabled immediates, if there is any.
  UntimedId next_immediate(World& world) {
    return immediates_to_review_.empty() && immediates_.empty() ? UntimedId() : draw_immediate(world);
  }
  // The enabled immediates of the highest priority.
  const std::vector<UntimedId>& rivals(World& world);

  // The schedule's entry in the queue has come up. Its firings stay due for this instant, enabled or not.
  void reach_schedule(World& world);
  void queue_schedule(World& world) const { world.enqueue(schedule_.next(), Entrant::schedule, 0); }
  const std::vector<UntimedId>& due() const { return due_; }
  bool is_due(UntimedId id) const { return statuses_[id].due > 0; }
  // Enters those that are due and enabled into the tie, with ids from `first_id`, unless they are there already.
  void enter_due(World& world, TieBreak& ties, std::uint32_t first_id);
  // The tie's first entry is one of those. Takes it, and returns the instance that is to fire, if any.
  UntimedId take_winner(World& world, TieBreak& ties, std::uint32_t first_id);
  void take_due(UntimedId id) {
    --statuses_[id].due;
    request_review(id);
  }
  void end_instant();

 private:
  struct Status {
    std::uint32_t ticket = 0, due = 0;
    bool awaits_review = false, scheduled = false;
    bool watches = false;  // its family is crowded, so it may be disabled while it is in a race
    bool listed = false;   // in due_
    bool in_urn = false;
  };

  void clear(World& world, bool same_marking);
  void make_due(const World& world, Instance instance);
  bool is_alone() const { return immediates_.empty() && immediates_to_review_.size() == 1; }
  UntimedId lone_immediate(World& world);
  UntimedId draw_immediate(World& world);
  void enter(World& world, std::vector<UntimedId>& ids, TieBreak& ties, std::uint32_t first_id);
  bool is_stale(const TieBreak::Entry& entry) const { return statuses_[UntimedId(entry.id)].ticket != entry.stamp; }
  // Whether an instance that has won its race is still enabled. If not, it waits until it may be.
  bool confirm(World& world, UntimedId id);
  UntimedId pop_confirmed(World& world, TieBreak& ties, std::uint32_t first_id);
  std::uint32_t first_urn(std::uint32_t first_id) const {
    return first_id + static_cast<std::uint32_t>(statuses_.size());
  }
  void watch(World& world, UntimedId id, bool enabled);
  void wake(std::uint32_t slot);

  Schedule schedule_;
  Urns urns_;
  ColumnBy<UntimedId, Status> statuses_;
  std::vector<UntimedId> immediates_to_review_, scheduled_to_review_, due_, to_review_at_start_, rivals_;
  TieBreak immediates_;
  Watches immediate_watches_, scheduled_watches_;
  std::size_t reviews_ = 0;
};

}  // namespace clockrace
