#include <clockrace/runtime/language/lexer.hpp>

#include <clockrace/runtime/language/syntax.hpp>
#include <clockrace/runtime/model/dates.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace clockrace {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

std::size_t name_length(std::string_view text) {
  if (text.empty() || !is_letter(text[0])) return 0;
  return std::find_if(text.begin(), text.end(), [](char c) { return !is_letter(c) && !is_digit(c); }) - text.begin();
}

std::size_t symbol_length(std::string_view text) {
  for (const std::string_view pair : {"->", "..", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=", "**", "&&", "||"})
    if (text.starts_with(pair)) return 2;
  const auto continues = [](char c) { return (c & 0xC0) == 0x80; };  // a UTF-8 character is quoted whole
  return std::find_if_not(text.begin() + 1, text.end(), continues) - text.begin();
}

}  // namespace

bool is_identifier(std::string_view name) { return !name.empty() && name_length(name) == name.size(); }

bool is_keyword(std::string_view name) {
  for (const std::string_view keyword : {"and", "or", "not", "if", "for", "in", "let", "true", "false"})
    if (name == keyword) return true;
  return false;
}

bool is_reserved(std::string_view name) {
  for (const std::string_view own : {"t", "pi", "time", "scenario", "replicate", "summary", "outcome", "events"})
    if (name == own) return true;
  return is_keyword(name);
}

Token Lexer::take() {
  const Token taken = token_;
  advance();
  return taken;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view text, std::string_view hint) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text), hint);
}

void Lexer::fail_expecting(std::string_view wanted, std::string_view hint) const {
  const std::string found =
      token_.kind == Token::Kind::end ? "the text ends" : fmt::format("found '{}'", token_.text.substr(0, 40));
  if (hint.empty()) hint = foreign_form();
  fail(fmt::format("expected {} but {}{}", wanted, found, hint.empty() ? "" : fmt::format(" ({})", hint)));
}

// Advice, if the token is how another language writes something.
std::string_view Lexer::foreign_form() const {
  if (at("**")) return "a power is written ^";
  if (at("&&") || at("||") || at("!") || at("&") || at("|")) return "write and, or, not";
  if (at("=")) return "a comparison is written ==";
  if (at("%")) return "a remainder is mod(a, b), and 5% is 0.05";
  if (at("?") || at("if")) return "a choice between values is written if(condition, a, b)";
  return "";
}

void Lexer::fail(std::string_view cause) const {
  constexpr std::size_t reach = 60;
  const std::size_t from = token_.offset > reach ? token_.offset - reach : 0;
  throw InputError(text_->source, fmt::format("{}, at column {} of \"{}{}{}\"", cause, token_.offset + 1,
                                              from > 0 ? "..." : "", text_->text.substr(from, 2 * reach),
                                              from + 2 * reach < text_->text.size() ? "..." : ""));
}

std::size_t Lexer::scan_number(std::string_view rest) {
  const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), token_.number);
  if (fault != std::errc()) fail("the number is out of range");
  const auto length = static_cast<std::size_t>(end - rest.data());
  return rest.substr(length - 1).starts_with("..") ? length - 1 : length;  // the dot in 1..3 is not the number's
}

void Lexer::advance() {
  const std::string_view text = text_->text;
  position_ = std::min(text.find_first_not_of(" \t\r\n", position_), text.size());
  token_ = {Token::Kind::end, {}, 0, position_};
  const std::string_view rest = text.substr(position_);
  if (rest.empty()) return;
  std::size_t length = name_length(rest);
  if (length > 0) {
    token_.kind = Token::Kind::name;
  } else if (iso_date_length(rest) > 0) {
    token_.kind = Token::Kind::date;
    length = iso_date_length(rest);
    token_.number = parse_date(rest.substr(0, length), text_->source);
  } else if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    token_.kind = Token::Kind::number;
    length = scan_number(rest);
  } else if (rest[0] == '\'' || rest[0] == '"') {
    token_.kind = Token::Kind::label;
    length = rest.find(rest[0], 1) + 1;
    if (length == 0) fail("the label has no closing quote");
  } else {
    token_.kind = Token::Kind::symbol;
    length = symbol_length(rest);
  }
  token_.text = token_.kind == Token::Kind::label ? rest.substr(1, length - 2) : rest.substr(0, length);
  position_ += length;
}

}  // namespace clockrace
