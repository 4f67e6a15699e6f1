//! Single ufuncs on other types or with a scalar, and those that the op table does not declare.

use super::*;

rows! { |n, rng|
    add_f16(B; a = h(n), b = h(n)) => &a + &b;
    add_u8(B; a = bytes(n), b = bytes(n)) => &a + &b;
    multiply_complex(N; a = c(n), b = c(n)) => &a * &b;
    divide_complex(N; a = c(n), b = c(n)) => &a / &b;
    exp_complex(N; a = c(n)) => a.exp();
    abs_complex(N; a = c(n)) => a.abs();
    exp_f64(N; a = d(n)) => a.exp();
    log_f64(N; a = d(n)) => a.log();
    sin_f64(N; a = d(n)) => a.sin();
    tanh_f64(N; a = d(n)) => a.tanh();
    pow_f32(B; a = f(n), b = f(n)) => a.pow(&b);
    pow3_f64(N; a = d(n)) => a.pow(3);
    pow3_i64(N; a = ints(K, n)) => a.pow(3);
    divide_i64(N; a = ints(1 << 40, n)) => a.floor_divide(1000);
    divide_i32(B; a = words(1 << 30, n)) => a.floor_divide(7);
    remainder_u8(B; a = bytes(n)) => &a % 7;
    cast_f16(B; a = f(n)) => a.cast::<f16>();
    cast_i32(B; a = uniform::<f32>(0.0..1e6, n)) => a.cast::<i32>();
    cast_u8(B; a = bytes(n)) => a.cast::<f32>();
    clip(B; a = f(n)) => a.clip(0.25, 0.75);
    divmod(N; a = words(1 << 30, n), b = uniform::<i32>(1.0..1e3, n)) => a.divmod(&b);
    float_power(N; a = f(n), b = f(n)) => a.float_power(&b);
    frexp(B; a = f(n)) => a.frexp();
    ldexp(B; a = f(n), e = words(20, n)) => a.ldexp(&e);
    modf(B; a = normal(n)) => a.modf();
    jn(Q; a = d(n)) => cp::jn(3, &a);
    yn(Q; a = uniform::<f64>(1.0..9.0, n)) => cp::yn(3, &a);
}
