//! Mistakes in the types of array expressions, and the advice that each gets.

use cupric::{self as cp, prelude::*};

pub fn element_types(mut floats: Array<f32>, mut integers: Array<i32>, wide: Array<f64>, step: f64) {
    let _ = &floats * step; //~ wrap it as `cupric::scalar(x)`
    let _ = 0.5f32 * &wide; //~ wrap it as `cupric::scalar(x)`
    let _ = Complex::new(0.0, step) * &wide; //~ wrap it as `cupric::scalar(x)`
    let _ = floats.sum(..) / floats.len(); //~ wrap it as `cupric::scalar(x)`
    let _ = floats.assign(s![..], &wide); //~ convert the value with `.cast::<f32>()`
    floats += &wide; //~ convert the value with `.cast::<f32>()`
    integers /= 2; //~ this gives `f64`, which an array of `i32` cannot hold
    let _ = cp::arange(0, floats.len(), 1); //~ `arange(n)` is `cupric::iota(n)`
    let _ = cp::asarray(&[floats.len()]); //~ convert each `usize` with `as i64`
    let _ = cp::zeros::<f32>([2]) + vec![1.0f32]; //~ upload it with `cupric::asarray`
    let _ = &floats + floats.unique(); //~ if it is a `Result`, add `?`
}

pub fn masks_and_indices(mut floats: Array<f32>) {
    let _ = cp::bitwise_and(&floats, &floats); //~ bitwise operations need `bool` or an integer
    let _ = cp::negative(floats.gt(0.0)); //~ for masks use `!`
    let _ = floats.gt(0.0) - floats.lt(0.0); //~ for masks use `!`
    let _ = cp::where_(&floats, 1.0, 0.0); //~ a mask must be an array of `bool`, not of `f32`
    let _ = floats.extract(&floats); //~ compare to get a mask
    let _ = floats.assign_where(floats.argsort(0), 0.0); //~ select by integers with `take`
    let _ = floats.take(floats.gt(0.0), 0); //~ select by a mask with `extract`
    let _ = floats.at(&floats); //~ is not an integer array
    let _ = floats.slice(s![floats.gt(0.0)]); //~ by a mask with `extract`
    let _ = floats.slice(s![.., None::<i32>]); //~ `NewAxis` for NumPy's `None`
}

#[cp::kernel]
fn clear(out: &mut [f32]) {
    out[0] = 0.0;
}

pub fn a_forgotten_eval(floats: Array<f32>) {
    let mut lazy = cp::zeros::<f32>([3]);
    lazy += 1.0; //~ call `.eval()?` on the expression first
    lazy %= &floats; //~ write `e = e + value`
    let _ = lazy.assign(s![0], &floats); //~ call `.eval()?` on the expression first
    let _ = clear::launch(Grid::over(1), &mut lazy); //~ an `Expr` needs `.eval()?` first
    let _: Array<f32> = &floats + 1; //~ expected `Array<f32>`, found `Expr<f32>`
}

pub fn numpys_spelling(mut floats: Array<f32>, other: Array<f32>) {
    let _ = &floats * 2 < other; //~ use `lt`, `le`, `gt`, `ge`, `equal` or `not_equal`
    let _ = &floats == &other; //~ use `lt`, `le`, `gt`, `ge`, `equal` or `not_equal`
    let _ = floats.eq(&other); //~ `equal` or `not_equal`
    if floats.sum(..) > 0.0 {} //~ `a.sum(..).item()? > 0.0`
    let _ = floats[[0, 1]]; //~ read with `a.slice(s![i, j]).item()?`
    floats[0] = 1.0; //~ write with `a.assign(s![i, j], value)?`
    let _ = &floats < &other; //~ write `a.lt(&b)`, or `cupric::ix!(a < b)`
    let _ = floats.transpose([1, 0]); //~ call `permute(axes)`
    let _ = floats.slice(s![..., 1]); //~ write `cupric::ix!(a[..., 1])`
    let _ = floats.histogram_weighted(other.len(), &other); //~ use `histogram_with`
    let _ = Grid::over(floats.shape()); //~ use `Grid::over_shape`
    let _ = floats.astype::<f64>(); //~ as `cast::<T>()`
    let _ = floats.ln(); //~ `ln` as `log()`
}

#[derive(Clone, Copy, cp::Record)]
#[repr(C)]
pub struct Metres(f32);

impl cp::traits::Promote<f32> for Metres { //~ missing: `SEAL`
    type Out = f32;
    type ForInexact = f32;
}

#[derive(Clone, cp::GraphState)]
pub struct Timed(Array<f32>, f64); //~ cannot be the state of a graph
