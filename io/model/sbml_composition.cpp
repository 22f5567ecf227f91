#include <clockrace/io/model/sbml_composition.hpp>

#include <fmt/format.h>
#include <sbml/SBMLTypes.h>
#include <sbml/conversion/ConversionProperties.h>
#include <sbml/packages/comp/common/CompExtensionTypes.h>
#include <sbml/packages/comp/util/SBMLResolverRegistry.h>
#include <sbml/packages/comp/util/SBMLUri.h>

#include <mutex>

LIBSBML_CPP_NAMESPACE_USE

namespace clockrace::sbml {
namespace {

constexpr double most_elements = 20'000;
constexpr int deepest_submodel = 50;

using Documents = std::map<std::string, std::unique_ptr<SBMLDocument>>;  // by an address that only StoredResolver knows

template <class Plugin, class Element>
auto* comp_of(Element& element) {
  return dynamic_cast<Plugin*>(element.getPlugin("comp"));
}

// Reads the documents that a document's definitions name, and those that theirs do.
class ExternalFiles {
 public:
  explicit ExternalFiles(ModelSource& source) : source_(source) {}

  Documents documents;

  void read_for(SBMLDocument& document, const std::string& file) {
    auto* comp = comp_of<CompSBMLDocumentPlugin>(document);
    for (unsigned i = 0; comp && i < comp->getNumExternalModelDefinitions(); ++i) {
      ExternalModelDefinition& definition = *comp->getExternalModelDefinition(i);
      const Source wanted_at{file, definition.getLine()};
      std::string path = definition.getSource();
      if (path.starts_with("file:")) path.erase(0, path.starts_with("file://") ? 7 : 5);
      if (path.find(':') != path.npos)
        throw InputError(wanted_at, fmt::format("'{}' is not a file; save that model, and give its path", path));
      const SourceFile other = source_.open(std::filesystem::path(file).parent_path() / path, wanted_at);
      const auto [entry, added] =
          addresses_.try_emplace(other.name, fmt::format("stored://model/{}", addresses_.size()));
      definition.setSource(entry->second);
      if (added) read_for(*(documents[entry->second] = parse(other)), other.name);
    }
  }

 private:
  ModelSource& source_;
  std::map<std::string, std::string> addresses_;
};

class StoredResolver final : public SBMLResolver {
 public:
  explicit StoredResolver(const Documents& documents) : documents_(&documents) {}

  SBMLResolver* clone() const override { return new StoredResolver(*this); }

  SBMLDocument* resolve(const std::string& uri, const std::string&) const override {
    if (!documents_->contains(uri)) return nullptr;
    SBMLDocument* copy = documents_->at(uri)->clone();
    copy->setLocationURI(uri);
    return copy;
  }

  SBMLUri* resolveUri(const std::string& uri, const std::string&) const override {
    return documents_->contains(uri) ? new SBMLUri(uri) : nullptr;
  }

 private:
  const Documents* documents_;
};

// Each level of submodels can multiply a model's size, so that is found before libSBML writes them out.
class SizeCheck {
 public:
  SizeCheck(const Documents& documents, std::string file) : documents_(documents), file_(std::move(file)) {}

  double size_of(const SBMLDocument& document, const Model& model, int depth) {
    if (const auto known = sizes_.find(&model); known != sizes_.end()) return known->second;
    double size = 1.0 + model.getNumSpecies() + model.getNumParameters() + model.getNumReactions() +
                  model.getNumRules() + model.getNumEvents();
    const auto* comp = comp_of<const CompModelPlugin>(model);
    for (unsigned i = 0; comp && i < comp->getNumSubmodels(); ++i)
      size += size_of(document, comp->getSubmodel(i)->getModelRef(), depth + 1);
    if (size > most_elements)
      throw InputError({file_}, fmt::format("with its submodels, the model has over {} elements", most_elements));
    return sizes_[&model] = size;
  }

 private:
  // An empty id stands for the document's own model. libSBML reports one that is unknown.
  double size_of(const SBMLDocument& document, const std::string& id, int depth) {
    if (depth > deepest_submodel)
      throw InputError({file_},
                       fmt::format("a model contains itself, or submodels nest over {} deep", deepest_submodel));
    const Model* own = document.getModel();
    if (own && (id.empty() || own->getId() == id)) return size_of(document, *own, depth);
    const auto* comp = comp_of<const CompSBMLDocumentPlugin>(document);
    if (const Model* definition = comp ? comp->getModelDefinition(id) : nullptr)
      return size_of(document, *definition, depth);
    const ExternalModelDefinition* external = comp ? comp->getExternalModelDefinition(id) : nullptr;
    return external ? size_of(*documents_.at(external->getSource()), external->getModelRef(), depth + 1) : 0;
  }

  const Documents& documents_;
  std::string file_;
  std::map<const Model*, double> sizes_;
};

// libSBML has one list of resolvers for the whole process.
int convert(SBMLDocument& document, const Documents& external) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  ConversionProperties options;
  options.addOption("flatten comp", true);
  options.addOption("performValidation", false);
  options.addOption("stripPackages", "layout,render,groups");
  SBMLResolverRegistry& resolvers = SBMLResolverRegistry::getInstance();
  const StoredResolver resolver(external);
  resolvers.addResolver(&resolver);
  const int outcome = document.convert(options);
  resolvers.removeResolver(resolvers.getNumResolvers() - 1);
  return outcome;
}

}  // namespace

void flatten(SBMLDocument& document, const std::string& file, ModelSource& source) {
  ExternalFiles external(source);
  external.read_for(document, file);
  SizeCheck(external.documents, file).size_of(document, *document.getModel(), 0);
  if (convert(document, external.documents) == LIBSBML_OPERATION_SUCCESS) return;
  check_errors(document, file);
  throw InputError({file}, "its submodels could not be joined into one model");
}

}  // namespace clockrace::sbml
