//! `maximum_at` and `minimum_at`, against NumPy.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::Scope;
use crate::support::samples::drawn;

#[test]
fn each_element_keeps_its_extreme_and_nan_wins() -> cp::Result<()> {
    macro_rules! check {
        ($type:ty) => {
            let mut py = Scope::default();
            let start = py.array::<$type>("start", &drawn::<$type>(&[101]));
            let values = py.array::<$type>("values", &format!("{}[101:]", drawn::<$type>(&[501])));
            let i = py.array::<i32>("i", "rng.integers(-101, 101, 400)");
            let (mut high, mut low) = (start.clone(), start);
            high.maximum_at(&i, &values)?;
            low.minimum_at(cp::NoWait(&i), &values)?;
            for (ours, name) in [(high, "maximum"), (low, "minimum")] {
                py.same(ours, &format!("np.{name}.at(start, i, values) or start"));
            }
        };
    }
    for_types!([bool, i8, f16, u32, i64, f32, f64], check);
    Ok(())
}

#[test]
fn rows_are_updated_and_a_bad_index_changes_nothing() -> cp::Result<()> {
    let mut x = cp::zeros::<f32>([2, 3]).eval()?;
    x.maximum_at([1, 1], cp::asarray(&[[1.0f32, -1.0, 3.0], [2.0, -2.0, 0.5]])?)?;
    assert_fails(x.minimum_at([0, 2], -9.0), ErrorKind::Index, &["minimum_at", "index 2"]);
    assert_eq!(x.to_vec()?, [0.0, 0.0, 0.0, 2.0, 0.0, 3.0]);
    Ok(())
}
