#pragma once

#include <clockrace/io/model/model_source.hpp>

#include <sbml/common/libsbml-namespace.h>

LIBSBML_CPP_NAMESPACE_BEGIN
class SBMLDocument;
LIBSBML_CPP_NAMESPACE_END

namespace clockrace::sbml {

// A valid document of Level 2 or 3 that holds a model and needs no package. Throws InputError.
std::unique_ptr<LIBSBML_CPP_NAMESPACE_QUALIFIER SBMLDocument> parse(const SourceFile& file);

}  // namespace clockrace::sbml
