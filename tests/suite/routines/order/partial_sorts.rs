//! Partitions, the greatest and least few, and sorts by several keys, against NumPy.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{Plain, Scope};
use crate::support::samples::drawn;

fn check_partitions<T: Plain>(code: &str, axis: isize, kths: &[isize]) {
    let mut py = Scope::default();
    let x = py.array::<T>("x", code);
    for &kth in kths {
        let (before, after) = (s![..kth], s![kth..]);
        let indices = x.argpartition(kth, axis).eval().unwrap();
        for parted in [x.partition(kth, axis).eval(), x.take_along_axis(&indices, axis).eval()] {
            let parted = parted.unwrap();
            py.same(
                parted.slice_axis(s![kth], axis),
                &format!("np.sort(x, {axis}).take({kth}, {axis})"),
            );
            let sides = [before, after].map(|side| parted.slice_axis(side, axis).sort(axis));
            py.same(cp::concatenate(sides, axis), &format!("np.sort(x, {axis})"));
        }
        py.same(indices.sort(axis), &format!("np.indices(x.shape)[{axis}]"));
    }
}

#[test]
fn a_partition_puts_one_element_in_its_sorted_place() {
    check_partitions::<f32>(&drawn::<f32>(&[3, 2500]), -1, &[0, 1700, -1]);
    check_partitions::<i8>(&drawn::<i8>(&[70, 61]), 0, &[33]);
    check_partitions::<f64>("rng.normal(size=20001)", 0, &[7]);
    check_partitions::<Complex<f32>>(&drawn::<Complex<f32>>(&[40]), 0, &[-3]);
}

fn check_extremes<T: Plain>(code: &str, axis: isize, counts: &[usize]) {
    let mut py = Scope::default();
    let x = py.array::<T>("x", code);
    let ranks = "np.unique(x, return_inverse=True)[1]";
    for &k in counts {
        for (found, sign) in [(x.top_k(k, axis), '-'), (x.bottom_k(k, axis), '+')] {
            let order =
                format!("np.argsort({sign}{ranks}, {axis}, stable=True).take(range({k}), {axis})");
            let (values, indices) = cp::eval(found).unwrap();
            py.same(indices, &order);
            py.same(values, &format!("np.take_along_axis(x, {order}, {axis})"));
        }
    }
}

#[test]
fn the_greatest_and_least_come_in_a_stable_order() {
    check_extremes::<f32>(&drawn::<f32>(&[3, 2500]), -1, &[1, 300, 2500]);
    check_extremes::<f64>("rng.integers(0, 3000, 20001)", 0, &[10]);
    check_extremes::<u8>(&drawn::<u8>(&[9, 4]), 0, &[0, 3]);
}

#[test]
fn later_keys_decide_a_lexsort() {
    let mut py = Scope::default();
    let a = py.array::<f32>("a", &drawn::<f32>(&[2, 300]));
    let b = py.array::<i8>("b", "rng.integers(-2, 2, (2, 300))");
    let c = py.array::<bool>("c", "rng.integers(0, 2, (2, 300))");
    py.same(cp::lexsort((&a, &b, &c)), "np.lexsort((a, b, c))");
    py.same(cp::lexsort(b.unstack(0).unwrap()), "np.lexsort(b)");
}

#[test]
fn bad_arguments_are_named() {
    let x = cp::zeros::<f32>([2, 5]).eval().unwrap();
    assert_fails(x.partition(5, 1).eval(), ErrorKind::Index, &["partition", "kth 5", "length 5"]);
    assert_fails(x.top_k(3, 0).1.eval(), ErrorKind::Index, &["top_k", "3 elements", "length 2"]);
    assert_fails(cp::lexsort((&x, x.t())).eval(), ErrorKind::Shape, &["(2, 5)", "(5, 2)"]);
    assert_fails(cp::lexsort(Vec::<Array<f32>>::new()).eval(), ErrorKind::Value, &["no keys"]);
    assert_eq!(cp::zeros::<f32>([0, 99]).top_k(2, 1).0.eval().unwrap().shape(), [0, 2]);
}
