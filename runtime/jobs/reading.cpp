#include <clockrace/runtime/jobs/reading.hpp>

#include <clockrace/systems/expression/derived.hpp>

namespace clockrace {

ReadingPlan::ReadingPlan(const Net& net, const DriverPlan& driver, const std::vector<Recorded>& values) {
  for (const Recorded& recorded : values) reads_time |= (recorded.value.uses() & uses::time) != 0;
  for (const std::uint32_t id : derived_of(net, values)) {
    const Derived& derived = net.derived[id];
    reads_time |= derived.accumulates() || (derived.body.uses() & uses::time);
    if (derived.kind == Derived::Kind::change) ++changes;
    const bool is_current =
        !(net.blocks[derived.block].uses & uses::changing) || (derived.total_of != none && driver.tracks(id));
    if (is_current) continue;
    to_derive.push_back(id);
    if (!derived.accumulates() && driver.tracks(id))
      for (std::uint32_t k = 0; k < derived.count; ++k) borrowed.push_back(derived.first + k);
  }
  if (!reads_time) return;
  // The driver reads them all at once.
  for (const std::uint32_t id : derived_recorded(net))
    for (std::uint32_t k = 0; net.derived[id].accumulates() && k < net.derived[id].slots(); ++k)
      borrowed.push_back(net.derived[id].first + k);
  borrowed.push_back(slot::time);
}

}  // namespace clockrace
