//! Work just under and just over the sizes at which a general kernel gives way to a tuned one.

use cupric::{self as cp, Result, prelude::*, random::Generator};

use crate::both_sides;

/// A name, a formula, and the shapes of its argument on each side of the threshold.
type Pair<T> = (&'static str, fn(&Array<T>) -> Expr<T>, [[usize; 2]; 2]);

pub fn run() -> Result<()> {
    let pairs: [Pair<f32>; 22] = [
        ("x + 1", |x| x + 1, [[511, 256], [512, 256]]),
        ("x.T + x", |x| x.t() + x, [[362, 362], [363, 363]]),
        ("x[:, 4:] + 1", |x| x.slice(s![.., 4..]) + 1, [[32767, 4100], [32768, 4100]]),
        ("x.sum()", |x| x.sum(..), [[511, 256], [512, 256]]),
        ("x.sum(0)", |x| x.sum(0), [[511, 256], [512, 256]]),
        ("x.cumsum(1)", |x| x.cumsum(1), [[511, 256], [512, 256]]),
        ("x[1:].sum()", |x| x.slice(s![1..]).sum(..), [[32768, 4096], [32769, 4096]]),
        ("x[1].sum()", |x| x.slice(s![1]).sum(..), [[2, 8192], [2, 8193]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[32768, 4096], [32769, 4096]]),
        ("x[1:].sum(1)", |x| x.slice(s![1..]).sum(1), [[32768, 4096], [32769, 4096]]),
        ("x[1:].sum(1)", |x| x.slice(s![1..]).sum(1), [[16385, 8], [16386, 8]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[65537, 4], [65538, 4]]),
        ("x[:, :3].sum(1)", |x| x.slice(s![.., ..3]).sum(1), [[1 << 20, 31], [1 << 20, 32]]),
        ("x[:, :3].sum(0)", |x| x.slice(s![.., ..3]).sum(0), [[1 << 20, 31], [1 << 20, 32]]),
        ("x[:, 32:].sum(0)", |x| x.slice(s![.., 32..]).sum(0), [[1 << 20, 36], [1 << 20, 37]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[200, (1 << 17) - 1], [200, 1 << 17]]),
        ("x[:, 1:].sum(1)", |x| x.slice(s![.., 1..]).sum(1), [[1 << 17, 128], [1 << 17, 129]]),
        ("x[:3].sum(0)", |x| x.slice(s![..3]).sum(0), [[16, 1 << 21], [32, 1 << 21]]),
        ("x[1:].sum(0)", |x| x.slice(s![1..]).sum(0), [[33, 1 << 16], [34, 1 << 16]]),
        ("x[1:].cumsum()", |x| x.slice(s![1..]).cumsum(..), [[32768, 4096], [32769, 4096]]),
        ("x[1:].cumsum(0)", |x| x.slice(s![1..]).cumsum(0), [[32768, 4096], [32769, 4096]]),
        ("x[1:].cumsum(1)", |x| x.slice(s![1..]).cumsum(1), [[1024, 1024], [1025, 1024]]),
    ];
    time(&pairs)?;

    let large = [[32767, 4096], [32770, 4100]];
    time::<u8>(&[
        ("bytes[:, 1:] + bytes[:, :-1]", |x| x.slice(s![.., 1..]) + x.slice(s![.., ..-1]), large),
        ("bytes[1:] + bytes[:-1]", |x| x.slice(s![1..]) + x.slice(s![..-1]), large),
        ("bytes[1:].max()", |x| x.slice(s![1..]).max(..), large),
        ("bytes[1:].max(0)", |x| x.slice(s![1..]).max(0), [[32768, 4096], [32769, 4096]]),
    ])
}

fn time<T: cp::Number>(pairs: &[Pair<T>]) -> Result<()> {
    for &(name, formula, shapes) in pairs {
        let random = |shape| (Generator::new(1).random::<f32>(shape) * 100).cast::<T>();
        let [a, b] = cp::eval(shapes.map(random))?;
        let run = |x| formula(x).eval().map(drop);
        let sides = shapes.map(|shape| format!("{shape:?}"));
        both_sides(name, sides, [&mut || run(&a), &mut || run(&b)])?;
    }
    Ok(())
}
