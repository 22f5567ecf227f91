// What a result file says about the study that made it, and what a part or shard says about the work that it holds.
#pragma once

#include <clockrace/io/result/chunk_codec.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/study/pipeline.hpp>

namespace clockrace {

// Raised when a reader of the last one could misread a file.
constexpr std::uint64_t format_version = 1;

std::string program_version();

struct StudyRecord {
  ResultLayout layout;
  Provenance provenance;
  std::uint64_t seed = 0;
  bool summary_only = false, log_events = false;
  std::string version, instruction_set;
};

// Equal for two runs that yield the same data. The files' names and the command line do not count.
std::uint64_t fingerprint(const StudyRecord& record);

// Equal for two runs of which one has all the other's replicates.
std::uint64_t extension_fingerprint(StudyRecord record);

struct Identity {
  std::uint64_t fingerprint = 0, seed = 0;
  Shard shard;

  bool operator==(const Identity&) const = default;
};

// Consecutive paths, and where the file has their logged events.
struct Span {
  Range paths, events;
};

// A waiting node of the summary, without its cells. Those are its means, and then any squares.
struct StoredNode {
  Moments moments;
  Range cells;
};

// What a part or shard holds.
struct Manifest {
  std::vector<Span> spans;  // in order, and each as long as it can be
  std::vector<StoredNode> nodes;
  Tally tally;
  std::uint64_t loose_chunks = 0;  // see loose_chunks.hpp
  Histograms histograms;

  void add(Span span);
};

// For archive.hpp.
void fields(auto& io, Failure& x) { io(x.path, x.message); }

// The bytes are for this version of the program alone. Decoding throws RunError if they end early.
Bytes encode(const StudyRecord& record);
Bytes encode(const Manifest& manifest);
StudyRecord decode_record(const Bytes& bytes);
Manifest decode_manifest(const Bytes& bytes);

}  // namespace clockrace
