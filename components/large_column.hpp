#pragma once

#include <clockrace/components/interruption.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace clockrace {

// Asks for huge pages under a large column. Events reach into such columns at random, and with small pages most of the
// time would go to translating addresses.
template <class T>
struct ColumnAllocator {
  using value_type = T;
  static constexpr std::size_t huge_page = std::size_t{1} << 21;

  ColumnAllocator() = default;
  template <class U>
  explicit ColumnAllocator(const ColumnAllocator<U>&) {}

  static bool large(std::size_t count) { return count * sizeof(T) >= huge_page; }

  T* allocate(std::size_t count) {
    if (!large(count)) return std::allocator<T>().allocate(count);
    poll_interrupt();  // work that fills such columns is long
    void* memory = ::operator new (count * sizeof(T), std::align_val_t{huge_page});
#ifdef MADV_HUGEPAGE
    madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) {
    large(count) ? ::operator delete (memory, std::align_val_t{huge_page})
                 : std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const ColumnAllocator&) const = default;
};

template <class T>
using LargeColumn = std::vector<T, ColumnAllocator<T>>;

// Prefetches. The empty statement keeps GCC from dropping the calls of a function that does nothing else.
void touch(const auto&... parts) {
  (__builtin_prefetch(&parts), ...);
  asm volatile("");
}

}  // namespace clockrace
