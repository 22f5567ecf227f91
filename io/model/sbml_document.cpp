#include <clockrace/io/model/sbml_document.hpp>

#include <clockrace/io/model/imported.hpp>
#include <clockrace/io/model/text.hpp>

#include <sbml/SBMLDocument.h>
#include <sbml/SBMLReader.h>

LIBSBML_CPP_NAMESPACE_USE

namespace clockrace::sbml {
namespace {

constexpr int deepest_element = 2 * deepest_formula, largest_math = 30000;

// libSBML recurses once for each level of nesting and each term of a sum, with no limit of its own.
void check_nesting(const SourceFile& file) {
  int depth = 0, math_depth = 0, math_size = 0;
  const std::string_view text = file.text;
  for (std::size_t at = text.find('<'); at != text.npos && at + 1 < text.size(); at = text.find('<', at + 1)) {
    const char kind = text[at + 1];
    std::string_view tag = text.substr(at + 1, 64);
    const std::string_view name = take_word(tag, " \t\r\n>");
    if (kind != '/' && math_depth == 0 && (name == "math" || name.ends_with(":math"))) math_depth = depth + 1;
    at = text.substr(at, 4) == "<!--" ? text.find("-->", at) : text.find('>', at);
    if (at == text.npos) return;
    if (kind != '!' && kind != '?' && text[at - 1] != '/') depth += kind == '/' ? -1 : 1;
    if (depth < math_depth) math_depth = 0;
    math_size = math_depth == 0 ? 0 : math_size + (kind != '/');
    if (math_size > largest_math)
      throw InputError({file.name}, fmt::format("a formula has more than {} elements", largest_math));
    if (depth > deepest_element)
      throw InputError({file.name}, fmt::format("elements are nested more than {} deep", deepest_element));
  }
}

void check_packages(const SBMLDocument& document, const std::string& file) {
  const XMLNamespaces* spaces = document.getNamespaces();
  for (int i = 0; spaces && i < spaces->getLength(); ++i) {
    const std::string uri = spaces->getURI(i);  // http://www.sbml.org/sbml/level3/version1/PACKAGE/version1
    const std::vector<std::string_view> parts = split(uri, "/");
    if (parts.size() != 7 || parts[3] != "level3" || parts[5] == "layout" || parts[5] == "render" ||
        parts[5] == "groups")
      continue;
    throw InputError({file, document.getLine()}, fmt::format("the SBML package '{}' is not supported", parts[5]));
  }
}

}  // namespace

std::unique_ptr<SBMLDocument> parse(const SourceFile& file) {
  check_nesting(file);
  std::unique_ptr<SBMLDocument> document(readSBMLFromString(std::string(file.text).c_str()));
  check_packages(*document, file.name);
  for (unsigned i = 0; i < document->getNumErrors(); ++i) {
    const SBMLError& error = *document->getError(i);
    if (!error.isError() && !error.isFatal()) continue;
    // The long message quotes the specification, and ends with a line about this file if there is one.
    const std::vector<std::string_view> lines = split(error.getMessage(), "\n");
    const bool has_detail = lines.size() > 1 && !trim(lines.back()).empty() && !lines.back().starts_with("Reference");
    throw InputError({file.name, error.getLine()},
                     fmt::format("not valid SBML: {}{}{}", error.getShortMessage(), has_detail ? ": " : "",
                                 has_detail ? trim(lines.back()) : ""));
  }
  if (document->getLevel() < 2)
    throw InputError({file.name}, "SBML Level 1 is not supported; convert it to Level 2 or 3");
  if (!document->getModel()) throw InputError({file.name}, "the file holds no SBML model");
  return document;
}

}  // namespace clockrace::sbml
