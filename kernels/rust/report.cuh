// Faults and printing. src/device/reports.rs reads the report, and formats its messages.
#pragma once
#include <rust/values.cuh>

namespace cupric::rust {

struct Report {
  Size logged_bytes;
  // A message is its site's number, then each value in whole words.
  Size fault[63];
  Size log[1 << 17];
};

template <class T> constexpr Size words_in = (sizeof(T) + 7) / 8;

template <class... V> CUPRIC_INLINE void write_values(Size* to, V... values) {
  ((*(V*)to = values, to += words_in<V>), ...);
}

// Keeps the first fault, and ends the thread as a panic would.
template <class... V> [[noreturn]] CUPRIC_INLINE void fail(Report* report, Size site, V... values) {
  if (atomicCAS(report->fault, 0, site) == 0) write_values(report->fault + 1, values...);
#ifdef CUPRIC_ON_CPU
  exit_thread();
#else
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
#endif
}

template <class... V> CUPRIC_INLINE void print(Report* report, Size site, V... values) {
  constexpr Size words = (1 + ... + words_in<V>), room = sizeof report->log / 8;
  const Size at = atomicAdd(&report->logged_bytes, 8 * words) / 8;
  if (at + words <= room) write_values(report->log + at, site, values...);
  else if (at < room) report->log[at] = 0;
}

}  // namespace cupric::rust
