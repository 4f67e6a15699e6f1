// What kernels that only move elements see them as.
#pragma once

namespace cupric {

// `Bytes` is a power of two up to 16, and one instruction moves the word.
template <int Bytes> struct alignas(Bytes) WordOf { unsigned parts[Bytes / 4]; };
template <> struct WordOf<2> { unsigned short part; };
template <> struct WordOf<1> { unsigned char part; };

}  // namespace cupric
