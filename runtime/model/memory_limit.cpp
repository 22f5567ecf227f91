#include <clockrace/runtime/model/memory_limit.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

constexpr std::uint64_t unlimited = UINT64_MAX;

bool lists_memory(const std::string& words) { return ("," + words + ",").find(",memory,") != std::string::npos; }

// A line of `cgroup` is NUMBER:CONTROLLERS:PATH, and that of version 2 has no controllers.
std::optional<fs::path> own_group(const fs::path& process, bool version_2) {
  std::ifstream file(process / "cgroup");
  std::string number, controllers, path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path))
    if (version_2 ? controllers.empty() : lists_memory(controllers)) return path;
  return std::nullopt;
}

// A hierarchy's group `root` is the folder `point`. A container is most often shown only its own group.
struct Mount {
  std::string root, point, type, options;
};

// A line of `mountinfo` is ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS.
Mount parse_mount(const std::string& line) {
  Mount mount;
  std::istringstream fields(line);
  std::string skipped;
  fields >> skipped >> skipped >> skipped >> mount.root >> mount.point;
  while (fields >> skipped && skipped != "-") continue;
  fields >> mount.type >> skipped >> mount.options;
  return mount;
}

// Version 2 writes "max" for no limit.
std::uint64_t number_in(const fs::path& file) {
  std::uint64_t number = 0;
  return std::ifstream(file) >> number ? number : unlimited;
}

std::uint64_t limit_under(const Mount& mount, const fs::path& group, const char* file) {
  fs::path folder = mount.point;
  std::uint64_t least = number_in(folder / file);
  for (const fs::path& name : group.lexically_relative(mount.root)) {
    if (name == "..") return unlimited;  // the mount shows other groups
    folder /= name;
    least = std::min(least, number_in(folder / file));
  }
  return least;
}

std::uint64_t resource_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

std::uint64_t cgroup_memory_limit(const fs::path& process) {
  std::uint64_t least = unlimited;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const Mount mount = parse_mount(line);
    const bool version_2 = mount.type == "cgroup2";
    if (!version_2 && !(mount.type == "cgroup" && lists_memory(mount.options))) continue;
    if (const std::optional<fs::path> group = own_group(process, version_2))
      least = std::min(least, limit_under(mount, *group, version_2 ? "memory.max" : "memory.limit_in_bytes"));
  }
  return least;
}

std::uint64_t memory_limit() {
  // The files are read once, since a fitting loop starts thousands of runs a second.
  static const std::uint64_t lasting =
      std::min<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_memory_limit());
  return std::min({lasting, resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)});
}

}  // namespace clockrace
