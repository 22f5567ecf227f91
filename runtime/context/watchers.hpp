// Watchers for Context::watch.
#pragma once

#include <clockrace/runtime/context/context.hpp>

#include <ostream>

namespace clockrace {

template <class Key>
struct NoticeRecord {
  typename Notice<Key>::Kind kind;
  double time;
  Key key;
  Law law;

  bool operator==(const NoticeRecord&) const = default;
};

// Each writes to something of the caller's, which must outlive the context and its copies.

template <class Key>
auto record_firings(std::vector<Firing<Key>>& path) {
  return [&path](const Notice<Key>& notice) {
    if (notice.kind == Notice<Key>::fired) path.push_back({notice.time, notice.key});
  };
}

template <class Key>
auto record_notices(std::vector<NoticeRecord<Key>>& history) {
  return [&history](const Notice<Key>& notice) {
    history.push_back({notice.kind, notice.time, notice.key, notice.law});
  };
}

// One line for each notice.
inline auto print_notices(std::ostream& out) {
  return [&out](const auto& notice) {
    static constexpr std::array words{" enabled ", " changed ", " disabled ", " fired "};
    out << notice.time << words[notice.kind] << key_name(notice.key) << ' ' << call_text(notice.law) << '\n';
  };
}

}  // namespace clockrace
