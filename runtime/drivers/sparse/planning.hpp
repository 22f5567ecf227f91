// Lays a net out for the sparse driver.
#pragma once

#include <clockrace/components/sparse_plan.hpp>

namespace clockrace {

// `earlier` is empty, or the plan of a net with the same arcs, whose tables are taken over if they still serve.
SparsePlan plan_sparse(const Net& net, Method method, SparsePlan earlier);

// Its parts.
void plan_token_moves(const Net& net, const Family& family, FamilyPlan& own);
void plan_delays(const Net& net, SparsePlan& plan);
void list_all_delays(const Net& net, SparsePlan& plan);
void plan_token_filters(const Net& net, SparsePlan& plan);
void plan_derived(const Net& net, SparsePlan& plan);
void plan_bounds(const Net& net, const Family& family, const SparsePlan& plan, FamilyPlan& own);
ChannelPlan plan_channels(const Net& net, SparsePlan& plan);
Effect effect_of(const Net& net, const SparsePlan& plan, Instance instance);
// All that the planning of tables reads, but for the columns of arcs.
std::vector<std::size_t> table_inputs(const Net& net, const SparsePlan& plan);
void take_tables(SparsePlan earlier, SparsePlan& plan);
// The key of a row is its slot in `keys`.
SlidingEffect sliding_effect_of(const Net& net, const SparsePlan& plan, std::uint32_t family, SlotColumn keys);

}  // namespace clockrace
