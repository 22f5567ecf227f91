#include <clockrace/io/model/sbml_document.hpp>

#include <clockrace/io/model/imported.hpp>
#include <clockrace/io/model/sbml_composition.hpp>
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

// How the model is drawn or grouped is no part of it.
bool is_markup(std::string_view package) { return package == "layout" || package == "render" || package == "groups"; }

void check_packages(const SBMLDocument& document, const std::string& file) {
  const XMLNamespaces* spaces = document.getNamespaces();
  for (int i = 0; spaces && i < spaces->getLength(); ++i) {
    const std::string uri = spaces->getURI(i);  // http://www.sbml.org/sbml/level3/version1/PACKAGE/version1
    const std::vector<std::string_view> parts = split(uri, "/");
    if (parts.size() != 7 || parts[3] != "level3" || is_markup(parts[5]) || parts[5] == "comp") continue;
    throw InputError({file, document.getLine()}, fmt::format("the SBML package '{}' is not supported", parts[5]));
  }
}

// Markup that is out of place is an error of the core: its elements in the wrong list, or its `required` attributes on
// a document of Level 2.
bool is_about_markup(const SBMLDocument& document, const SBMLError& error) {
  const bool unexpected = error.getErrorId() == UnrecognizedElement || error.getErrorId() == NotSchemaConformant;
  const bool on_root = error.getLine() == document.getLine() && error.getColumn() == document.getColumn();
  const auto names = [&](std::string_view words) { return error.getMessage().find(words) != std::string::npos; };
  const bool of_drawing = names("'listOfLayouts'") || names("Package layout") || names("Package render");
  return is_markup(error.getPackage()) || (unexpected && (of_drawing || (on_root && document.getLevel() == 2)));
}

}  // namespace

void check_errors(const SBMLDocument& document, const std::string& file) {
  for (unsigned i = 0; i < document.getNumErrors(); ++i) {
    const SBMLError& error = *document.getError(i);
    if (!error.isFatal() && (!error.isError() || is_about_markup(document, error))) continue;
    // The long message quotes the specification, and ends with a line about this file if there is one.
    const std::vector<std::string_view> lines = split(error.getMessage(), "\n");
    const bool has_detail = lines.size() > 1 && !trim(lines.back()).empty() && !lines.back().starts_with("Reference");
    throw InputError({file, error.getLine()},
                     fmt::format("not valid SBML: {}{}{}", error.getShortMessage(), has_detail ? ": " : "",
                                 has_detail ? trim(lines.back()) : ""));
  }
}

Document parse(const SourceFile& file) {
  check_nesting(file);
  Document document(readSBMLFromString(std::string(file.text).c_str()));
  check_packages(*document, file.name);
  check_errors(*document, file.name);
  if (document->getLevel() < 2)
    throw InputError({file.name}, "SBML Level 1 is not supported; convert it to Level 2 or 3");
  return document;
}

Document read_document(const SourceFile& file, ModelSource& source) {
  Document document = parse(file);
  if (!document->getModel()) throw InputError({file.name}, "the file holds no SBML model");
  if (document->isPackageEnabled("comp")) flatten(*document, file.name, source);
  return document;
}

}  // namespace clockrace::sbml
