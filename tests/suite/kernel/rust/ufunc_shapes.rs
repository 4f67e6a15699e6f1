//! Ufuncs of more than numbers: of fixed arrays, structs and whole arrays, and written in place.

use cupric::gpu::Nd;
use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::{assert_fails, process, work_of};

#[cp::vectorize]
fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    std::array::from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}

#[cp::vectorize]
fn inverse([[a, b], [c, d]]: [[f64; 2]; 2]) -> ([[f64; 2]; 2], f64) {
    let determinant = a * d - b * c;
    ([[d, -b], [-c, a]].map(|row| row.map(|x| x / determinant)), determinant)
}

#[test]
fn a_fixed_array_lies_along_the_last_axes() -> cp::Result<()> {
    let (rows, up) = ([[1.0f32, 2.0, 3.0], [-4.0, 0.5, 6.0]], [0.0f32, 2.0, 1.0]);
    let expected = rows.map(|row| cross(row, up));
    assert_eq!(cross::map(cp::asarray(&rows)?, &up).to_vec()?, expected.as_flattened());
    let columns = cp::asarray(&rows)?.t().copy().eval()?;
    assert_eq!(
        cross::map(columns.t() + 0.0, &up).sum(0).to_vec()?,
        [0, 1, 2].map(|k| expected[0][k] + expected[1][k])
    );
    assert_eq!(cross::outer(cp::asarray(&rows)?, cp::asarray(&rows)?).shape()?, [2, 2, 3]);
    assert_fails(
        cross::map(&columns, &up).eval(),
        ErrorKind::Shape,
        &["`a`", "ends in (3,)", "(3, 2)"],
    );

    let matrix = [[1.0, 2.0], [3.0, 8.0]];
    let (inverses, determinants) = inverse::map(cp::asarray(&matrix)?.broadcast_to([5, 2, 2]));
    assert_eq!((inverses.shape()?, determinants.shape()?), (&[5, 2, 2][..], &[5][..]));
    assert_eq!(inverses.slice(s![4]).to_vec()?, inverse(matrix).0.as_flattened());
    Ok(())
}

#[cp::vectorize]
fn sample(image: &Nd<f32, 2>, gains: &[f32], row: u32, column: u32) -> f32 {
    image[[row as usize, column as usize]] * gains.get(row as usize).unwrap_or(&1.0)
}

#[test]
fn a_reference_is_to_a_whole_array_whose_indices_are_checked() -> cp::Result<()> {
    let mut image = cp::arange(0f32, 6.0, 1.0).reshape([2, 3]).eval()?;
    let (rows, columns) = (cp::asarray(&[[0u32], [1]])?, cp::asarray(&[1u32, 0])?);
    let earlier = sample::map(&image, &[10f32], &rows, &columns);
    assert_eq!(
        sample::map(image.t(), cp::ones::<f32>([2]) * 2.0, &rows, &columns).to_vec()?,
        [6.0, 0.0, 8.0, 2.0]
    );
    // The write must not change the table that its own value reads.
    let swapped = sample::map(&image, &[1f32], 1 - &rows, cp::arange(0u32, 3, 1));
    image.assign(s![..], swapped)?;
    assert_eq!(image.to_vec()?, [3.0, 4.0, 5.0, 0.0, 1.0, 2.0]);
    assert_eq!(earlier.to_vec()?, [10.0, 0.0, 4.0, 3.0]);
    assert_fails(
        sample::map(&image, &[1f32], 2, 0).item(),
        ErrorKind::Fault,
        &["axis 0 has length 2"],
    );
    assert_fails(
        sample::map(&[1f32], &[1f32], 0, 0).item(),
        ErrorKind::Shape,
        &["`image` needs 2 axes"],
    );
    Ok(())
}

#[cp::device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    low: f32,
    high: f64,
}

#[cp::device]
impl Span {
    fn at(&self, t: f32) -> f64 {
        f64::from(self.low) + self.high * f64::from(t)
    }
}

#[test]
fn a_closure_is_a_ufunc_of_its_arguments_and_of_what_it_names() -> cp::Result<()> {
    let (host, span, weights, limit) =
        ([0.5f32, -2.0], Span { low: 1.0, high: 3.0 }, [2u8, 5], Some(0.0f32));
    let x = cp::asarray(&host)?;
    let (values, are_above) = cp::map!(
        |x, k: u64| (span.at(x) * f64::from(weights[k as usize]), limit.is_some_and(|own| x > own)),
        &x,
        &[1u8, 0]
    );
    assert_eq!(values.to_vec()?, [span.at(0.5) * 5.0, span.at(-2.0) * 2.0]);
    assert_eq!(are_above.to_vec()?, [true, false]);
    let spans = cp::map!(|x| Span { low: x, ..span }, &x).eval()?;
    assert_eq!(spans.to_vec()?, host.map(|low| Span { low, high: 3.0 }));
    assert_eq!(cp::map!(|span| [span.at(0.0), span.high], &spans).to_vec()?, [0.5, 3.0, -2.0, 3.0]);
    Ok(())
}

#[test]
fn a_closure_in_generic_code_fuses_and_compiles_once_for_all_values() {
    fn scaled<T: cp::Float>(x: &Array<T>, gain: T) -> Expr<T> {
        cp::map!(|x| (gain * x).abs(), x)
    }
    process::alone(|| {
        let x = cp::asarray(&[1.0f32, -2.0])?;
        assert_eq!(work_of(|| (scaled(&x, 2.0) + 1.0).eval()).launches, 1);
        let again = work_of(|| (scaled(&x, 3.0) + 1.0).to_vec().map(|y| assert_eq!(y, [4.0, 7.0])));
        assert_eq!(again.compiles, 0);
        assert_eq!(scaled(&cp::asarray(&[-1.5f64])?, 2.0).item()?, 3.0);
        Ok(())
    });
}
