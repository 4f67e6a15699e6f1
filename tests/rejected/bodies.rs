//! Function bodies that cannot be translated for the device.

use cupric::gpu::*;
use cupric::{self as cp, Record};

#[derive(Clone, Copy, PartialEq, Record)]
#[repr(C)]
pub struct Point(f32, f32);

impl Point {
    pub fn norm(self) -> f32 {
        self.0.hypot(self.1)
    }
}

#[cp::kernel]
pub fn calls(x: &mut [f32], small: &mut [u8], p: Point) {
    atomic_add(&mut small[0], 1); //~ there are no atomics for `u8`
    x.fold(0.0, f32::max); //~ this method of `&mut [f32]` is not available on the device
    x[3] = p.0;
}

#[cp::kernel]
pub fn types(x: &mut [f32], p: Point) {
    x[0] = p.norm(); //~ this method of `Point` does not run on the device
    x[5] = (x.len() as u128 >> 1) as f32; //~ `u128` cannot be used on the device
    println!("{:?}", (x[0], x[1])); //~ take a tuple apart
}
