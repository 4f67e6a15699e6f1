//! Which kernel or library gets a product of a sparse matrix, or a change to its pattern.

use cupric::random::Generator;
use cupric::sparse::{self, Coo, Csr};
use cupric::{self as cp, Result};

use crate::both_sides;

/// A square matrix with `len` neighbouring entries in each row.
fn band(side: usize, len: usize) -> Result<Csr<f64>> {
    let rows = cp::iota([side, 1]).broadcast_to([side, len]);
    let columns = (&rows + cp::iota(len)) % side as i64;
    Coo::new(rows.ravel(), columns.ravel(), 1.0, [side; 2])?.to_csr()
}

/// Each side has the matrix's side, its rows' length, and the operand's number of columns, or none for a vector.
fn dense(name: &str, labels: [usize; 2], sides: [(usize, usize, Option<usize>); 2]) -> Result<()> {
    let [first, second] = sides.map(|(side, len, width)| {
        let x = cp::ones::<f64>(Vec::from_iter([side].into_iter().chain(width))).eval()?;
        band(side, len).map(|a| move || a.matmul(&x).eval().map(drop))
    });
    both_sides(name, labels, [&mut first?, &mut second?])
}

/// Each side has the lengths of the two operands' rows.
fn products(name: &str, labels: [usize; 2], sides: [[usize; 2]; 2]) -> Result<()> {
    let [first, second] = sides.map(|[left, right]| {
        let a = band(1 << 17, left)?;
        band(1 << 17, right).map(|b| move || a.matmul(&b).map(drop))
    });
    both_sides(name, labels, [&mut first?, &mut second?])
}

/// Times a change to the pattern of matrices whose rows have these lengths.
fn patterns(
    name: &str,
    lens: [usize; 2],
    change: fn(&Csr<f64>, &Csr<f64>) -> Result<()>,
) -> Result<()> {
    let [first, second] = lens.map(|len| {
        let a = band((1 << 24) / len, len)?;
        band((1 << 24) / len, len).map(|b| move || change(&a, &b))
    });
    both_sides(name, lens, [&mut first?, &mut second?])
}

pub fn run() -> Result<()> {
    patterns("row by row: sum", [6, 7], |a, b| (a + b).map(drop))?;
    patterns("row by row: hstack", [6, 7], |a, b| sparse::hstack([a, b]).map(drop))?;
    patterns("row by row: listed rows", [6, 7], |a, _| a.slice(cp::s![..;-1]).map(drop))?;
    patterns("row by row: to_coo", [6, 7], |a, _| a.to_coo().map(drop))?;
    patterns("row by row: to_csc", [6, 7], |a, _| a.to_csc().map(drop))?;
    dense("tiles: row length", [12, 13], [(1 << 22, 12, None), (1 << 22, 13, None)])?;
    dense("tiles: row length, small", [12, 13], [(4096, 12, None), (4096, 13, None)])?;
    dense("tiles: columns", [3, 4], [(1 << 19, 32, Some(3)), (1 << 19, 32, Some(4))])?;
    dense(
        "tiles: row length, 16 columns",
        [64, 65],
        [(1 << 18, 64, Some(16)), (1 << 18, 65, Some(16))],
    )?;
    products("merge: left rows", [8, 9], [[8, 16], [9, 16]])?;
    products("merge: right rows", [256, 257], [[4, 256], [4, 257]])?;

    let square = |side: usize| {
        let full = Csr::from_dense(cp::ones::<f64>([side, side]));
        full.map(|a| move || a.matmul(&a).map(drop))
    };
    both_sides("product in parts: side", [512, 513], [&mut square(512)?, &mut square(513)?])?;
    let random =
        |density| sparse::random::<f64>([4096; 2], density, &mut Generator::new(1)).map(drop);
    both_sides("random: density", [0.0625, 0.063], [&mut || random(0.0625), &mut || random(0.063)])
}
