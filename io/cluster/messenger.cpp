#include <clockrace/io/cluster/messenger.hpp>

#include <clockrace/components/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

namespace clockrace {
namespace {

// As Open MPI's mpirun, MPICH's and Intel's mpiexec, and srun give it. A batch script itself has none of these.
int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (const char* value = std::getenv(name)) return std::atoi(value);
  return 1;
}

}  // namespace

std::unique_ptr<Messenger> connect_ranks() {
  const int ranks = launched_ranks();
  if (ranks <= 1) return nullptr;
  const auto refusal = [&](const std::string& cause) {
    return InputError(
        fmt::format("a launcher started {} ranks, but {}. If each has a job of its own, pass --no-mpi", ranks, cause));
  };
  // It is found by the program's run path. MPI's own plug-ins need its symbols to be global.
  void* plug_in = dlopen("libclockrace_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = plug_in ? dlsym(plug_in, "clockrace_mpi_messenger") : nullptr;
  if (!entry) throw refusal(fmt::format("this clockrace has no MPI ({})", dlerror()));
  std::unique_ptr<Messenger> messenger(reinterpret_cast<decltype(&clockrace_mpi_messenger)>(entry)());
  if (messenger->size() != ranks) throw refusal("MPI does not see them; try srun --mpi=pmix, or mpirun");
  return messenger;
}

}  // namespace clockrace
