//! Work just under and just over the sizes at which a general kernel gives way to a tuned one.

use cupric::{self as cp, Result, prelude::*, random::Generator};

use crate::both_sides;

pub fn run() -> Result<()> {
    type Formula = fn(&Array<f32>) -> Expr<f32>;
    let pairs: [(&str, Formula, [[usize; 2]; 2]); 14] = [
        ("x + 1", |x| x + 1, [[511, 256], [512, 256]]),
        ("x.T + x", |x| x.t() + x, [[362, 362], [363, 363]]),
        ("x[:, 4:] + 1", |x| x.slice(s![.., 4..]) + 1, [[8191, 4100], [8192, 4100]]),
        ("x.sum()", |x| x.sum(..), [[511, 256], [512, 256]]),
        ("x.sum(0)", |x| x.sum(0), [[511, 256], [512, 256]]),
        ("x.cumsum(1)", |x| x.cumsum(1), [[511, 256], [512, 256]]),
        ("x[1:].sum()", |x| x.slice(s![1..]).sum(..), [[8192, 4096], [8193, 4096]]),
        ("x[1].sum()", |x| x.slice(s![1]).sum(..), [[2, 8192], [2, 8193]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[8192, 4096], [8193, 4096]]),
        ("x[1:].sum(1)", |x| x.slice(s![1..]).sum(1), [[8192, 4096], [8193, 4096]]),
        ("x[1:].sum(1)", |x| x.slice(s![1..]).sum(1), [[16385, 8], [16386, 8]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[65537, 4], [65538, 4]]),
        ("x[1:].cumsum(0)", |x| x.slice(s![1..]).cumsum(0), [[8192, 4096], [8193, 4096]]),
        ("x[1:].cumsum(1)", |x| x.slice(s![1..]).cumsum(1), [[1024, 1024], [1025, 1024]]),
    ];
    for (name, formula, shapes) in pairs {
        let [a, b] = cp::eval(shapes.map(|shape| Generator::new(1).random::<f32>(shape)))?;
        let run = |x| formula(x).eval().map(drop);
        let sides = shapes.map(|shape| format!("{shape:?}"));
        both_sides(name, sides, [&mut || run(&a), &mut || run(&b)])?;
    }
    Ok(())
}
