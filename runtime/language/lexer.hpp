#pragma once

#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

struct Token {
  enum class Kind { end, number, date, name, label, symbol };

  Kind kind = Kind::end;
  std::string_view text;
  double number = 0;
  std::size_t offset = 0;
};

// Splits a text into tokens, one at a time. A copy is a bookmark.
class Lexer {
 public:
  explicit Lexer(const Text& text) : text_(&text) { advance(); }

  const Token& peek() const { return token_; }
  Token take();

  // These match symbols and keywords.
  bool at(std::string_view text) const { return token_.kind != Token::Kind::label && token_.text == text; }
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view hint = "");

  // The text from `offset` up to the next token.
  std::string since(std::size_t offset) const { return text_->text.substr(offset, token_.offset - offset); }

  [[noreturn]] void fail_expecting(std::string_view wanted, std::string_view hint = "") const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  void advance();
  std::string_view foreign_form() const;
  std::size_t scan_number(std::string_view rest);

  const Text* text_;
  std::size_t position_ = 0;
  Token token_;
};

}  // namespace clockrace
