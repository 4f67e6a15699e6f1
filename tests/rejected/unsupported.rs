//! What device code cannot use. Each gets one error, at its token.

use cupric as cp;

#[cp::device]
pub trait Solid {
    fn volume(&self) -> f32;
}

#[cp::device]
pub fn through_an_object(solid: &dyn Solid) -> f32 { //~ `dyn` does not run on the device
    solid.volume()
}

#[cp::device]
pub struct Scene(pub Vec<f32>); //~ which has no heap

#[cp::device]
pub fn boxed(x: f32) -> f32 {
    *Box::new(x) //~ which has no heap
}

#[cp::device]
pub fn growing(x: f32) -> usize {
    let _all = Vec::from([x]); //~ which has no heap
    1
}

#[cp::device]
pub fn collected(x: &[f32]) -> f32 {
    x.iter().map(|x| x * 2.0).collect::<Vec<_>>()[0] //~ `__device_version_of_collect`
}

#[cp::device]
pub fn written_out(x: f32) -> f32 {
    vec![x][0] //~ `vec!` does not run on the device
}

macro_rules! square {
    ($x:expr) => { $x * $x };
}

#[cp::device]
pub fn by_a_macro(x: f32) -> f32 {
    square!(x) //~ `square!` does not run on the device
}

#[cp::device]
pub fn missing(x: f32) -> f32 {
    x.next_up().abs().sqrt() //~ `__device_version_of_next_up`
}

pub struct Plain(f32);

#[cp::device]
impl Drop for Scene { fn drop(&mut self) {} } //~ the device runs no destructor

impl Plain {
    pub fn halved(&self) -> f32 { self.0 / 2.0 }
    pub fn len(&self) -> f32 { self.0 }
}

#[cp::device]
pub fn of_the_host(plain: &Plain) -> f32 {
    plain.halved() //~ `__device_version_of_halved`
        + plain.len() //~ put `#[cupric::device]` on its impl
}

pub fn in_place(x: &cp::Array<f32>, table: Vec<f32>) -> cp::Expr<f32> {
    cp::map!(|x| table[x as usize], x) //~ which has no heap
}

#[cp::guvectorize("(n)->(n)")]
pub fn lopsided(_x: f32, _out: &mut [f32]) {} //~ the core (n) needs a slice

#[cp::guvectorize("(n),(n)->(n)")] //~ this has 2 input(s) and 1 output(s)
pub fn short(_x: &[f32], _out: &mut [f32]) {}

#[cp::guvectorize("(n?)->()")] //~ none is optional
pub fn optional(x: &[f32]) -> f32 { x[0] }
