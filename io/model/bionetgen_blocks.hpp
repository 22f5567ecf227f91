// The lines of a BioNetGen .net file, by block. They point into the file's text.
#pragma once

#include <clockrace/io/model/model_source.hpp>

namespace clockrace::bionetgen {

// A line of a block, without its comment and its leading number.
struct Line {
  std::uint32_t number = 0;
  std::string_view index;
  std::string_view text;
};

struct Blocks {
  std::vector<Line> parameters, functions, species, reactions, groups;
};

Blocks read_blocks(const SourceFile& file);

}  // namespace clockrace::bionetgen
