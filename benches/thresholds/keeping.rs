//! Reductions that are just small enough to be kept, and just too large, used once and four times.

use cupric::{Result, prelude::*, random::Generator};

use crate::both_sides;

type Terms = fn([usize; 2]) -> Result<Expr<f32>>;

fn use_sums(terms: &Expr<f32>, uses: usize) -> Result<()> {
    let sums = terms.clone().sum(1);
    (0..uses).try_for_each(|_| (&sums + 1.0).eval().map(drop))
}

pub fn run() -> Result<()> {
    let stored = |shape: [usize; 2]| Generator::new(1).random::<f32>(shape).eval().map(Expr::from);
    let drawn = |shape: [usize; 2]| Ok(Generator::new(1).random::<f32>(shape));
    let cases: [(&str, Terms, _); 2] = [
        ("stored", stored, [[1 << 20, 16], [1 << 20, 15]]),
        ("drawn", drawn, [[4096, 256], [4097, 256]]),
    ];
    for (name, terms, shapes) in cases {
        let [a, b] = [terms(shapes[0])?, terms(shapes[1])?];
        for uses in [1, 4] {
            both_sides(
                &format!("{uses} x the row sums of {name} terms"),
                shapes.map(|shape| format!("{shape:?}")),
                [&mut || use_sums(&a, uses), &mut || use_sums(&b, uses)],
            )?;
        }
    }
    Ok(())
}
