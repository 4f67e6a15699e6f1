//! What a row is, how it is written, and the sizes that it runs at.

use cupric::random::Generator;
use cupric::{Device, Result};

use crate::inputs::{Description, Drawing};
use crate::results::Results;

/// Computes a row once, on inputs that it owns.
pub type Call = Box<dyn FnMut(&mut Results) -> Result<()>>;

pub struct Row {
    pub name: &'static str,
    pub length: Length,
    /// Describes the inputs for a given `n`, so that the peers can draw their like.
    pub inputs: fn(usize) -> Vec<Description>,
    pub prepare: fn(usize, &mut Drawing) -> Result<Call>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Round,
    /// One more than the round size, which is also just past any limit at a power of two.
    Odd,
    Small,
}

impl Size {
    pub const ALL: [Self; 3] = [Self::Round, Self::Odd, Self::Small];

    pub fn name(self) -> &'static str {
        ["round", "odd", "small"][self as usize]
    }
}

/// The values that a row's `n` takes. On the CPU device, a large case has a sixteenth of the
/// elements that it has on a GPU.
#[derive(Clone, Copy)]
pub struct Length {
    /// The round `n` on a GPU, and on the CPU device.
    round: Option<[usize; 2]>,
    small: usize,
}

pub const K: usize = 1 << 10;
pub const B: Length = elements(1 << 26);
pub const N: Length = elements(1 << 24);
pub const Q: Length = elements(1 << 22);
pub const M: Length = elements(1 << 20);

/// `n` is the length of a vector.
pub const fn elements(round: usize) -> Length {
    Length { round: Some([round, round / 16]), small: K }
}

/// `n` is a number of rows or of matrices.
pub const fn count(round: usize) -> Length {
    Length { round: Some([round, round / 16]), small: if round < K { 2 } else { 32 } }
}

/// `n` is the side of a square.
pub const fn side(round: usize) -> Length {
    Length { round: Some([round, round / 4]), small: 32 }
}

/// `n` is the side of a cube.
pub const fn cube(round: usize) -> Length {
    Length { round: Some([round, round * 2 / 5]), small: 10 }
}

/// The row has only a small size.
pub const fn small(small: usize) -> Length {
    Length { round: None, small }
}

impl Length {
    pub fn has(self, size: Size) -> bool {
        size == Size::Small || self.round.is_some()
    }

    pub fn at(self, size: Size, device: Device) -> usize {
        match self.round.filter(|_| size != Size::Small) {
            Some([gpu, cpu]) => {
                usize::from(size == Size::Odd) + if device.is_gpu() { gpu } else { cpu }
            }
            None => self.small,
        }
    }
}

/// The generator that the rows of `random` time.
pub fn generator() -> Generator {
    Generator::new(1)
}

/// Declares a family's `ROWS`, each as `name(length; input = description, ...) => call;`.
///
/// A description may use `n`, and a call may use `n`, the generator and the inputs. The call gives
/// anything that is [`Finish`](crate::results::Finish). One that gives `()` writes its first input.
macro_rules! rows {
    (|$n:ident, $rng:ident| $(
        $name:ident($length:expr $(; $($input:ident = $description:expr),*)?) => $call:expr;
    )*) => {
        #[allow(unused_mut, unused_variables, reason = "each row uses a part")]
        pub const ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            length: $length,
            inputs: |$n| vec![$($($description.named(stringify!($input))),*)?],
            prepare: |$n, drawing| {
                $($(let mut $input = drawing.draw(stringify!($input), $description)?;)*)?
                let mut $rng = generator();
                Ok(Box::new(move |results| {
                    Finish::finish($call, results)?;
                    $($(results.or_input(&$input);)*)?
                    Ok(())
                }))
            },
        }),*];
    };
}
pub(crate) use rows;
