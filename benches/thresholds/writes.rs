//! Writes beside held views, which either evict those views or copy the array.

use cupric::{self as cp, Result, prelude::*};

use crate::both_sides;

/// Writes to the first element while `views` views of the first `len` elements are held.
fn write_beside(array: &mut Array<f32>, views: usize, len: usize) -> Result<()> {
    let _held = Vec::from_iter((0..views).map(|_| array.slice(s![..len])));
    array.assign(s![0], 1.0)
}

/// Writes each of `count` elements, and keeps a view of it.
fn collect_views(array: &mut Array<f32>, count: usize) -> Result<()> {
    let mut held = Vec::new();
    for i in 0..count {
        array.assign(s![i], 1.0)?;
        held.push(array.slice(s![i]));
    }
    Ok(())
}

pub fn run() -> Result<()> {
    for power in [12, 26] {
        let len = 1usize << power;
        let [mut a, mut b] = cp::eval([(); 2].map(|()| cp::zeros::<f32>([len])))?;
        both_sides(
            &format!("a view of 2^{power} elements"),
            ["under half", "over half"],
            [&mut || write_beside(&mut a, 1, len / 2 - 1), &mut || {
                write_beside(&mut b, 1, len / 2)
            }],
        )?;
        let most = 16.max((4 * len - 4) >> 23);
        both_sides(
            &format!("tiny views of 2^{power} elements"),
            [most, most + 1],
            [&mut || write_beside(&mut a, most, 1), &mut || write_beside(&mut b, most + 1, 1)],
        )?;
        both_sides(
            &format!("collected views of 2^{power} elements"),
            [1024, 2048],
            [&mut || collect_views(&mut a, 1024), &mut || collect_views(&mut b, 2048)],
        )?;
    }
    Ok(())
}
