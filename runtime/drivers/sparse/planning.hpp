// Lays a net out for the sparse driver.
#pragma once

#include <clockrace/components/sparse_plan.hpp>

namespace clockrace {

SparsePlan plan_sparse(const Net& net, Method method);

// Its parts.
void plan_delays(const Net& net, SparsePlan& plan);
void plan_derived(const Net& net, SparsePlan& plan);
void plan_bounds(const Net& net, const Family& family, const SparsePlan& plan, FamilyPlan& own);
ChannelPlan plan_channels(const Net& net, SparsePlan& plan);
Effect effect_of(const Net& net, const SparsePlan& plan, Instance instance);
// The key of a row is its slot in `keys`.
SlidingEffect sliding_effect_of(const Net& net, const SparsePlan& plan, std::uint32_t family, SlotColumn keys);

}  // namespace clockrace
