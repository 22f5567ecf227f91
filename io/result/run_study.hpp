// Runs a study, to a file or in memory. The command line, the Python module and C++ programs all come through here.
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/io/model/provenance.hpp>
#include <clockrace/io/result/column.hpp>
#include <clockrace/runtime/study/simulator.hpp>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace clockrace {

class Messenger;

// In paths. `resumed` of those done were there at the start.
struct Progress {
  std::uint64_t done = 0, total = 0, resumed = 0;
  bool joining = false;   // then it counts the paths copied into the result
  std::string long_path;  // where a replicate is that has been running for a second, if there is one
  std::string activity;   // in place of all those: what a fit is doing
};

// Both functions are called on the thread that started the work. If one throws, the work stops and it is thrown on.
struct Watch {
  std::function<void(const Progress&)> progress;   // many times a second
  std::function<void(const std::string&)> notice;  // a warning
  const std::atomic<bool>* cancel = nullptr;

  bool cancelled() const { return cancel && *cancel; }
  void warn(const std::string& text) const {
    if (notice) notice(text);
  }
};

// A `count` of 0 stands for the whole study.
struct Shard {
  std::uint64_t index = 0, count = 0;

  bool operator==(const Shard&) const = default;
};

// For tests and benchmarks to switch off. Neither changes a value of the result.
struct StorageShortcuts {
  bool runs = true;           // repeated samples are held, summarised and compressed once
  bool quick_deflate = true;  // runs of one byte, and noise, bypass ISA-L
};

struct RunOptions {
  std::filesystem::path output;       // if empty, the result stays in memory
  std::optional<std::uint64_t> seed;  // by default a fresh one, or on resuming the stored one
  unsigned threads = 0;               // by default one for each processor of the affinity mask
  bool summary_only = false, log_events = false, keep_going = false;
  Watch watch;

  // For a file alone.
  Provenance provenance;
  Shard shard;
  bool resume = false, force = false;
  double checkpoint_seconds = 60;
  Messenger* messenger = nullptr;  // to the other ranks, each of which makes the same call

  StorageShortcuts shortcuts;
};

// An array of a result in memory. Its coordinates are in the ResultLayout.
struct Array {
  struct Free {
    void operator()(void* bytes) const { std::free(bytes); }
  };

  Column column;
  std::unique_ptr<std::uint8_t[], Free> bytes;  // column.size values of column.type, in row-major order

  template <class Number>
  std::span<const Number> values() const {
    return {reinterpret_cast<const Number*>(bytes.get()), static_cast<std::size_t>(column.size)};
  }
};

struct Tally {
  std::uint64_t paths = 0, events = 0, stopped = 0, failed = 0;
  std::optional<Failure> first_failure;

  void add(const ResultBlock& block);
  void add(const Tally& other);
};

struct RunReport {
  enum class End {
    finished,
    already_finished,  // resuming found the result; of the tally, only `failed` and its message are known
    cancelled,         // the tally counts the paths that were saved
    left_to_rank_0,
  };

  End end = End::finished;
  std::uint64_t seed = 0;
  Tally tally;
  std::vector<Array> arrays;     // in memory, under the names that they have in a file
  std::uint64_t replicates = 0;  // in each scenario, which with a precision may be fewer than the layout has
};

// Of 53 bits, so that languages whose only numbers are doubles hold it exactly.
std::uint64_t fresh_seed();

// Throws InputError before anything is written, and RunError later, as when a replicate fails without keep_going.
RunReport run_study(const Simulator& simulator, const RunOptions& options);

// Joins all the shards of one study. Throws as run_study does.
RunReport merge_shards(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& output,
                       bool force = false, const Watch& watch = {});

}  // namespace clockrace
