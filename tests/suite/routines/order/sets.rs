//! Set operations and distinct slices, against NumPy.

use cupric::{self as cp, Result};

use crate::support::numpy::{Plain, Scope};
use crate::support::samples::drawn;

#[test]
fn set_operations_promote_and_treat_nan_as_numpy_does() -> Result<()> {
    let mut py = Scope::default();
    let a =
        py.array::<f32>("a", &format!("np.append({}, np.nan).reshape(2, -1)", drawn::<f32>(&[59])));
    for code in ["[np.nan, -0.0, 2, 7, np.inf, 2]", "[]"] {
        let b = py.array::<f32>("b", code);
        py.same(cp::intersect1d(a.t(), &b)?, "np.intersect1d(a, b)");
        py.same(cp::union1d(&a, &b)?, "np.union1d(a, b)");
        py.same(cp::setdiff1d(&a, &b)?, "np.setdiff1d(a, b)");
        py.same(cp::setxor1d(&a, &b)?, "np.setxor1d(a, b)");
        py.same(cp::setxor1d(&b, &b)?, "np.setxor1d(b, b)");
    }
    let (i, j) = (py.array::<i8>("i", "[-3, 5, 5, 100]"), py.array::<u8>("j", "[253, 5]"));
    py.same(cp::intersect1d(&i, &j)?, "np.intersect1d(i, j)");
    py.same(cp::setdiff1d(&i, &j)?, "np.setdiff1d(i, j)");
    Ok(())
}

fn check_slices<T: Plain>(code: &str, axis: Option<isize>) -> Result<()> {
    let mut py = Scope::default();
    let x = py.array::<T>("x", code);
    let found = axis.map_or_else(|| x.unique_all(..), |axis| x.unique_all(axis))?;
    let axis = axis.map_or("None".into(), |axis| axis.to_string());
    let expected = |part: usize| format!("np.unique(x, True, True, True, {axis})[{part}]");
    py.same(found.values, &expected(0));
    for (indices, part) in [found.indices, found.inverse_indices, found.counts].into_iter().zip(1..)
    {
        py.same(indices, &expected(part));
    }
    Ok(())
}

#[test]
fn distinct_slices_come_with_their_indices_and_counts() -> Result<()> {
    check_slices::<f32>("rng.choice([-1, 0.0, -0.0, 2, np.nan], (90, 3))", Some(0))?;
    check_slices::<f32>("rng.choice([-1, 2, np.nan], (9, 4))", None)?;
    // These slices have so many elements that their keys are merged.
    check_slices::<f32>(
        "rng.choice([0, np.nan, 1], (3, 6, 7), p=[0.9, 0.03, 0.07])[:, rng.integers(0, 6, 30)]",
        Some(1),
    )?;
    check_slices::<f32>("np.zeros((0, 3))", Some(0))?;
    check_slices::<f32>("np.zeros((3, 0))", Some(0))
}
