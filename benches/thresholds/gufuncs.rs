//! A generalised ufunc over cores of many lengths, which cross the limits of each way to reach them.

use cupric::{self as cp, Result, random::Generator};

use crate::support::{microseconds, smooth};

pub fn run() -> Result<()> {
    let total = if cp::Device::current()?.is_gpu() { 1 << 25 } else { 1 << 20 };
    let long = [2, 8, 64, 256, 600, 680, 2048, 8000, 32768];
    let many = long.map(|len| [total / len, len]);
    let few = [
        [16, 4096],
        [512, 8000],
        [512, 8400],
        [2000, 2048],
        [2200, 2048],
        [8000, 2048],
        [8800, 2048],
    ];
    for [calls, len] in many.into_iter().chain(few) {
        let rows = Generator::new(1).standard_normal::<f32>([calls, len]).eval()?;
        let columns = rows.reshape([len, calls]).eval()?.t();
        let rows = rows.into();
        let run = |x| smooth::map(x, 0.5).eval().map(drop);
        let [rows, columns] =
            microseconds([&mut || run(&rows), &mut || run(&columns)], cp::synchronize)?;
        println!("{calls:>9} cores of {len:<6} {rows:>9.1} as rows, and {columns:>9.1} as columns");
    }
    Ok(())
}
