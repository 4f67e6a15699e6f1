//! Device code in another crate, with the lints that a careful library turns on.

#![forbid(unsafe_code)]
#![deny(missing_docs, missing_debug_implementations)]

const PRIVATE_GAIN: f32 = 3.0;

/// A record whose second field only this crate can see.
#[derive(Clone, Copy, Debug, cupric::Record)]
#[repr(C)]
pub struct Reading {
    /// What was measured.
    pub value: f32,
    offset: f32,
}

/// Makes a reading.
#[cupric::device]
pub fn reading(value: f32) -> Reading {
    Reading { value, offset: 0.5 }
}

/// Applies the private gain and offset.
#[cupric::vectorize]
pub fn calibrated(reading: Reading) -> f32 {
    amplified(reading.value) + reading.offset
}

#[cupric::device]
fn amplified(value: f32) -> f32 {
    value * PRIVATE_GAIN
}

/// Clears an array.
#[cupric::kernel]
pub fn clear(values: &mut [f32]) {
    values.fill(0.0);
}

/// An ordinary differential equation in `N` unknowns.
#[cupric::device]
pub trait Equation<const N: usize> {
    /// The derivative at a state.
    fn slope(&self, state: [f64; N]) -> [f64; N];

    /// The state after one unit of time, by the midpoint method.
    fn integrate(&self, start: [f64; N], steps: u32) -> [f64; N] {
        let step = 1.0 / f64::from(steps);
        (0..steps).fold(start, |state, _| {
            moved(state, self.slope(moved(state, self.slope(state), step / 2.0)), step)
        })
    }
}

#[cupric::device]
impl<const N: usize, F: Fn([f64; N]) -> [f64; N]> Equation<N> for F {
    fn slope(&self, state: [f64; N]) -> [f64; N] {
        self(state)
    }
}

#[cupric::device]
fn moved<const N: usize>(state: [f64; N], slope: [f64; N], step: f64) -> [f64; N] {
    std::array::from_fn(|k| state[k] + step * slope[k])
}

/// A function has the same sign at both ends of a range.
#[cupric::device]
#[derive(Debug)]
pub struct NoBracket(f64, f64);

#[cupric::device]
impl NoBracket {
    /// How far the function's values at the ends are apart.
    pub fn gap(&self) -> f64 {
        self.1 - self.0
    }
}

/// A root of a function within a range.
#[cupric::device]
pub fn bisect(f: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> Result<f64, NoBracket> {
    let is_low_negative = f(low) < 0.0;
    if is_low_negative == (f(high) < 0.0) {
        return Err(NoBracket(f(low), f(high)));
    }
    for _ in 0..20 {
        let middle = (low + high) / 2.0;
        *(if (f(middle) < 0.0) == is_low_negative { &mut low } else { &mut high }) = middle;
    }
    Ok(low)
}
