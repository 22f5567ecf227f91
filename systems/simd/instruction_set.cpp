#include <clockrace/systems/simd/instruction_set.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/systems/simd/targets.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/highway.h>

namespace clockrace {
namespace {

std::string name_of(std::int64_t target) {
  return target == HWY_AVX3 ? "avx512" : target == HWY_AVX2 ? "avx2" : "portable";
}

const std::vector<std::int64_t>& available() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::int64_t& chosen() {
  static std::int64_t target = available().front();
  return target;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : available()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set() { return name_of(chosen()); }

void use_instruction_set(std::string_view name) {
  for (const std::int64_t target : available()) {
    if (name_of(target) != name) continue;
    chosen() = target;
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    return;
  }
  throw InputError(
      fmt::format("no instruction set '{}' here; there are {}", name, fmt::join(instruction_sets(), ", ")));
}

}  // namespace clockrace
