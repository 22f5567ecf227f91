// How messages and `check` name the parts of a net.
#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

bool same_but_for_case(std::string_view a, std::string_view b);

std::string member_name(const Axis& axis, std::size_t position);
// "'stage' (1..3)", or "'genotype'".
std::string describe_set(const Axis& axis);
// "L[AA,2]".
std::string element_name(const ResultLayout& layout, const Variable& variable, std::size_t element);
std::string slot_name(const Net& net, std::uint32_t block, std::uint32_t slot);
std::string instance_name(const Net& net, std::uint32_t family, std::uint32_t row);

}  // namespace clockrace
