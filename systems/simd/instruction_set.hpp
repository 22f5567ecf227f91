#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clockrace {

// The instruction sets that both this build and this processor have, best first: "avx512", "avx2", "portable".
std::vector<std::string> instruction_sets();

// The one that kernels use now.
std::string instruction_set();

// Makes the whole process use one of instruction_sets(). Not while a study runs.
void use_instruction_set(std::string_view name);

}  // namespace clockrace
