//! Elementwise work that is more than one ufunc.

use cupric::ConvolveMode::{Full, Same, Valid};

use super::*;

rows! { |n, rng|
    gelu_f16(B; a = h(n)) => &a * 0.5 * (((&a + a.pow(3) * 0.044715) * 0.797885).tanh() + 1);
    axpy(B; a = f(n), b = f(n)) => 2.5 * &a + &b;
    sigmoid(B; a = normal(n)) => 1.0 / (1.0 + (-&a).exp());
    operators(N; a = f(n), b = f(n)) => (&a - &b) * &a / (&b + 1.0) % 0.25;
    bit_operators(B; a = words(K, n), b = words(K, n)) => (!&a & &b | &a << 3) ^ &b >> 2;
    add_row(side(8192); a = f([n, n]), b = f(n)) => &a + &b;
    add_transposed(side(8192); a = f([n, n]), b = f([n, n])) => &a + b.t();
    where_(B; m = mask(n), a = f(n), b = f(n)) => cp::where_(&m, &a, &b);
    round_to(B; a = f(n)) => a.round_to(2);
    nan_to_num(B; a = f(n)) => a.nan_to_num();
    nan_to_num_with(B; a = f(n)) => a.nan_to_num_with(0.0, 9.0, -9.0);
    isclose(B; a = f(n), b = f(n)) => a.isclose(&b);
    isclose_within(B; a = f(n), b = f(n)) => a.isclose_within(&b, 0.1, 0.01);
    allclose(B; a = f(n), b = f(n)) => a.allclose(&b);
    allclose_within(B; a = f(n), b = f(n)) => a.allclose_within(&b, 0.1, 1.0);
    array_equal(B; a = f(n), b = f(n)) => a.array_equal(&b);
    polyval(N; p = f(8), x = f(n)) => p.polyval(&x);
    diff(B; a = f(n)) => a.diff(-1);
    diff_n(side(8192); a = f([n, n])) => a.diff_n(0, 2);
    gradient(side(8192); a = f([n, n])) => a.gradient(0.5, 0);
    trapezoid(B; a = f(n)) => a.trapezoid(0.5, -1);
    trapezoid_at(B; a = f(n), x = ascending(n)) => a.trapezoid_at(&x, -1);
    convolve_9(N; a = f(n), w = f(9)) => a.convolve(&w, Same);
    convolve_1k(M; a = f(n), w = f(K)) => a.convolve(&w, Same);
    convolve_64k(elements(128 * K); a = f(n), w = f(n / 2)) => a.convolve(&w, Full);
    correlate(Q; a = f(n), w = f(64)) => a.correlate(&w, Valid);
    unwrap(N; a = uniform::<f64>(-3.0..3.0, n)) => cp::unwrap(&a, -1);
    unwrap_with(side(4096); a = d([n, n]))
        => cp::unwrap_with(&a, -1, cp::UnwrapOptions::new().period(1.0));
}
