// How a kernel tells the host of a fault. src/device/reports.rs reads the report.
#pragma once
#include <cupric/base.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

namespace cupric {

struct Report {
  unsigned long long logged_bytes;
  // A message is its site's number, then each value in whole words.
  unsigned long long fault[63];
  unsigned long long log[1 << 17];
};

template <class T> constexpr unsigned long long words_in = (sizeof(T) + 7) / 8;

template <class... V> CUPRIC_INLINE void write_values(unsigned long long* to, V... values) {
  ((*(V*)to = values, to += words_in<V>), ...);
}

// Keeps the first fault.
template <class... V> CUPRIC_INLINE void note_fault(Report* report, unsigned long long site, V... values) {
  if (atomicCAS(report->fault, 0, site) == 0) write_values(report->fault + 1, values...);
}

// An index from 0 up to `extent`, or 0 after a fault. A negative index counts from the end.
template <class I, class Given>
CUPRIC_INLINE I checked_index(Report* report, unsigned long long site, Given given, I extent) {
  const I index = Kind<Given>::value == 'i' && I(given) < 0 ? I(given) + extent : I(given);
  if ((unsigned long long)index < (unsigned long long)extent) return index;
  note_fault(report, site, I(given), I(Kind<Given>::value == 'i'), extent);
  return 0;
}

template <class T> CUPRIC_INLINE T require(Report* report, unsigned long long site, bool holds, T value) {
  if (!holds) note_fault(report, site);
  return value;
}

}  // namespace cupric
