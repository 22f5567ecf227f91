// The memory that this process may use. Every refusal, and every size that depends on memory, comes from here.
#pragma once

#include <cstdint>
#include <filesystem>

namespace clockrace {

// The least of the machine's memory, RLIMIT_AS, RLIMIT_DATA and cgroup_memory_limit(), in bytes.
std::uint64_t memory_limit();

// The least limit of a process's control group and those above it, in version 1 or 2, which is how Slurm and containers
// set theirs. It is the largest number if there is none. `process` is the process's folder in /proc.
std::uint64_t cgroup_memory_limit(const std::filesystem::path& process = "/proc/self");

}  // namespace clockrace
