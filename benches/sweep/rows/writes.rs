//! Assignments to arrays and to their slices.

use super::*;

rows! { |n, rng|
    assign(side(8192); a = f([n, n]), b = f([n - 2, n - 2])) => a.assign(s![1..-1, 1..-1], &b);
    assign_column(N; a = f([n, 4]), b = f(n)) => a.assign(s![.., 1], &b);
    slice_mut(B; a = f(n)) => a.slice_mut(s![1..]).assign(2.5);
    assign_where(B; a = f(n), m = mask(n), b = f(n)) => a.assign_where(&m, &b);
    assign_add(B; a = f(n).updated(), b = f(n - 1)) => a.assign_add(s![1..], &b);
    assign_sub(B; a = f(n).updated(), b = f(n - 1)) => a.assign_sub(s![..-1], &b);
    assign_mul(side(8192); a = f([n, n]).updated()) => a.assign_mul(s![1.., 1..], -1.0);
    assign_div(side(8192); a = f([n, n]).updated()) => a.assign_div(s![1..], 1.0001);
    fill_diagonal(side(8192); a = f([n, n]).partly_used()) => a.fill_diagonal(1.0);
    add_assign(B; a = f(n).updated(), b = f(n)) => a += &b;
    sub_assign(B; a = f(n).updated(), b = f(n)) => a -= &b;
    mul_assign(B; a = f(n).updated()) => a *= -1.0;
    div_assign(B; a = f(n).updated()) => a /= 1.0001;
    rem_assign(B; a = words(K, n).updated()) => a %= 1000;
    bitand_assign(B; a = mask(n).updated(), b = mask(n)) => a &= &b;
    bitor_assign(B; a = mask(n).updated(), b = mask(n)) => a |= &b;
    bitxor_assign(B; a = bytes(n).updated(), b = bytes(n)) => a ^= &b;
    shl_assign(B; a = words(K, n).updated()) => a <<= 1;
    shr_assign(B; a = words(K, n).updated()) => a >>= 1;
    slice_axis_mut(side(8192); a = f([n, n])) => a.slice_axis_mut(s![1..], 1).assign(2.5);
    assign_field(N; a = points(n), b = f(n)) => a.assign_field("y", &b);
}
