#pragma once

#include <clockrace/io/model/model_source.hpp>

#include <sbml/common/libsbml-namespace.h>

LIBSBML_CPP_NAMESPACE_BEGIN
class SBMLDocument;
LIBSBML_CPP_NAMESPACE_END

namespace clockrace::sbml {

using Document = std::unique_ptr<LIBSBML_CPP_NAMESPACE_QUALIFIER SBMLDocument>;

// Each throws InputError.

// A document of Level 2 or 3 that holds a model, with any submodels written out.
Document read_document(const SourceFile& file, ModelSource& source);

// One file as it stands.
Document parse(const SourceFile& file);

// Refuses the first of the errors that libSBML has logged which bears on the model.
void check_errors(const LIBSBML_CPP_NAMESPACE_QUALIFIER SBMLDocument& document, const std::string& file);

}  // namespace clockrace::sbml
