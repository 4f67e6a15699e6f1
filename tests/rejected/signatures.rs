//! Options and signatures that the macros refuse.

use cupric::{self as cp, Record, prelude::*};

#[cp::vectorize(parallel)] //~ unknown option `parallel`; the options are `lineinfo`, `debug`, `fastmath`, `unchecked`, `types`, `reorderable`
pub fn unknown(x: f32) -> f32 {
    x
}

#[cp::vectorize(reorderable)] //~ `reorderable` is for a function of two values
pub fn lopsided(a: f32, b: i32) -> f32 {
    a + b as f32
}

#[cp::kernel(unchecked)] //~ must be an `unsafe fn`
pub fn not_marked() {}

#[cp::kernel(launch_bounds)] //~ write this as `launch_bounds(256)`
pub fn no_bounds() {}

#[cp::kernel]
pub fn returns() -> f32 { 1.0 } //~ a kernel returns nothing

#[cp::kernel] //~ cannot be given a reference to `f32`
pub fn by_reference(_x: &f32) {} //~ anything else by value

#[cp::vectorize]
pub fn counts(x: f32) -> usize { x as usize } //~ write `as i64`

#[derive(Clone, Copy, Record)]
pub struct Loose(f32); //~ needs `#[repr(C)]`

#[derive(Clone, Copy, Record)]
#[repr(C)]
pub struct Pointing(&'static f32); //~ is not plain data

#[cp::kernel]
pub fn scale(x: &[f32], y: &mut [f32], gain: f32) {
    y[0] = x[0] * gain;
}

#[cp::vectorize(types(i32, f32))]
pub fn same<T>(x: T) -> T {
    x
}

pub fn calls(grid: Grid, floats: Array<f32>, wide: Array<f64>, mut out: Array<f32>) {
    let _ = scale::launch(grid, &wide, &mut out, 1.0); //~ the kernel reads an array of `f32` here
    let _ = scale::launch(grid, &floats, &out, 1.0); //~ pass `&mut array`
    let _ = scale::launch(grid, &floats, &mut out, 1); //~ expected `f32`, found integer
    let _ = unknown::map(&wide); //~ expected `f32`, found `f64`
    let _ = same::map(&wide); //~ no type in this ufunc's list
}
