// From text to TOML, with errors for people who have not met TOML before. Only the model reader includes this.
#pragma once

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/model/files.hpp>
#include <clockrace/io/model/model_source.hpp>
#include <clockrace/io/model/text.hpp>

#include <toml++/toml.h>

#include <algorithm>
#include <istream>
#include <span>

namespace clockrace {

// Where the string or comment that starts at `at` ends.
inline std::size_t end_of_toml_text(std::string_view text, std::size_t at) {
  const std::string triple(3, text[at]);
  const std::string closing = text[at] == '#' ? "\n" : text.substr(at, 3) == triple ? triple : triple.substr(2);
  const bool escapes = text[at] == '"';
  for (at += closing.size(); at < text.size() && text.substr(at, closing.size()) != closing; ++at)
    at += escapes && text[at] == '\\';
  while (closing.size() == 3 && at + 3 < text.size() && text[at + 3] == closing[0]) ++at;
  return closing == "\n" ? at : at + closing.size();
}

// toml++ limits the nesting of values, but recurses without limit over the parts of a key such as a.b.c.
inline void check_dotted_keys(const SourceFile& file) {
  constexpr int most_parts = 16;
  int parts = 1;
  for (std::size_t at = 0; at < file.text.size();) {
    const char c = file.text[at];
    if (c == '\n' || c == ',' || c == '=') parts = 1;
    if (c == '.' && ++parts > most_parts) {
      const auto line = static_cast<std::uint32_t>(1 + std::count(file.text.begin(), file.text.begin() + at, '\n'));
      throw InputError({file.name, line}, fmt::format("a key has more than {} dotted parts", most_parts));
    }
    at = c == '"' || c == '\'' || c == '#' ? end_of_toml_text(file.text, at) : at + 1;
  }
}

inline std::string explained(const SourceFile& file, const toml::parse_error& error) {
  constexpr std::size_t longest_shown = 160;
  std::string_view line = file.text;
  for (std::size_t number = 1; number < error.source().begin.line; ++number) line.remove_prefix(line.find('\n') + 1);
  line = line.substr(0, line.find_first_of("\r\n"));
  std::string_view advice;
  if (error.description().find("redefine") != line.npos) {
    advice = "each name and table is declared once";
  } else if (std::count(line.begin(), line.end(), '{') > std::count(line.begin(), line.end(), '}')) {
    advice = "a table in { } stays on one line; a longer one is written under a heading such as [transitions.infect]";
  } else if (line.find('=') < error.source().begin.column - 1) {
    advice = "a name or an expression goes in quotes, as in \"1 / period\", and a number is written as in 0.5 or 1000";
  }
  return fmt::format("not valid TOML: {}\n  {}{}{}", error.description(), trim(line).substr(0, longest_shown),
                     advice.empty() ? "" : "\n  ", advice);
}

// By its name, which for text from a program is such as "<model>", or by a line that a model in TOML would have.
inline bool meant_as_toml(const SourceFile& file) {
  if (lower_case_extension(file.name) == ".toml" || file.name.ends_with('>')) return true;
  for (std::string_view line : split(file.text, "\n")) {
    line = trim(line);
    const std::string_view word = take_word(line, " \t.]=");
    if (word == "[places" || word == "[transitions" || word == "[parameters" || word == "[run") return true;
    if (word == "import" && line.starts_with('=')) return true;
  }
  return false;
}

// Hands the text to toml++ in pieces, and ends it early on a signal.
class PolledText : public std::streambuf {
 public:
  explicit PolledText(std::string_view text) : text_(const_cast<char*>(text.data()), text.size()) { seekpos(0, {}); }

 private:
  int_type underflow() override {
    poll_interrupt();
    seekpos(gptr() - eback(), {});
    return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  // toml++ looks for a byte-order mark, and then goes back.
  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    return seekpos(offset + (from == std::ios::cur ? gptr() - eback() : 0), mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode) override {
    const std::size_t at = position, end = std::min(at + (1 << 16), text_.size());
    setg(text_.data(), text_.data() + at, text_.data() + end);
    return position;
  }

  std::span<char> text_;
};

// The stream swallows an interruption, and toml++ sees an error or an early end. So it is polled for again.
inline toml::table parse_toml_text(const SourceFile& file) {
  check_dotted_keys(file);
  PolledText text(file.text);
  std::istream stream(&text);
  try {
    toml::table root = toml::parse(stream);
    poll_interrupt();
    return root;
  } catch (const toml::parse_error& error) {
    poll_interrupt();
    throw InputError({file.name, error.source().begin.line}, explained(file, error));
  }
}

inline toml::table parse_toml(const SourceFile& file) {
  try {
    return parse_toml_text(file);
  } catch (const InputError&) {
    if (meant_as_toml(file)) throw;
    throw InputError({file.name},
                     "unknown format: a model is TOML (.toml), SBML (.xml or .sbml) or a BioNetGen network (.net)");
  }
}

}  // namespace clockrace
