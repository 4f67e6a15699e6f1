//! Taking arrays and shapes apart, and putting lists of arrays together.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::Scope;

#[test]
fn arrays_come_apart_along_an_axis_and_collect_again() -> cp::Result<()> {
    let mut py = Scope::default();
    let mut x = py.array::<i32>("x", "np.arange(24).reshape(2, 3, 4)");
    py.same(cp::stack(x.unstack(-2)?, 0), "np.stack(np.unstack(x, axis=-2))");
    py.same(x.into_iter().rev().collect::<Expr<i32>>(), "x[::-1]");
    py.same(x.unstack(2)?.iter().product::<Expr<i32>>(), "x.prod(2, 'i4')");
    py.same(std::iter::empty::<Expr<i32>>().sum::<Expr<i32>>(), "np.int32(0)");
    py.same(x.matrix_transpose(), "x.mT");
    let axis = x.ndim() - 1;
    py.same(x.slice_axis(s![1..;2], axis), "x[..., 1::2]");
    x.slice_axis_mut(s![-1], axis).assign(0)?;
    py.same(&x, "x * (np.arange(4) < 3)");

    assert_eq!((x.dims()?, x.t().dims()?), ([2, 3, 4], [4, 3, 2]));
    assert_fails(x.dims::<2>(), ErrorKind::Shape, &["(2, 3, 4)", "2 lengths", file!()]);
    assert_fails(x.slice_axis(s![0], 3).eval(), ErrorKind::Index, &["slice_axis", "axis 3"]);
    let scalar = x.sum(..).eval()?;
    assert_fails(
        scalar.into_iter().sum::<Expr<i64>>().eval(),
        ErrorKind::Shape,
        &["no axes", file!()],
    );
    let ragged: Expr<i32> = [x.slice(s![0]), x.slice(s![0, 1..])].into_iter().collect();
    assert_fails(ragged.eval(), ErrorKind::Shape, &["stack", "(2, 4)", file!()]);
    py.same(x.t().into_iter().sum::<Expr<i32>>(), "(x * (np.arange(4) < 3)).T.sum(0, 'i4')");
    Ok(())
}

#[test]
fn arrays_broadcast_together_and_change_their_order_in_memory() -> cp::Result<()> {
    let mut py = Scope::default();
    let (a, b) = (py.array::<f32>("a", "[[1], [2]]"), py.array::<bool>("b", "[1, 0, 1]"));
    let (wide, tall) = cp::broadcast_arrays((&a, &b));
    py.same(&tall, "np.broadcast_arrays(a, b)[1]");
    let by_columns = wide.asfortranarray().eval()?;
    assert_eq!(by_columns.strides(), [1, 2]);
    py.same(by_columns, "np.broadcast_arrays(a, b)[0]");
    assert_eq!(cp::broadcast_shapes([&[5, 1, 1][..], &[0], &[]])?, [5, 1, 0]);
    assert_fails(cp::broadcast_shapes([[2], [3]]), ErrorKind::Shape, &["(2,)", "(3,)"]);
    assert_fails(
        cp::broadcast_arrays((&b, a.t())).0.eval(),
        ErrorKind::Shape,
        &["broadcast_arrays"],
    );
    Ok(())
}

#[test]
fn one_field_is_written_and_the_others_stay() -> cp::Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, cp::Record)]
    #[repr(C)]
    struct Cell {
        is_alive: bool,
        charge: Complex<f32>,
        ages: [u16; 2],
    }
    let cell = |is_alive, age| Cell { is_alive, charge: Complex::new(1.0, 2.0), ages: [7, age] };
    let before = cp::asarray(&[cell(false, 1), cell(false, 2)])?;
    let mut cells = before.clone();
    cells.assign_field("ages.1", cells.field::<u16>("ages.1").flip(0) * 10)?;
    cells.assign_field("is_alive", true)?;
    assert_fails(cells.assign_field("charge", 1.0), ErrorKind::Type, &["\"charge\"", "not f64"]);
    assert_eq!(cells.to_vec()?, [cell(true, 20), cell(true, 10)]);
    cells.assign_field("charge", Complex::new(3.0f32, 4.0))?;
    assert_eq!(cells.to_vec()?[1], Cell { charge: Complex::new(3.0, 4.0), ..cell(true, 10) });
    assert_eq!(before.to_vec()?, [cell(false, 1), cell(false, 2)]);
    Ok(())
}
