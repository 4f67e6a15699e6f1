//! Mistakes within `ix!`, each of which is reported at the user's own tokens.

use cupric::{self as cp, ix, prelude::*};

pub fn mistakes(mut a: Array<f32>, wide: Array<f64>, list: Vec<f32>) {
    let _ = ix!(
        a * list[0] //~ put ordinary Rust in braces
    );
    let _ = ix!(
        a[0.5] //~ cannot stand between an array's brackets
    );
    let _ = ix!(
        a[1:3] //~ write a range as `start..end`
    );
    let _ = ix!(
        a ** 2 //~ write `a.pow(b)`
    );
    let _ = ix!(
        a @ a //~ write `a.matmul(b)`
    );
    let _ = ix!(
        a[~(a > 0)] //~ write `!a`
    );
    let mut lazy = cp::zeros::<f32>([3]);
    let _ = ix!(
        lazy[0] //~ call `.eval()?` first
            = a[1]
    );
    let _ = ix! {
        a[0] = 1.0;
        a[1] = wide; //~ convert the value with `.cast::<f32>()`
    };
    let _ = ix! {
        a[0] = 1.0;
        a.sum(..) //~ each is an assignment or a `let`
    };
}
