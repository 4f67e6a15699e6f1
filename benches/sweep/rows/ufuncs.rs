//! The ufuncs of the op table, each alone on long vectors.

use super::*;

/// Declares a row for each listed ufunc, on the inputs that come before the list.
macro_rules! ufuncs {
    (|$n:ident|
        unary { $($x:expr => $($unary:ident)*;)* }
        binary { $($a:expr, $b:expr => $($binary:ident)*;)* }
    ) => {
        rows! { |$n, rng|
            $($($unary(B; a = $x) => a.$unary();)*)*
            $($($binary(B; a = $a, b = $b) => a.$binary(&b);)*)*
        }
    };
}

ufuncs! { |n|
    unary {
        f(n) => sqrt cbrt log log2 log10 log1p arcsin arccos arctanh erfinv erfcinv ndtri;
        normal(n) => negative positive abs fabs sign square reciprocal exp exp2 expm1 sin cos tan
            arctan sinh cosh tanh arcsinh sinc erf erfc erfcx ndtr i0 i1 deg2rad rad2deg floor ceil
            trunc rint round isnan isinf isposinf isneginf isfinite signbit;
        uniform::<f32>(1.0..9.0, n) => arccosh gamma lgamma j0 j1 y0 y1 spacing;
        c(n) => isreal iscomplex conj real imag angle;
        words(1 << 30, n) => invert bitwise_count;
        mask(n) => logical_not;
    }
    binary {
        normal(n), normal(n) => add subtract multiply divide floor_divide remainder fmod maximum
            minimum fmax fmin arctan2 hypot copysign nextafter heaviside logaddexp logaddexp2 equal
            not_equal lt le gt ge;
        words(K, n), words(K, n) => gcd lcm bitwise_and bitwise_or bitwise_xor;
        words(K, n), words(4, n) => pow left_shift right_shift;
        mask(n), mask(n) => logical_and logical_or logical_xor;
    }
}
