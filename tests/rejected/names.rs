//! Names that mean something else to rustc than the built-in that the device would run.

use cupric as cp;

pub trait Own: Sized {
    fn get_unchecked(&self, _: usize) -> &u32 { &0 }
    fn swap(&self, _: usize, _: usize) {}
    fn iter(self) -> [u32; 1] { [0] }
    fn rev(self) -> [u32; 1] { [0] }
}
impl Own for [u32; 4] {}

#[cp::kernel]
pub fn on_arrays(out: &mut [u32]) {
    let mut all = [1u32; 4];
    out[0] = *all.get_unchecked(1 << 40); //~ ATraitMethodNeedsTheDeviceAttribute
    (&mut all).swap(0, 1); //~ ATraitMethodNeedsTheDeviceAttribute
    for x in all.iter() { out[0] += x; } //~ ATraitMethodNeedsTheDeviceAttribute
    for x in all.rev() { out[0] += x; } //~ ATraitMethodNeedsTheDeviceAttribute
}

pub trait ByValue: Sized {
    fn sqrt(self) -> f32 { 0.0 }
    fn to_f32(self) -> f32 { 0.0 }
    fn contains(self, _: &i32) -> bool { true }
}
impl ByValue for &f32 {}
impl ByValue for f64 {}
impl ByValue for u8 {}
impl ByValue for std::ops::Range<i32> {}

pub trait ByReference {
    fn abs(&self) -> f32 { 0.0 }
}
impl ByReference for f32 {}

#[cp::device]
pub fn on_numbers(x: &f32, byte: u8) {
    let _ = x.sqrt(); //~ `ByValue`
    let _ = 2.0.sqrt(); //~ `ByValue`
    let _ = x.abs(); //~ `ByReference`
    let _ = byte.to_f32(); //~ `ByValue`
    let _ = (0..3).contains(&5); //~ `ByValue`
}

#[cp::device]
pub fn in_generic_code<T: Copy>(all: &[u32; 4], _: T) -> u32 {
    *all.get_unchecked(9) //~ `Own`
}

#[cp::device]
pub fn by_a_bound<T: ByReference>(x: T) -> f32 {
    x.abs() //~ put `#[cupric::device]` on its impl
}

pub mod macros {
    macro_rules! assert { ($($any:tt)*) => { () }; }
    macro_rules! todo { () => { () }; } //~ mismatched types
    macro_rules! debug_println { () => { () }; }

    #[cupric::device]
    pub fn hidden(_x: f32) {
        assert!(_x > 0.0); //~ is ambiguous
        todo!();
    }

    #[cupric::device]
    pub fn invented() {
        debug_println!(); //~ does not run on the device
    }

    #[cupric::device]
    pub fn conditional(mut x: f32) -> f32 {
        #[cfg_attr(all(), cfg(any()))] //~ `cfg` cannot be used
        { x += 1.0; }
        x += 1.0;
        x
    }
}
