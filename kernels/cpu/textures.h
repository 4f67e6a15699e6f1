// Texture objects on the CPU device. src/device/cpu/texture.rs holds the other side of the struct.
#pragma once
#include <cpu/grid.h>

typedef unsigned long long cudaTextureObject_t;

namespace cupric {

enum TextureAddress : unsigned { WrapAddress, ClampAddress, MirrorAddress, BorderAddress };

// What a `cudaTextureObject_t` points to. Each channel is stored as it is read: a float or an integer of 32 bits.
struct Sampler {
  const unsigned* words;
  int extents[3];
  TextureAddress addresses[3];
  unsigned border[4];
  unsigned channels, is_linear, is_normalized;

  // The texel that an index along an axis stands for, or -1 for the border.
  long long resolve(int axis, long long index) const {
    const long long len = extents[axis];
    if (0 <= index && index < len) return index;
    const long long turn = (index % (2 * len) + 2 * len) % (2 * len);
    switch (addresses[axis]) {
      case WrapAddress: return turn % len;
      case MirrorAddress: return turn < len ? turn : 2 * len - 1 - turn;
      case ClampAddress: return index < 0 ? 0 : len - 1;
      default: return -1;
    }
  }

  unsigned word(const long long (&index)[3], unsigned channel) const {
    long long position = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const long long texel = resolve(axis, index[axis]);
      if (texel < 0) return border[channel];
      position = position * extents[axis] + texel;
    }
    return words[position * channels + channel];
  }

  unsigned sample(const float* point, int rank, unsigned channel) const {
    if (channel >= channels) return 0;
    long long first[3] = {};
    double weights[3] = {};
    for (int axis = 0; axis < rank; ++axis) {
      const double scaled = point[axis] == point[axis] ? double(point[axis]) * (is_normalized ? extents[axis] : 1) : 0;
      const double place = fmin(fmax(scaled, -1e15), 1e15) - (is_linear ? 0.5 : 0);
      first[axis] = floor(place);
      // A GPU's weights have 8 bits after the point.
      weights[axis] = floor((place - first[axis]) * 256 + 0.5) / 256;
    }
    if (!is_linear) return word(first, channel);
    double sum = 0;
    for (int corner = 0; corner < 1 << rank; ++corner) {
      long long index[3] = {};
      double weight = 1;
      for (int axis = 0; axis < rank; ++axis) {
        index[axis] = first[axis] + (corner >> axis & 1);
        weight *= corner >> axis & 1 ? weights[axis] : 1 - weights[axis];
      }
      if (weight != 0) sum += weight * reinterpret<float>(word(index, channel));
    }
    return reinterpret<unsigned>(float(sum));
  }
};

// The type of each channel of T, which is a number or a vector.
template <class T> auto channel_of(T* vector) -> decltype(vector->x);
template <class T, typename Enable<IsBuiltin<T>::value>::type = 0> T channel_of(T* number);

// Builds a T from a function that gives each channel's word.
template <class T, class Read> inline T texel(Read read) {
  typedef decltype(channel_of((T*)nullptr)) Channel;
  static_assert(sizeof(Channel) <= 4, "a texture's channel has at most 32 bits");
  T value;
  for (unsigned channel = 0; channel < sizeof(T) / sizeof(Channel); ++channel) {
    const unsigned word = read(channel);
    ((Channel*)&value)[channel] = IsInteger<Channel>::value ? Channel(word) : Channel(reinterpret<float>(word));
  }
  return value;
}

template <class T, int rank> inline T sample(cudaTextureObject_t texture, const float (&point)[rank]) {
  return texel<T>([&](unsigned channel) { return ((const Sampler*)texture)->sample(point, rank, channel); });
}

}  // namespace cupric

template <class T> inline T tex1D(cudaTextureObject_t texture, float x) { return cupric::sample<T>(texture, {x}); }
template <class T> inline T tex2D(cudaTextureObject_t texture, float x, float y) { return cupric::sample<T>(texture, {x, y}); }
template <class T> inline T tex3D(cudaTextureObject_t texture, float x, float y, float z) {
  return cupric::sample<T>(texture, {x, y, z});
}

template <class T> inline T tex1Dfetch(cudaTextureObject_t texture, int x) {
  const cupric::Sampler& sampler = *(const cupric::Sampler*)texture;
  return cupric::texel<T>([&](unsigned channel) { return channel < sampler.channels ? sampler.word({x, 0, 0}, channel) : 0; });
}

template <class T> inline void tex1D(T* to, cudaTextureObject_t texture, float x) { *to = tex1D<T>(texture, x); }
template <class T> inline void tex2D(T* to, cudaTextureObject_t texture, float x, float y) { *to = tex2D<T>(texture, x, y); }
template <class T> inline void tex3D(T* to, cudaTextureObject_t texture, float x, float y, float z) { *to = tex3D<T>(texture, x, y, z); }
template <class T> inline void tex1Dfetch(T* to, cudaTextureObject_t texture, int x) { *to = tex1Dfetch<T>(texture, x); }
