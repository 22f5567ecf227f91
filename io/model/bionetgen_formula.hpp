// The names of a BioNetGen network, and its formulas in the model language.
#pragma once

#include <clockrace/io/model/bionetgen_blocks.hpp>
#include <clockrace/io/model/imported.hpp>

#include <map>
#include <set>

namespace clockrace::bionetgen {

struct Translation {
  std::string text;
  bool varies = false;               // it reads a group, a function or the time
  std::set<std::string> parameters;  // those that it reads itself, by their names in the model
};

// Its functions throw InputError, with the line.
class Translator {
 public:
  // Declares the parameters, functions and groups. Each `tfun` will add a series to the model.
  Translator(const Blocks& blocks, ImportedNames& names, ModelDescription& model);

  // A group may have a parameter's name. The group keeps it, and in a formula it means the parameter.
  const std::string& parameter_name(const std::string& name) const { return meanings_.at(name).name; }

  Translation translate(std::string_view source, const Line& line);

  // The parameters that a text mentions, though it need not be a formula.
  std::set<std::string> parameters_in(std::string_view text) const;

  // All that the translations so far have read.
  const std::set<std::string>& parameters_read() const { return read_; }

 private:
  struct Meaning {
    std::string name;
    bool varies;
  };

  [[noreturn]] void fail(const std::string& cause) const { throw InputError({model_.file, line_}, cause); }
  std::vector<std::string> declared(const std::vector<Line>& lines, std::set<std::string>& taken);
  std::string take(std::size_t size);
  bool skip(std::string_view text);
  std::string expression(int depth);
  std::string token(int depth);
  std::string number();
  std::vector<std::string> arguments(int depth);
  std::string call(const std::string& name, const std::vector<std::string>& arguments) const;
  std::string variable(const std::string& name);
  std::string number_list();
  std::string table_function(int depth);

  ImportedNames& names_;
  ModelDescription& model_;
  std::map<std::string, Meaning> meanings_;  // by the author's name
  std::set<std::string> read_;

  // The formula in hand.
  std::string_view rest_;
  std::uint32_t line_ = 0;
  Translation result_;
};

// Removes and returns the name from "name value", "name = value" or "name() value".
std::string take_name(std::string_view& line);

}  // namespace clockrace::bionetgen
