//! Random numbers for one thread. `kernels/rust/random.cuh` is the same generator on the device.

use std::{f32, f64};

use crate::dtype::DeviceValue;

/// A random number generator for one thread, which uses Philox4x32-10. Each seed has many
/// independent sequences, which are numbered. A sequence is the same on every device and on the
/// host, apart from the last bits of normal values.
///
/// ```
/// use cupric::{self as cp, gpu::*};
///
/// #[cp::vectorize]
/// fn die(seed: u64, throw: u64) -> u32 {
///     1 + (6.0 * Rng::new(seed, throw).uniform_f64()) as u32
/// }
/// assert_eq!(die::map(7, cp::arange(0u64, 3, 1)).to_vec()?, [0, 1, 2].map(|k| die(7, k)));
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rng {
    seed: u64,
    stream: u64,
    /// How many groups of four words have been generated.
    counter: u64,
    words: [u32; 4],
    words_left: usize,
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Philox4x32-10: ten rounds that turn a counter and a key into four random words. The constants
/// are the published multipliers and key increments.
fn philox(mut words: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [first, second] = [(0xD251_1F53, words[0]), (0xCD9E_8D57, words[2])]
            .map(|(factor, word)| halves(factor * u64::from(word)));
        words = [second[1] ^ words[1] ^ key[0], second[0], first[1] ^ words[3] ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    words
}

impl Rng {
    /// Starts sequence number `stream` of a seed, which cuRAND calls a subsequence. Give each
    /// thread its own number, such as its global index, and each launch its own seed. See [`Rng`]
    /// for an example.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, counter: 0, words: [0; 4], words_left: 0 }
    }

    /// 32 random bits. See [`Rng`] for an example.
    pub fn next_u32(&mut self) -> u32 {
        if self.words_left == 0 {
            let ([a, b], [c, d]) = (halves(self.counter), halves(self.stream));
            (self.words, self.words_left) = (philox([a, b, c, d], halves(self.seed)), 4);
            self.counter += 1;
        }
        self.words_left -= 1;
        self.words[3 - self.words_left]
    }

    /// 64 random bits. See [`Rng`] for an example.
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// A number from the uniform distribution on `[0, 1)`, with 24 random bits. See [`Rng`] for an
    /// example.
    pub fn uniform_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1u32 << 24) as f32
    }

    /// A number from the uniform distribution on `[0, 1)`, with 53 random bits. See [`Rng`] for an
    /// example.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number from the normal distribution with mean 0 and variance 1, by the Box-Muller method.
    /// See [`Rng`] for an example.
    pub fn normal_f32(&mut self) -> f32 {
        (-2.0 * (1.0 - self.uniform_f32()).ln()).sqrt()
            * (f32::consts::TAU * self.uniform_f32()).cos()
    }

    /// A number from the normal distribution with mean 0 and variance 1, by the Box-Muller method.
    /// See [`Rng`] for an example.
    pub fn normal_f64(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform_f64()).ln()).sqrt()
            * (f64::consts::TAU * self.uniform_f64()).cos()
    }
}

// SAFETY: the translator knows this type by its name.
unsafe impl DeviceValue for Rng {
    type Argument<'a> = Self;
}

#[cfg(test)]
mod tests {
    /// The known answers that Philox's authors publish with Random123.
    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(super::philox([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(
            super::philox([!0; 4], [!0; 2]),
            [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]
        );
    }
}
