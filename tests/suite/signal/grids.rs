use cupric::ErrorKind::{Shape, Value};
use cupric::signal::{self, Interpolation, Options, Outside};
use cupric::{self as cp};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

#[test]
fn uneven_rising_and_falling_grids() {
    numpy::load_scipy();
    let mut scope = Scope::default();
    let grid = [scope.array::<f64>("u", "[0, 1, 2.5, 7]"), scope.array::<f64>("v", "[3, 2, -1]")];
    let values = scope.array::<f32>("values", "rng.normal(size=(4, 3, 2))");
    let points = scope.array::<f64>(
        "p",
        "np.vstack([rng.integers(-6, 18, (59, 2)) / 2, [np.nan, 0]]).reshape(6, 10, 2)",
    );
    for (interpolation, method) in
        [(Interpolation::Linear, "linear"), (Interpolation::Nearest, "nearest")]
    {
        for (outside, fill) in [(Outside::Fill(9.0), "9"), (Outside::Extrapolate, "None")] {
            let ours = signal::interpn_with(
                &grid,
                &values,
                &points,
                Options::new().interpolation(interpolation).outside(outside),
            );
            scope.near(
                ours,
                &format!("sp.interpolate.interpn((u, v), values, p, '{method}', False, {fill})"),
                8,
            );
        }
    }
    let line = signal::interpn([&grid[0]], &grid[0] * 2.0, cp::asarray(&[0.5, 7.0]).unwrap());
    assert_eq!(line.to_vec().unwrap(), [1.0, 14.0]);

    assert_fails(
        signal::interpn(&grid, &values, &points).eval(),
        Value,
        &["interpn: a point has", "from 0 to 7"],
    );
    assert_fails(
        signal::interpn(&grid, values.t(), &points).eval(),
        Shape,
        &["axis 0 of the grid has shape (4,)"],
    );
    assert_fails(
        signal::interpn(&grid, &values, &grid[0]).eval(),
        Shape,
        &["`points` has shape (4,)"],
    );
    assert_fails(
        signal::interpn([cp::ones::<f64>([4])], &values, 1.0).eval(),
        Value,
        &["rise or fall"],
    );
}
