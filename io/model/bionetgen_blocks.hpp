// The lines of a BioNetGen .net file, by block. They point into the file's text.
#pragma once

#include <clockrace/io/model/model_source.hpp>

namespace clockrace::bionetgen {

// A line of a block, with its leading number and its comment set apart.
struct Line {
  std::uint32_t number = 0;
  std::string_view index;
  std::string_view text;
  std::string_view comment;
};

struct Blocks {
  std::vector<Line> parameters, compartments, functions, species, reactions, groups;
};

Blocks read_blocks(const SourceFile& file);

}  // namespace clockrace::bionetgen
