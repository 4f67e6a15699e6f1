//! The op table: the one place where an elementwise operation is declared.

/// Calls a macro with every elementwise operation.
///
/// A row reads `Variant name (Family: Working -> Result) cost "reference" { C expressions }`:
///
/// - The doc comment gives only the meaning, and NumPy's name where that differs. The rest of the
///   page comes from the columns, in `array/ufuncs/row_pages.rs`.
/// - `Family` is the trait that the operands' promoted type must have.
/// - `Working` is the type that operands are converted to, and `Result` is the result's type. Each
///   is a rule on the promoted type: `Same`, `Bool`, `Byte` (`u8`), `Phase` (the real type of
///   `Inexact`), or an associated type of `Number`.
/// - `cost` is roughly the number of GPU instructions for `f32`.
/// - `reference` is the Python function that the tests compare the row with: NumPy's, or one of
///   the tests' own.
/// - There is a C expression in `a` and `b` for each `Kind` of the working type. `f16` and `bf16`
///   are computed as `float` and rounded once. The functions that it calls are in
///   `kernels/cupric/math/`. `in "name"` after an expression includes `name.cuh` from there, so
///   that other kernels need not compile that header.
#[doc(hidden)]
#[macro_export]
macro_rules! __op_table {
    ($callback:ident) => {
        $callback! {
            unary {
                /// The negation, `-x`. Integers wrap.
                Negative negative (NonBool: Same -> Same) 1 "np.negative"
                    { Signed | Unsigned => "0 - wide(a)", _ => "-a" }
                /// The unary plus, `+x`, which gives the same values.
                Positive positive (NonBool: Same -> Same) 0 "np.positive" { _ => "a" }
                /// The absolute value, or the modulus of a complex number.
                #[doc(alias = "absolute")]
                Abs abs (Number: Same -> Real) 1 "np.abs"
                    { Bool | Unsigned => "a", Signed => "a < 0 ? 0 - wide(a) : wide(a)",
                      Floating => "fabs(a)", _ => "abs(a)" }
                /// The absolute value, as a float.
                Fabs fabs (RealNumber: Inexact -> Inexact) 1 "np.fabs" { _ => "fabs(a)" }
                /// The sign: -1, 0 or 1, NaN for NaN, and `x / |x|` for a complex number.
                Sign sign (NonBool: Same -> Same) 3 "np.sign"
                    { Complex => "unit(a)", Floating => "a != a ? a : (a > 0) - (a < 0)",
                      Signed => "(a > 0) - (a < 0)", _ => "a != 0" }
                /// The square, `x * x`. Integers wrap.
                Square square (Number: Counted -> Counted) 1 "square"
                    { Signed | Unsigned => "wide(a) * wide(a)", _ => "a * a" }
                /// The reciprocal, `1 / x`. For integers it truncates, and gives 0 for 0.
                Reciprocal reciprocal (Number: Counted -> Counted) 8 "reciprocal"
                    { Signed => "a == 1 || a == -1 ? a : 0", Unsigned => "a == 1",
                      Complex => "inverse(a)", _ => "1 / a" }
                /// The square root.
                Sqrt sqrt (Number: Inexact -> Inexact) 8 "np.sqrt" { _ => "sqrt(a)" }
                /// The cube root.
                Cbrt cbrt (RealNumber: Inexact -> Inexact) 20 "np.cbrt" { _ => "cbrt(a)" }
                /// The exponential function: `e` to the power `x`.
                Exp exp (Number: Inexact -> Inexact) 12 "np.exp" { _ => "exp(a)" }
                /// The base-2 exponential function: 2 to the power `x`.
                Exp2 exp2 (Number: Inexact -> Inexact) 8 "np.exp2" { _ => "exp2(a)" }
                /// The exponential function minus one, `exp(x) - 1`, which stays accurate near 0.
                Expm1 expm1 (Number: Inexact -> Inexact) 24 "expm1" { _ => "expm1(a)" }
                /// The natural logarithm.
                Log log (Number: Inexact -> Inexact) 24 "np.log" { _ => "log(a)" }
                /// The base-2 logarithm.
                Log2 log2 (Number: Inexact -> Inexact) 24 "np.log2" { _ => "log2(a)" }
                /// The base-10 logarithm.
                Log10 log10 (Number: Inexact -> Inexact) 24 "np.log10" { _ => "log10(a)" }
                /// The natural logarithm of `1 + x`, which stays accurate near 0.
                Log1p log1p (Number: Inexact -> Inexact) 28 "log1p" { _ => "log1p(a)" }
                /// The sine of an angle in radians.
                Sin sin (Number: Inexact -> Inexact) 32 "np.sin"
                    { Floating => "sin_of(a)" in "trigonometry", _ => "sin(a)" }
                /// The cosine of an angle in radians.
                Cos cos (Number: Inexact -> Inexact) 32 "np.cos"
                    { Floating => "cos_of(a)" in "trigonometry", _ => "cos(a)" }
                /// The tangent of an angle in radians.
                Tan tan (Number: Inexact -> Inexact) 32 "np.tan"
                    { Floating => "tan_of(a)" in "trigonometry", _ => "tan(a)" }
                /// The inverse sine, in radians.
                #[doc(alias = "asin")]
                Arcsin arcsin (Number: Inexact -> Inexact) 28 "np.arcsin"
                    { Complex => "asin(a)" in "complex_inverse", _ => "asin(a)" }
                /// The inverse cosine, in radians.
                #[doc(alias = "acos")]
                Arccos arccos (Number: Inexact -> Inexact) 28 "np.arccos"
                    { Complex => "acos(a)" in "complex_inverse", _ => "acos(a)" }
                /// The inverse tangent, in radians.
                #[doc(alias = "atan")]
                Arctan arctan (Number: Inexact -> Inexact) 24 "np.arctan"
                    { Complex => "atan(a)" in "complex_inverse", _ => "atan(a)" }
                /// The hyperbolic sine.
                Sinh sinh (Number: Inexact -> Inexact) 24 "np.sinh" { _ => "sinh(a)" }
                /// The hyperbolic cosine.
                Cosh cosh (Number: Inexact -> Inexact) 20 "np.cosh" { _ => "cosh(a)" }
                /// The hyperbolic tangent.
                Tanh tanh (Number: Inexact -> Inexact) 20 "np.tanh" { _ => "tanh(a)" }
                /// The inverse hyperbolic sine.
                #[doc(alias = "asinh")]
                Arcsinh arcsinh (Number: Inexact -> Inexact) 40 "np.arcsinh"
                    { Complex => "asinh(a)" in "complex_inverse", _ => "asinh(a)" }
                /// The inverse hyperbolic cosine.
                #[doc(alias = "acosh")]
                Arccosh arccosh (Number: Inexact -> Inexact) 40 "np.arccosh"
                    { Complex => "acosh(a)" in "complex_inverse", _ => "acosh(a)" }
                /// The inverse hyperbolic tangent.
                #[doc(alias = "atanh")]
                Arctanh arctanh (Number: Inexact -> Inexact) 40 "np.arctanh"
                    { Complex => "atanh(a)" in "complex_inverse", _ => "atanh(a)" }
                /// The normalised sinc function: `sin(pi * x) / (pi * x)`, and 1 at 0.
                Sinc sinc (Number: Quotient -> Quotient) 40 "sinc" { _ => "sinc(a)" in "special" }
                /// The error function: SciPy's `special.erf`.
                Erf erf (RealNumber: Quotient -> Quotient) 24 "erf" { _ => "erf(a)" }
                /// The complementary error function, `1 - erf(x)`, which stays accurate for large
                /// `x`.
                Erfc erfc (RealNumber: Quotient -> Quotient) 48 "erfc" { _ => "erfc(a)" }
                /// The scaled complementary error function, `exp(x * x) * erfc(x)`, computed
                /// without intermediate overflow.
                Erfcx erfcx (RealNumber: Quotient -> Quotient) 48 "erfcx"
                    { _ => "erfcx(a)" in "special" }
                /// The inverse of the error function, `erf`.
                Erfinv erfinv (RealNumber: Quotient -> Quotient) 40 "erfinv"
                    { _ => "erfinv(a)" in "special" }
                /// The inverse of the complementary error function, `erfc`.
                Erfcinv erfcinv (RealNumber: Quotient -> Quotient) 48 "erfcinv"
                    { _ => "erfcinv(a)" in "special" }
                /// The cumulative distribution function of the standard normal distribution.
                #[doc(alias = "normcdf")]
                Ndtr ndtr (RealNumber: Quotient -> Quotient) 56 "ndtr"
                    { _ => "normcdf(a)" in "special" }
                /// The inverse of `ndtr`: the quantiles of the standard normal distribution.
                #[doc(alias = "normcdfinv")]
                Ndtri ndtri (RealNumber: Quotient -> Quotient) 56 "ndtri"
                    { _ => "normcdfinv(a)" in "special" }
                /// The gamma function. It is NaN at negative whole numbers.
                #[doc(alias = "tgamma")]
                Gamma gamma (RealNumber: Quotient -> Quotient) 80 "gamma"
                    { _ => "tgamma(a)" in "special" }
                /// The natural logarithm of the absolute value of the gamma function: SciPy's
                /// `special.gammaln`.
                #[doc(alias = "gammaln")]
                Lgamma lgamma (RealNumber: Quotient -> Quotient) 96 "lgamma"
                    { _ => "lgamma(a)" in "special" }
                /// The Bessel function of the first kind, of order 0.
                J0 j0 (RealNumber: Quotient -> Quotient) 80 "j0"
                    { _ => "j0(a)" in "special" }
                /// The Bessel function of the first kind, of order 1.
                J1 j1 (RealNumber: Quotient -> Quotient) 80 "j1"
                    { _ => "j1(a)" in "special" }
                /// The Bessel function of the second kind, of order 0.
                Y0 y0 (RealNumber: Quotient -> Quotient) 96 "y0"
                    { _ => "y0(a)" in "special" }
                /// The Bessel function of the second kind, of order 1.
                Y1 y1 (RealNumber: Quotient -> Quotient) 96 "y1"
                    { _ => "y1(a)" in "special" }
                /// The modified Bessel function of the first kind, of order 0.
                I0 i0 (RealNumber: Quotient -> Quotient) 40 "i0"
                    { _ => "cyl_bessel_i0(a)" in "special" }
                /// The modified Bessel function of the first kind, of order 1.
                I1 i1 (RealNumber: Quotient -> Quotient) 40 "i1"
                    { _ => "cyl_bessel_i1(a)" in "special" }
                /// Converts an angle from degrees to radians.
                #[doc(alias = "radians")]
                Deg2rad deg2rad (RealNumber: Inexact -> Inexact) 1 "np.deg2rad"
                    { _ => "a * (pi(a) / 180)" }
                /// Converts an angle from radians to degrees.
                #[doc(alias = "degrees")]
                Rad2deg rad2deg (RealNumber: Inexact -> Inexact) 1 "np.rad2deg"
                    { _ => "a * (180 / pi(a))" }
                /// The floor: the largest whole number that is not above `x`.
                Floor floor (RealNumber: Same -> Same) 1 "np.floor"
                    { Floating => "floor(a)", _ => "a" }
                /// The ceiling: the smallest whole number that is not below `x`.
                Ceil ceil (RealNumber: Same -> Same) 1 "np.ceil" { Floating => "ceil(a)", _ => "a" }
                /// Truncates `x`: rounds it towards zero, to a whole number.
                #[doc(alias = "fix")]
                Trunc trunc (RealNumber: Same -> Same) 1 "np.trunc"
                    { Floating => "trunc(a)", _ => "a" }
                /// Rounds to the nearest whole number, with ties to even, and gives it as a float.
                Rint rint (Number: Inexact -> Inexact) 1 "np.rint" { _ => "rint(a)" }
                /// Rounds to the nearest whole number, with ties to even. For decimal places, use
                /// `round_to`.
                #[doc(alias = "around")]
                Round round (NonBool: Same -> Same) 1 "np.round"
                    { Floating | Complex => "rint(a)", _ => "a" }
                /// Whether `x` is NaN.
                Isnan isnan (Number: Same -> Bool) 1 "np.isnan" { _ => "a != a" }
                /// Whether `x` is infinite.
                Isinf isinf (Number: Same -> Bool) 1 "np.isinf"
                    { Floating | Complex => "isinf(a)", _ => "false" }
                /// Whether `x` is positive infinity.
                Isposinf isposinf (RealNumber: Same -> Bool) 1 "np.isposinf"
                    { Floating => "isinf(a) && a > 0", _ => "false" }
                /// Whether `x` is negative infinity.
                Isneginf isneginf (RealNumber: Same -> Bool) 1 "np.isneginf"
                    { Floating => "isinf(a) && a < 0", _ => "false" }
                /// Whether `x` is neither infinite nor NaN.
                Isfinite isfinite (Number: Same -> Bool) 1 "np.isfinite"
                    { Floating | Complex => "isfinite(a)", _ => "true" }
                /// Whether the sign bit is set, as it is for `-0.0`.
                Signbit signbit (RealNumber: Same -> Bool) 1 "np.signbit"
                    { Floating => "signbit(a)", Signed => "a < 0", _ => "false" }
                /// The spacing of floats: the step from `x` to the next float away from zero.
                Spacing spacing (RealNumber: Inexact -> Inexact) 6 "spacing"
                    { _ => "spacing(a)" in "float_parts" }
                /// Whether the imaginary part is zero.
                Isreal isreal (Number: Same -> Bool) 1 "np.isreal"
                    { Complex => "a.imag() == 0", _ => "true" }
                /// Whether the imaginary part is not zero.
                Iscomplex iscomplex (Number: Same -> Bool) 1 "np.iscomplex"
                    { Complex => "a.imag() != 0", _ => "false" }
                /// The complex conjugate.
                #[doc(alias = "conjugate")]
                Conj conj (Number: Counted -> Counted) 1 "np.conjugate"
                    { Complex => "conj(a)", _ => "a" }
                /// The real part.
                Real real (Number: Same -> Real) 0 "np.real" { Complex => "a.real()", _ => "a" }
                /// The imaginary part.
                Imag imag (Number: Same -> Real) 0 "np.imag" { Complex => "a.imag()", _ => "0" }
                /// The argument of a complex number: its angle from the positive real axis, in
                /// radians.
                Angle angle (NonBool: Inexact -> Phase) 40 "np.angle"
                    { Complex => "arg(a)", _ => "atan2(decltype(a)(0), a)" }
                /// The bitwise complement, `!x`, which is NumPy's `~x`. It flips every bit of an
                /// integer, and negates a `bool`.
                #[doc(alias("bitwise_invert", "bitwise_not"))]
                Invert invert (Bits: Same -> Same) 1 "np.invert" { Bool => "!a", _ => "~a" }
                /// The population count: the number of bits that are set in the absolute value.
                #[doc(alias = "count_ones")]
                BitwiseCount bitwise_count (Bits: Counted -> Byte) 2 "np.bitwise_count"
                    { _ => "count_ones(unsigned_abs(a))" in "integers" }
                /// The logical negation: whether `x` is false or zero.
                LogicalNot logical_not (Number: Bool -> Bool) 1 "np.logical_not" { _ => "!a" }
            }
            binary {
                /// The sum, `a + b`. Integers wrap.
                Add add (Number: Same -> Same) 1 "np.add"
                    { Bool => "a || b", Signed | Unsigned => "wide(a) + wide(b)", _ => "a + b" }
                /// The difference, `a - b`. Integers wrap.
                Subtract subtract (NonBool: Same -> Same) 1 "np.subtract"
                    { Signed | Unsigned => "wide(a) - wide(b)", _ => "a - b" }
                /// The product, `a * b`. Integers wrap.
                Multiply multiply (Number: Same -> Same) 1 "np.multiply"
                    { Bool => "a && b", Signed | Unsigned => "wide(a) * wide(b)", _ => "a * b" }
                /// The quotient, `a / b`. To divide integers and get integers, use `floor_divide`.
                #[doc(alias = "true_divide")]
                Divide divide (Number: Quotient -> Quotient) 8 "np.divide" { _ => "a / b" }
                /// The quotient `a / b` rounded down: Python's `//`. An integer divided by 0 gives
                /// 0.
                FloorDivide floor_divide (RealNumber: Counted -> Counted) 32 "np.floor_divide"
                    { Floating => "float_floor_divide(a, b)", _ => "int_floor_divide(a, b)" }
                /// The remainder, `a % b`, which has the sign of `b` as in Python. The remainder of
                /// an integer divided by 0 is 0.
                #[doc(alias = "mod")]
                Remainder remainder (RealNumber: Counted -> Counted) 32 "np.remainder"
                    { Floating => "float_remainder(a, b)", _ => "int_remainder(a, b)" }
                /// The remainder of `a / b` that has the sign of `a`, as in Rust and C. The
                /// remainder of an integer divided by 0 is 0.
                Fmod fmod (RealNumber: Counted -> Counted) 32 "np.fmod"
                    { Floating => "fmod(a, b)", _ => "int_fmod(a, b)" }
                /// `a` raised to the power `b`: NumPy's `power` or `a ** b`. Integers wrap, and for
                /// them a negative exponent in an array gives the truncated result.
                #[doc(alias = "power")]
                Pow pow (Number: Counted -> Counted) 64 "power"
                    { Signed | Unsigned => "int_pow(a, b)", _ => "pow(a, b)" }
                /// The larger of `a` and `b`, or NaN if either is NaN.
                Maximum maximum (Number: Same -> Same) 2 "np.maximum"
                    { _ => "a != a || a > b ? a : b" }
                /// The smaller of `a` and `b`, or NaN if either is NaN.
                Minimum minimum (Number: Same -> Same) 2 "np.minimum"
                    { _ => "a != a || a < b ? a : b" }
                /// The larger of `a` and `b`. If just one is NaN, the result is the other.
                Fmax fmax (Number: Same -> Same) 2 "np.fmax" { _ => "b != b || a > b ? a : b" }
                /// The smaller of `a` and `b`. If just one is NaN, the result is the other.
                Fmin fmin (Number: Same -> Same) 2 "np.fmin" { _ => "b != b || a < b ? a : b" }
                /// The four-quadrant inverse tangent of `a / b`: the angle, in radians, of the
                /// point with `y = a` and `x = b`.
                #[doc(alias = "atan2")]
                Arctan2 arctan2 (RealNumber: Inexact -> Inexact) 40 "np.arctan2"
                    { _ => "atan2(a, b)" }
                /// The hypotenuse, `sqrt(a * a + b * b)`, computed without intermediate overflow.
                Hypot hypot (RealNumber: Inexact -> Inexact) 24 "np.hypot"
                    { _ => "magnitude(a, b)" }
                /// The magnitude of `a` with the sign of `b`.
                Copysign copysign (RealNumber: Inexact -> Inexact) 1 "np.copysign"
                    { _ => "copysign(a, b)" }
                /// The next float after `a` in the direction of `b`, or `b` if they are equal.
                Nextafter nextafter (RealNumber: Inexact -> Inexact) 6 "nextafter"
                    { _ => "next_after(a, b)" in "float_parts" }
                /// The Heaviside step function: 0 where `a` is negative, `b` where it is zero, and
                /// 1 where it is positive.
                Heaviside heaviside (RealNumber: Inexact -> Inexact) 3 "np.heaviside"
                    { _ => "a != a ? a : a == 0 ? b : a > 0" }
                /// The logarithm of a sum of exponentials, `log(exp(a) + exp(b))`, computed without
                /// intermediate overflow.
                Logaddexp logaddexp (RealNumber: Inexact -> Inexact) 48 "np.logaddexp"
                    { _ => "log_of_sum<false>(a, b)" in "special" }
                /// The base-2 logarithm of a sum of powers of 2, `log2(exp2(a) + exp2(b))`,
                /// computed without intermediate overflow.
                Logaddexp2 logaddexp2 (RealNumber: Inexact -> Inexact) 48 "np.logaddexp2"
                    { _ => "log_of_sum<true>(a, b)" in "special" }
                /// The greatest common divisor of the absolute values.
                Gcd gcd (Bits: Counted -> Counted) 200 "gcd"
                    { _ => "common_divisor(unsigned_abs(a), unsigned_abs(b))" in "integers" }
                /// The least common multiple of the absolute values. It wraps.
                Lcm lcm (Bits: Counted -> Counted) 220 "lcm"
                    { _ => "common_multiple(unsigned_abs(a), unsigned_abs(b))" in "integers" }
                /// The bitwise and, `a & b`.
                BitwiseAnd bitwise_and (Bits: Same -> Same) 1 "np.bitwise_and" { _ => "a & b" }
                /// The bitwise or, `a | b`.
                BitwiseOr bitwise_or (Bits: Same -> Same) 1 "np.bitwise_or" { _ => "a | b" }
                /// The bitwise exclusive or, `a ^ b`.
                BitwiseXor bitwise_xor (Bits: Same -> Same) 1 "np.bitwise_xor" { _ => "a ^ b" }
                /// The left shift, `a << b`. A count that is negative, or at least the type's
                /// width, shifts every bit out.
                #[doc(alias = "bitwise_left_shift")]
                LeftShift left_shift (Bits: Counted -> Counted) 2 "np.left_shift"
                    { _ => "wide(b) < 8 * sizeof a ? wide(a) << b : 0" }
                /// The right shift, `a >> b`, which keeps the sign. A count that is negative, or at
                /// least the type's width, shifts every bit out.
                #[doc(alias = "bitwise_right_shift")]
                RightShift right_shift (Bits: Counted -> Counted) 2 "np.right_shift"
                    { Signed => "a >> (wide(b) < 8 * sizeof a ? b : 8 * sizeof a - 1)",
                      _ => "b < 8 * sizeof a ? a >> b : 0" }
                /// The logical and: whether both `a` and `b` are true or nonzero.
                LogicalAnd logical_and (Number: Bool -> Bool) 1 "np.logical_and" { _ => "a && b" }
                /// The logical or: whether `a` or `b` is true or nonzero.
                LogicalOr logical_or (Number: Bool -> Bool) 1 "np.logical_or" { _ => "a || b" }
                /// The logical exclusive or: whether exactly one of `a` and `b` is true or nonzero.
                LogicalXor logical_xor (Number: Bool -> Bool) 1 "np.logical_xor" { _ => "a != b" }
                /// Whether `a` equals `b`: NumPy's `a == b`.
                Equal equal (Number: Same -> Bool) 1 "np.equal" { _ => "a == b" }
                /// Whether `a` differs from `b`: NumPy's `a != b`.
                NotEqual not_equal (Number: Same -> Bool) 1 "np.not_equal" { _ => "a != b" }
                /// Whether `a < b`: NumPy's `less`. In this and the other comparisons, complex
                /// numbers are ordered by real part, and then by imaginary part.
                #[doc(alias = "less")]
                Lt lt (Number: Same -> Bool) 1 "np.less" { _ => "a < b" }
                /// Whether `a <= b`: NumPy's `less_equal`.
                #[doc(alias = "less_equal")]
                Le le (Number: Same -> Bool) 1 "np.less_equal" { _ => "a <= b" }
                /// Whether `a > b`: NumPy's `greater`.
                #[doc(alias = "greater")]
                Gt gt (Number: Same -> Bool) 1 "np.greater" { _ => "a > b" }
                /// Whether `a >= b`: NumPy's `greater_equal`.
                #[doc(alias = "greater_equal")]
                Ge ge (Number: Same -> Bool) 1 "np.greater_equal" { _ => "a >= b" }
            }
        }
    };
}
