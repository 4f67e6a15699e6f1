// How a kernel tells the host of a fault. src/device/faults/report.rs has the same layout.
#pragma once
#include <cupric/base.cuh>
#ifdef CUPRIC_ON_CPU
#include <cpu/cooperation.h>
#endif

namespace cupric {

struct ReportMemory {
  static constexpr unsigned SLOTS = 1024;
  unsigned long long logged_bytes, has_fault;
  // For each slot, the lowest and the highest number of a launch that has faulted. The lowest is
  // stored as its complement, so that zeroed memory means that none has.
  struct { unsigned not_lowest, highest; } claims[SLOTS];
  // A message is its site's number, then each value in whole words.
  unsigned long long messages[SLOTS][63];
  unsigned long long log[1 << 17];
};

// Where one launch reports: the address of a ReportMemory, which is a multiple of 2^16, and a 24-bit
// launch number. They share one word, so that a report costs a kernel no more than a pointer.
struct Report {
  unsigned long long bits;
  CUPRIC_INLINE ReportMemory* memory() const { return (ReportMemory*)(bits >> 24 << 16); }
  CUPRIC_INLINE unsigned launch() const { return bits & 0xffffff; }
};

template <class T> constexpr unsigned long long words_in = (sizeof(T) + 7) / 8;

template <class... V> CUPRIC_INLINE void write_values(unsigned long long* to, V... values) {
  ((*(V*)to = values, to += words_in<V>), ...);
}

// Records that the launch has faulted. Only the first fault in a slot leaves its message.
template <class... V> CUPRIC_INLINE void note_fault(Report report, unsigned long long site, V... values) {
  ReportMemory* memory = report.memory();
  const unsigned launch = report.launch(), slot = launch % ReportMemory::SLOTS;
  memory->has_fault = 1;
  atomicMax(&memory->claims[slot].highest, launch);
  if (atomicMax(&memory->claims[slot].not_lowest, ~launch) == 0) write_values(memory->messages[slot], site, values...);
}

// Returns an index from 0 up to `extent`, counting a negative one from the end. An index that is out of
// bounds is a fault, and gives 0.
template <class I, class Given>
CUPRIC_INLINE I checked_index(Report report, unsigned long long site, Given given, I extent) {
  const I index = Kind<Given>::value == 'i' && I(given) < 0 ? I(given) + extent : I(given);
  if ((unsigned long long)index < (unsigned long long)extent) return index;
  note_fault(report, site, I(given), I(Kind<Given>::value == 'i'), extent);
  return 0;
}

template <class T> CUPRIC_INLINE T require(Report report, unsigned long long site, bool holds, T value) {
#ifdef CUPRIC_ON_CPU
  // `run_checked_chunk` has made the check already.
  if (report.bits == 0) return value;
#endif
  if (!holds) note_fault(report, site);
  return value;
}

}  // namespace cupric
