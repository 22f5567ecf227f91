// Queues on lanes: places whose tokens are kept one by one, beside the rows, in room that grows.
//
// Hazards, immediates and `do` stay arithmetic on rows, and a delay's rows show only its earliest clocks. What each
// outcome does to the queues is a short list of moves, which is made for all the lanes of that outcome in one loop.
#pragma once

#include <clockrace/runtime/drivers/lanes/action_plan.hpp>

namespace clockrace {

struct LanePlan;

// How an outcome takes a token from a place with clocks.
enum class Taking : std::uint8_t { nothing, own, random, oldest, newest };

struct QueuePlan {
  static constexpr std::size_t most_delays = 4;   // of one queue
  static constexpr std::size_t short_room = 256;  // in tokens; much more in each of 64 lanes would fit no cache

  // A delay whose clocks belong to a queue's tokens.
  struct Delay {
    Row times = 0, served = 0;
    bool can_tie = false;  // it then shows its second time too
    Memory memory;
    Row virtual_time = 0;               // under a `speed`; `times` is then in that time
    const Formula* duration = nullptr;  // of a `fixed` law that reads the token
    Row view = 0;
  };
  struct Queue {
    std::uint32_t block = 0, slot = 0;
    std::vector<Delay> delays;
    std::uint32_t attributes = 0;
    Row view = 0;  // of its kind
    const Formula* order = nullptr;
    std::vector<std::uint32_t> order_needs;
    bool has_bag = false;
  };
  struct Take {
    std::uint32_t queue = 0, delay = 0;  // of the queue's delays, that whose clock has fired
    Taking how = Taking::own;
    Row view = 0, waited = 0;  // if not 0
    std::uint32_t id_column = none;
    bool is_logged = false;  // its number is the log's `token`
  };
  struct Give {
    std::uint32_t queue = 0;
    Row view = 0;  // where its attributes are
    std::uint32_t id_column = none;
  };
  struct Firing {
    std::vector<Take> takes;
    std::vector<std::uint32_t> made;  // kinds
    std::vector<Give> gives;
    std::vector<std::uint32_t> assigned_views;  // the blocks

    bool empty() const { return takes.empty() && gives.empty(); }
  };

  std::vector<Queue> queues;
  std::vector<Firing> firings;     // beside LanePlan::outcomes
  std::vector<LaneAction> makers;  // beside Net::token_kinds
  LaneProgram real_times;          // of the delays under a `speed`
  Row bad_speed = 0;               // unless no speed can be
};

// These follow the planning of the delays' rows, of the program before a step, and of that after a firing.
void list_queues(const Net& net, LaneGraph& graph, LanePlan& plan);
void plan_real_times(const Net& net, LaneGraph& graph, LanePlan& plan);
void plan_virtual_times(LaneGraph& graph, const LanePlan& plan, NodeId elapsed);

}  // namespace clockrace
