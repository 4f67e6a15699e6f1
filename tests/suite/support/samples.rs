//! Seeded inputs that both cupric and NumPy can make.

use cupric::{self as cp, SliceItem, prelude::*};
use fastrand::Rng;

use super::numpy::{self, Plain};

/// Python code for an array of small whole numbers, whose sums are exact in any order.
pub fn whole_numbers(shape: &[usize], dtype: &str) -> String {
    format!("np.random.default_rng(7).integers(-9, 10, {shape:?}).astype('{dtype}')")
}

/// An array of whole numbers from -9 to 9, whose sums are exact in any order, and the Python that
/// makes it. A complex element has such a number in each part.
pub fn small<T: Plain>(shape: &[usize], seed: u64) -> (Array<T>, String) {
    small_up_to(9, shape, seed)
}

/// As [`small`], with numbers from `-most` to `most`.
pub fn small_up_to<T: Plain>(most: u8, shape: &[usize], seed: u64) -> (Array<T>, String) {
    let parts =
        format!("np.random.default_rng({seed}).integers(-{most}, {most} + 1, [2, *{shape:?}])");
    // `astype` drops the imaginary part for a real type.
    let code = format!("np.tensordot([1, 1j], {parts}, 1).astype('{}')", T::DTYPE);
    (numpy::array(&code), code)
}

/// Python code for an array of seeded draws from a type's [`numpy::edges`]. It has many ties.
pub fn drawn<T: Plain>(shape: &[usize]) -> String {
    format!("np.random.default_rng(7).choice({}, {shape:?})", numpy::edges::<T>())
}

/// Wraps Python code for an array so that NumPy can sort it: `bfloat16` becomes `float32`.
pub fn orderable<T: Plain>(code: &str) -> String {
    if T::DTYPE == cp::DType::BFloat16 { format!("{code}.astype('f4')") } else { code.into() }
}

/// A random shape of up to four axes. Now and then an axis is empty.
pub fn random_shape(rng: &mut Rng) -> Vec<usize> {
    let lengths = [1, 2, 3, 4, 5, 8, 9, 37];
    let rank = rng.usize(..5);
    let length =
        |rng: &mut Rng| if rng.u8(..24) == 0 { 0 } else { lengths[rng.usize(..10 - rank.max(2))] };
    (0..rank).map(|_| length(rng)).collect()
}

/// A permuted, strided, offset or reversed view of edge values, which broadcasts to `shape`, and
/// the Python that makes the same view. Call [`numpy::load_ufunc_oracle`] first.
pub fn random_view<T: Plain>(shape: &[usize], rng: &mut Rng) -> (Expr<T>, String) {
    let shape = &shape[if rng.u8(..4) == 0 { rng.usize(..=shape.len()) } else { 0 }..];
    let (mut stored, mut items, mut python) = (Vec::new(), Vec::<SliceItem>::new(), String::new());
    for &length in shape {
        let length = if rng.u8(..5) == 0 { 1 } else { length };
        let (room, item, text) = match rng.u8(..6) {
            0 => (length + 1, s![1..][0], "1:"),
            1 => (2 * length, s![..;2][0], "::2"),
            2 => (length, s![..;-1][0], "::-1"),
            _ => (length, s![..][0], ":"),
        };
        stored.push(room);
        items.push(item);
        python += &format!("{text}, ");
    }
    let mut order: Vec<_> = (0..shape.len()).collect();
    if rng.bool() {
        rng.shuffle(&mut order);
    }
    let mut permuted = stored.clone();
    order.iter().zip(stored).for_each(|(&axis, length)| permuted[axis] = length);
    let base = format!("ufuncs.drawn('{}', {permuted:?}, {})", T::DTYPE, rng.u32(..));
    let view = numpy::array::<T>(&base).permute(&order[..]).slice(&items[..]);
    (view, format!("{base}.transpose({order:?})[{python}...]"))
}

/// Python code for normal noise in both parts, for a [`Scope`](numpy::Scope). A real type keeps the real part.
pub fn noise(shape: &str) -> String {
    format!("(rng.normal(size={shape}) + 1j * rng.normal(size={shape}))")
}
