// What the tests of writing results share.
#pragma once

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/column_file.hpp>
#include <clockrace/io/result/run_study.hpp>

#include "catch.hpp"

namespace result_files {

using namespace clockrace;
namespace fs = std::filesystem;

struct Folder {
  Folder() { fs::create_directory(path); }
  ~Folder() { fs::remove_all(path); }
  fs::path operator/(const std::string& name) const { return path / name; }

  fs::path path = fs::temp_directory_path() / ("clockrace-" + fresh_token());
};

// Through HDF5's own filters.
inline Bytes read_whole(const fs::path& path, const Column& column) {
  const h5::Handle file = h5::open_file(path), dataset = h5::open_dataset(file, column.name);
  REQUIRE(h5::shape_of(dataset) == column.shape);
  Bytes bytes(column.size * width_of(column.type));
  if (!bytes.empty()) h5::check(H5Dread(dataset, hdf5_type(column.type), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
  return bytes;
}

// Every array of the file has the bits that one thread gives in memory.
inline void check_file(const fs::path& path, const Simulator& model, const RunOptions& options) {
  const RunReport memory = run_study(model, {.seed = options.seed,
                                             .threads = 1,
                                             .summary_only = options.summary_only,
                                             .log_events = options.log_events,
                                             .keep_going = options.keep_going,
                                             .shortcuts = options.shortcuts});
  for (const Array& array : memory.arrays) {
    INFO(array.column.name);
    const Bytes stored = read_whole(path, array.column);
    CHECK(std::equal(stored.begin(), stored.end(), array.bytes.get()));
  }
  CHECK_FALSE(fs::exists(path.string() + ".parts"));
}

}  // namespace result_files
