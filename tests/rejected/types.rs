use cupric::{self as cp, prelude::*};

pub fn mistakes(mut floats: Array<f32>, mut integers: Array<i32>, wide: Array<f64>, step: f64) {
    let _ = &floats * step; //~ wrap a scalar of another type as `cupric::scalar(x)`
    let _ = floats.assign(s![..], &wide); //~ expected `f32`, found `f64`
    floats += &wide; //~ expected `f32`, found `f64`
    integers /= 2; //~ expected `i32`, found `f64`
    let _ = cp::bitwise_and(&floats, &floats); //~ bitwise operations need `bool` or an integer
    let _ = cp::negative(floats.gt(0.0)); //~ for masks use `!`
    let _ = cp::zeros::<f32>([2]) + vec![1.0f32]; //~ upload host data with `cupric::asarray`
}
