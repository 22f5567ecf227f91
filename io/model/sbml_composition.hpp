// The SBML package `comp`.
#pragma once

#include <clockrace/io/model/sbml_document.hpp>

namespace clockrace::sbml {

// Replaces the document's model by one without submodels. External definitions come from `source`, so that a result
// keeps them. Throws InputError.
void flatten(LIBSBML_CPP_NAMESPACE_QUALIFIER SBMLDocument& document, const std::string& file, ModelSource& source);

}  // namespace clockrace::sbml
