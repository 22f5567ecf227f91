#include <clockrace/io/cluster/finished_result.hpp>

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/metadata.hpp>
#include <clockrace/io/result/work_file.hpp>

#include <fmt/format.h>

namespace clockrace {

FinishedResult::FinishedResult(const std::filesystem::path& output) {
  try {
    const h5::Lock lock;
    const h5::Handle file = h5::open_file(output);
    identity = read_identity(file);
    if (h5::has_attribute(file, "extension_fingerprint"))
      extension_fingerprint = h5::number_attribute(file, "extension_fingerprint");
    replicates = h5::shape_of(h5::open_dataset(file, "replicate")).at(0);
    tally.failed = h5::number_attribute(file, "failed_replicates");
    if (tally.failed > 0) tally.first_failure = Failure{0, h5::text_attribute(file, "first_failure")};
  } catch (const h5::Error& error) {
    throw InputError(fmt::format("cannot resume from {}: {}; --force replaces it", output.string(), error.what()));
  }
}

std::optional<std::uint64_t> stored_seed(const std::filesystem::path& output) {
  const WorkFolder folder(output);
  if (folder.output_exists() && !folder.may_replace()) return FinishedResult(output).identity.seed;
  for (const std::filesystem::path& part : folder.parts()) {
    try {
      return WorkFile(part).identity().seed;
    } catch (const DamagedFile&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace clockrace
