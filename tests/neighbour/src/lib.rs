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
