#include <clockrace/runtime/model/memory_limit.hpp>

#include <unistd.h>

#include <fstream>

#include "catch.hpp"

using namespace clockrace;
namespace fs = std::filesystem;

namespace {

// A process's folder in /proc, with the hierarchies that it sees mounted in the same folder.
struct FakeProcess {
  ~FakeProcess() { fs::remove_all(folder); }

  void write(const fs::path& name, const std::string& line) const {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::app) << line << "\n";
  }
  void mount(const std::string& root, const std::string& point, const std::string& kind) const {
    write("mountinfo", "30 20 0:26 " + root + " " + (folder / point).string() + " rw shared:4 - " + kind);
  }
  std::uint64_t limit() const { return cgroup_memory_limit(folder); }

  fs::path folder = fs::temp_directory_path() / ("clockrace-proc-" + std::to_string(getpid()));
};

}  // namespace

TEST_CASE("A version 2 group has the least limit of those above it") {
  const FakeProcess process;
  CHECK(process.limit() == UINT64_MAX);
  process.write("cgroup", "0::/slurm/job_1/step:0");
  process.mount("/", "unified", "cgroup2 cgroup2 rw");
  process.write("unified/slurm/job_1/step:0/memory.max", "max");
  CHECK(process.limit() == UINT64_MAX);
  process.write("unified/slurm/memory.max", "9000");
  process.write("unified/slurm/job_1/memory.max", "4000");
  process.write("unified/slurm/job_2/memory.max", "1000");
  CHECK(process.limit() == 4000);
}

TEST_CASE("A version 1 group is found in the memory hierarchy, even where a container sees only its own") {
  const FakeProcess process;
  process.write("cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/");
  process.mount("/", "cpu", "cgroup cgroup rw,cpu,cpuacct");
  process.write("cpu/memory.limit_in_bytes", "1");
  process.mount("/elsewhere", "foreign", "cgroup cgroup rw,memory");
  process.write("foreign/memory.limit_in_bytes", "2");
  const bool own_only = GENERATE(false, true);
  process.mount(own_only ? "/docker/abc" : "/", "memory", "cgroup cgroup rw,memory");
  process.write(own_only ? "memory/memory.limit_in_bytes" : "memory/docker/abc/memory.limit_in_bytes", "7000");
  CHECK(process.limit() == 7000);
}
