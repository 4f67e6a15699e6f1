//! Counts the bytes of a file, with atomics on shared memory:
//! `cargo run --release --example histogram [file]`.

use cupric::gpu::*;
use cupric::{self as cp, prelude::*};

/// Each block counts its share in shared memory, and then adds that to `counts`.
#[cp::kernel]
pub fn count_bytes(bytes: &[u8], counts: &mut [u64]) {
    let (own, bin) = (shared::<[u32; 256]>(), thread_idx().x);
    own[bin] = 0;
    sync_threads();
    for i in (global_idx().x..bytes.len()).step_by(global_dim().x) {
        atomic_add(&mut own[usize::from(bytes[i])], 1);
    }
    sync_threads();
    atomic_add(&mut counts[bin], own[bin].into());
}

/// A thread for each bin.
pub fn grid() -> Grid {
    Grid::new(1024, 256)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path =
        std::env::args_os().nth(1).map_or_else(std::env::current_exe, |path| Ok(path.into()))?;
    let bytes = std::fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let mut counts = cp::zeros([256]).eval()?;
    count_bytes::launch(grid(), cp::asarray(&bytes)?, &mut counts)?;

    let mut expected = [0; 256];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    if counts.to_vec()? != expected {
        return Err("the device and the host disagree".into());
    }
    println!("the bytes of {}, counted on {}:\n{counts}", path.display(), cp::Device::current()?);
    Ok(())
}
