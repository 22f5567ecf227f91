#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace clockrace {

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string member_name(const Axis& axis, std::size_t position) {
  return axis.labels.empty() ? std::to_string(axis.first + static_cast<std::int64_t>(position)) : axis.labels[position];
}

std::string describe_set(const Axis& axis) {
  if (!axis.labels.empty()) return fmt::format("'{}'", axis.name);
  return fmt::format("'{}' ({}..{})", axis.name, member_name(axis, 0), member_name(axis, axis.size - 1));
}

std::string element_name(const ResultLayout& layout, const Variable& variable, std::size_t element) {
  std::string members;
  for (auto id = variable.axes.rbegin(); id != variable.axes.rend(); ++id) {
    const Axis& axis = layout.axes[*id];
    members = member_name(axis, element % axis.size) + (members.empty() ? "" : ",") + members;
    element /= axis.size;
  }
  return variable.axes.empty() ? variable.name : fmt::format("{}[{}]", variable.name, members);
}

std::string slot_name(const Net& net, std::uint32_t block, std::uint32_t slot) {
  const Block& owner = net.blocks[block];
  return element_name(net.layout, {owner.name, owner.axes}, slot - owner.first);
}

std::string instance_name(const Net& net, std::uint32_t family, std::uint32_t row) {
  const TransitionLabels& labels = net.layout.transitions[family];
  std::string name = labels.name;
  for (std::size_t a = 0; a < labels.axes.size(); ++a)
    name += (a == 0 ? "[" : ",") + member_name(net.layout.axes[labels.axes[a]], labels.indices[a][row]);
  return labels.axes.empty() ? name : name + "]";
}

}  // namespace clockrace
