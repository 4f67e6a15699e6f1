// The plane rotations that make a matrix of 2 by 2 diagonal, which is the step of Jacobi's methods.
#pragma once
#include <cupric/routines/matrices/numbers.cuh>

namespace cupric::matrices {

// The unitary matrix [[cosine, sine], [-conj(sine), cosine]].
template <class W> struct Rotation {
  Real<W> cosine = 1;
  W sine = W(0);

  // The rotation with nearly this cosine and sine. A cosine near 1 is found again from the sine, because
  // its rounding errors would be biased, and add up in the lengths of the vectors.
  CUPRIC_INLINE static Rotation near(Real<W> cosine, W sine) {
    return {cosine < Real<W>(0.7) ? cosine : 1 - absolute_square(sine) / (1 + cosine), sine};
  }

  // Multiplies the row (x, y) by the rotation.
  CUPRIC_INLINE void turn_columns(W& x, W& y) const {
    const W old_x = x, old_y = y;
    x = cosine * old_x - conjugate(sine) * old_y;
    y = cosine * old_y + sine * old_x;
  }

  // Multiplies the rotation's adjoint by the column (x, y).
  CUPRIC_INLINE void turn_rows(W& x, W& y) const { Rotation{cosine, conjugate(sine)}.turn_columns(x, y); }
};

// A matrix m of 2 by 2, as the rotations for which left' m right is diagonal, and that diagonal.
template <class W> struct Diagonalised {
  Rotation<W> left, right;
  W first = W(0), second = W(0);
};

// Diagonalises [[a, b], [conj(b), d]] by the smaller angle. The square of `b` must not underflow.
template <class W> CUPRIC_INLINE Diagonalised<W> diagonalise_hermitian(Real<W> a, W b, Real<W> d) {
  typedef Real<W> R;
  const R half_gap = (d - a) / 2;
  const W tangent = b / (half_gap + ::copysign(::sqrt(half_gap * half_gap + absolute_square(b)), half_gap));
  const R cosine = 1 / ::sqrt(1 + absolute_square(tangent)), change = real_part(tangent * conjugate(b));
  const auto rotation = Rotation<W>::near(cosine, cosine * tangent);
  return {rotation, rotation, W(a - change), W(d + change)};
}

// Diagonalises [[a, b], [c, d]], which is not zero.
template <class W> CUPRIC_INLINE Diagonalised<W> diagonalise_general(W a, W b, W c, W d) {
  typedef Real<W> R;
  const int exponent = exponent_of(larger(larger(size_of(a), size_of(b)), larger(size_of(c), size_of(d))));
  a = shifted(a, -exponent), b = shifted(b, -exponent), c = shifted(c, -exponent), d = shifted(d, -exponent);
  const W determinant = a * d - b * c;

  // The right rotation makes the columns orthogonal.
  Rotation<W> right;
  const W dot = conjugate(a) * b + conjugate(c) * d;
  if (size_of(dot) >= Limits<R>::root_of_tiny) {
    right = diagonalise_hermitian(absolute_square(a) + absolute_square(c), dot, absolute_square(b) + absolute_square(d)).right;
  }
  right.turn_columns(a, b);
  right.turn_columns(c, d);

  // The left one turns the longer column onto its axis. The shorter may be only rounding errors, so its
  // length comes from the determinant, which rotations keep.
  const R first_squares = absolute_square(a) + absolute_square(c), second_squares = absolute_square(b) + absolute_square(d);
  const bool is_first = first_squares >= second_squares;
  const R length = ::sqrt(is_first ? first_squares : second_squares), reciprocal = 1 / length;
  const W on_axis = either(is_first, a, d), direction = phase(on_axis);
  const W sine = either(is_first, -conjugate(c) * direction, b * conjugate(direction)) * reciprocal;
  const auto left = Rotation<W>::near(real_part(on_axis * conjugate(direction)) * reciprocal, sine);
  const W longer = shifted(direction * length, exponent);
  const W shorter = shifted(determinant * conjugate(direction) / length, exponent);
  return {left, right, either(is_first, longer, shorter), either(is_first, shorter, longer)};
}

}  // namespace cupric::matrices
