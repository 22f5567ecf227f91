// Reads a result file, touching only the chunks that hold what is asked for. reader_arrays.hpp adds xtensor arrays.
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/io/model/provenance.hpp>
#include <clockrace/runtime/study/tiling.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace clockrace {

struct ArrayShape {
  std::vector<std::string> axes;
  std::vector<std::uint64_t> lengths;
  bool whole = false;        // stored as integers
  bool share = false;        // the model lets it be only 0 or 1
  bool of_counts = false;    // it holds the means of a variable that would be stored as integers
  bool has_missing = false;  // its -1 stands for no value, and is read as NaN into a double
};

// What a result holds, and how it was made.
struct ResultContents {
  std::uint64_t scenarios = 0, replicates = 0;
  std::uint64_t first_scenario = 0, first_replicate = 0;  // their numbers, which are 0 except in a replay
  std::vector<double> times;
  std::vector<std::string> sampled;   // places and observables
  std::vector<std::string> swept;     // parameters with a value for each scenario
  std::vector<std::string> drawn;     // parameters with a value for each replicate
  std::vector<std::string> outcomes;  // the names under /outcome
  std::vector<std::string> tallies;   // and under /tally
  std::vector<std::string> data;      // the observations under /data
  std::string fit;                    // if the replicates are drawn given those: "posterior" or "maximum", and settings
  std::uint64_t seed = 0;
  std::string version, method, instruction_set, command;
  bool approximate = false, summary_only = false;
  std::optional<double> start;     // the date of time 0, in days from 1970
  std::uint64_t sobol_points = 0;  // see sobol_block

  // The position of the path with these numbers.
  std::uint64_t path(double scenario, double replicate) const {
    return (static_cast<std::uint64_t>(scenario) - first_scenario) * replicates +
           static_cast<std::uint64_t>(replicate) - first_replicate;
  }
};

// The part of each named axis to read. Other axes are read whole.
using Slice = std::map<std::string, Range>;

// Where a reader's arrays are. Its members are those of ResultReader, but -1 is read as it is.
class ResultStore {
 public:
  virtual ~ResultStore() = default;

  virtual bool has(const std::string& array) = 0;
  virtual const ArrayShape& shape(const std::string& array) = 0;
  virtual const std::vector<std::string>& labels(const std::string& array) = 0;
  virtual Provenance provenance() = 0;
  virtual void read(const std::string& array, std::span<const Range> positions, double* out) = 0;
  virtual void read(const std::string& array, std::span<const Range> positions, std::int64_t* out) = 0;

  std::string name;  // for messages
  ResultContents contents;
};

// An array's name is its path in the file: "S", "summary/mean/S", "outcome/status". Members throw InputError if there
// is no such array, or if the file is damaged. Use a reader, like all of HDF5, from one thread at a time.
class ResultReader {
 public:
  // Refuses a file that is cut short, foreign, a shard, or of a newer format.
  explicit ResultReader(const std::filesystem::path& path);
  explicit ResultReader(std::unique_ptr<ResultStore> store) : store_(std::move(store)) {}

  const std::string& file() const { return store_->name; }
  const ResultContents& contents() const { return store_->contents; }
  bool has(const std::string& name) const { return !name.empty() && store_->has(name); }
  const ArrayShape& shape(const std::string& name) { return store_->shape(name); }

  // The members of a set as text, or an array of strings such as "events/family".
  const std::vector<std::string>& labels(const std::string& name) { return store_->labels(name); }

  // The model's files, the overrides and the command line.
  Provenance provenance() { return store_->provenance(); }

  // The lengths of a slice, and its values' positions in the whole array, in row-major order.
  std::vector<std::uint64_t> lengths(const std::string& name, const Slice& slice);
  std::vector<Range> positions(const std::string& name, const Slice& slice);

  // Fills `out` with the values at ascending positions. Chunks are decompressed in parallel.
  void read(const std::string& name, std::span<const Range> positions, double* out);
  void read(const std::string& name, std::span<const Range> positions, std::int64_t* out);
  std::vector<double> read(const std::string& name, Range positions);

 private:
  std::unique_ptr<ResultStore> store_;
};

}  // namespace clockrace
