#include <clockrace/io/model/bionetgen_blocks.hpp>

#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>

namespace clockrace::bionetgen {
namespace {

// Null for a block that only describes the rules from which the network was generated.
std::vector<Line>* block_named(Blocks& blocks, std::string_view name, const Source& source) {
  if (name == "parameters") return &blocks.parameters;
  if (name == "compartments") return &blocks.compartments;
  if (name == "functions") return &blocks.functions;
  if (name == "species" || name == "seed species") return &blocks.species;
  if (name == "reactions") return &blocks.reactions;
  if (name == "groups") return &blocks.groups;
  for (const std::string_view known :
       {"molecule types", "observables", "reaction rules", "reactions_text", "energy patterns"})
    if (name == known) return nullptr;
  throw InputError(source, fmt::format("the block '{}' is not supported", name));
}

}  // namespace

Blocks read_blocks(const SourceFile& file) {
  Blocks blocks;
  std::string_view open_block;
  std::vector<Line>* lines = nullptr;
  std::uint32_t number = 0, opened_at = 0;
  for (std::string_view rest = file.text; !rest.empty();) {
    const std::size_t end =
        std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\r' || c == '\n'; }) - rest.begin();
    std::string_view line = rest.substr(0, end);
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end, 2) == "\r\n" ? 2 : 1)));
    ++number;
    const std::size_t hash = std::min(line.find('#'), line.size());
    const std::string_view comment = line.substr(hash);
    line = trim(line.substr(0, hash));
    std::string_view after = line;
    const std::string_view first = take_word(after);
    if (line.empty() || ((first == "begin" || first == "end") && after == "model")) continue;
    if (open_block.empty()) {
      if (line.starts_with("substanceUnits(") || line.starts_with("version(") || line.starts_with("setOption("))
        continue;
      if (first != "begin")
        throw InputError({file.name, number}, "expected the start of a block, such as 'begin species'");
      lines = block_named(blocks, after, {file.name, number});
      open_block = after;
      opened_at = number;
    } else if (first == "end" || first == "begin") {
      if (first != "end" || after != open_block)
        throw InputError({file.name, number}, fmt::format("expected 'end {}'", open_block));
      open_block = {};
    } else if (lines) {
      const bool numbered = is_digits(first);
      lines->push_back(numbered ? Line{number, first, after, comment} : Line{number, {}, line, comment});
    }
  }
  if (!open_block.empty())
    throw InputError({file.name, opened_at}, fmt::format("'end {}' is missing; is the file cut short?", open_block));
  if (blocks.species.empty()) throw InputError({file.name}, "the network has no species");
  return blocks;
}

}  // namespace clockrace::bionetgen
