//! Cases for the headers that users' kernels build on.

use cupric::gpu::*;
use cupric::{self as cp, ErrorKind, Record, Result, Str, prelude::*};

use super::sample;
use crate::support::assert_fails;

pub fn threads_in_rust() -> Result<()> {
    #[cp::kernel]
    fn cooperate(x: &Nd<f32, 2>, out: &mut [f32], totals: &mut [u32]) {
        let (t, top, mirror) = (thread_idx().x, shared::<f32>(), dynamic_shared::<f32>());
        let own = x[[block_idx().x, t]];
        mirror[63 - t] = own;
        if t == 0 {
            *top = 0.0;
        }
        let large = sync_threads_count(own > 50.0);
        atomic_max(top, own);
        sync_threads();
        sync_warp();
        out[global_idx().x] = mirror[t] + shuffle_xor(own, 1) + *top + large as f32;
        atomic_add(&mut totals[0], warp_ballot(t < 5).count_ones());
        atomic_xor(&mut totals[1], Rng::new(3, global_idx().x as u64).next_u32());
    }
    let a = sample::<f32>(&[3, 64]);
    let (mut out, mut totals) = (cp::zeros([3, 64]).eval()?, cp::zeros([2]).eval()?);
    cooperate::launch(Grid::new(3, 64).shared_bytes(256), &a.x, &mut out, &mut totals)?;
    let of_row = "np.float32(x.max(1) + (x > 50).sum(1))[:, None]";
    a.check(out, &format!("x[:, ::-1] + x[:, np.arange(64) ^ 1] + {of_row}"));
    let drawn = (0..192).fold(0, |all, stream| all ^ Rng::new(3, stream).next_u32());
    assert_eq!(totals.to_vec()?, [3 * 32 * 5, drawn]);
    Ok(())
}

pub fn reports() -> Result<()> {
    #[cp::kernel]
    fn overrun(out: &mut [u8]) {
        let t = thread_idx().x;
        if t == 1 {
            println!("thread {} of a test prints {}", t as u8, 0.5f32);
        }
        out[t] = 1;
    }
    let mut out = cp::zeros([3]).eval()?;
    overrun::launch(Grid::new(1, 4), &mut out)?;
    assert_fails(cp::synchronize(), ErrorKind::Fault, &["3"]);
    let a = sample::<i16>(&[99]);
    assert_fails(a.x.take(cp::asarray(&[0, 99])?, 0).to_vec(), ErrorKind::Index, &["index 99"]);
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Record)]
#[repr(C)]
struct Padded {
    tag: u8,
    z: Complex<f64>,
    name: Str<3>,
}

pub fn ufuncs_and_records() -> Result<()> {
    #[cp::vectorize]
    fn described(n: u8) -> Padded {
        let z = Complex::new(n as f64, 1.0);
        Padded { tag: n / 3, z: z * z, name: if n > 9 { "ten".into() } else { "a".into() } }
    }
    #[cp::vectorize(reorderable)]
    fn larger(a: i16, b: i16) -> i16 {
        if a > b { a } else { b }
    }
    #[cp::vectorize]
    fn alternate(a: i16, b: i16) -> i16 {
        b.wrapping_sub(a)
    }
    let x = sample::<u8>(&[33]).x;
    let expected: Vec<_> = x.to_vec()?.into_iter().map(described).collect();
    assert_eq!(described::map(&x).to_vec()?, expected);
    let a = sample::<i16>(&[40_001]);
    a.check(larger::reduce(&a.x, ..), "x.max()");
    let a = sample::<i16>(&[5, 33]);
    a.check(alternate::reduce(&a.x, 1), "np.int16(x[:, ::2].sum(1) - x[:, 1::2].sum(1))");
    Ok(())
}

pub fn generalised_ufuncs() -> Result<()> {
    #[cp::guvectorize("(n)->(n)")]
    fn running_total(x: &[i32], totals: &mut [i32]) {
        let mut total = 0i32;
        for (out, &x) in totals.iter_mut().zip(x) {
            total = total.wrapping_add(x);
            *out = total;
        }
    }
    // The long cores do not fit in shared memory.
    for shape in [[301, 13], [33, 8200]] {
        let a = sample::<i32>(&shape);
        a.check(running_total::map(&a.x), "np.int32(x.cumsum(1))");
        let a = sample::<i32>(&[shape[1], shape[0]]);
        a.check(running_total::map(a.x.t()).t(), "np.int32(x.cumsum(0))");
    }
    Ok(())
}

pub fn strings_of_cuda_c() -> Result<()> {
    const TWICE: &str = r#"#include <cupy/complex.cuh>
        extern "C" __global__ void twice(complex<float>* z) { z[threadIdx.x] *= 2.0f; }"#;
    let a = sample::<Complex<f32>>(&[77]);
    let mut z = a.x.clone();
    // SAFETY: each stays within its arrays, which are all as long as the grid.
    let (mirror, dot) = unsafe {
        cp::RawKernel::new(TWICE, "twice")?.launch(Grid::new(1, 77), (&mut z,))?;
        let body = "y = x - all[_ind.size() - 1 - i]";
        (
            cp::ElementwiseKernel::new("T x, raw T all", "T y", body, "mirror")?,
            cp::ReductionKernel::new("T x", "T y", "x * x", "a + b", "y = a", "0", "dot")?,
        )
    };
    a.check(z, "x * 2");
    let a = sample::<i32>(&[77]);
    a.check(mirror.call::<i32>((&a.x, &a.x)), "x - x[::-1]");
    a.check(dot.call::<i32>(&a.x, 0), "x @ x");

    let body = "atomicAdd(&y[i % y.size()], x + tex1D<int>(t, i))";
    let texture = cp::texture::Texture::new(&a.x, Default::default())?;
    let mut y = cp::zeros::<i32>([7]).eval()?;
    // SAFETY: the index is below the output's size, and the texture has one axis of integers.
    let fold = unsafe { cp::ElementwiseKernel::new("T x, U t", "raw T y", body, "fold")? };
    fold.call_into((a.x.slice(s![..;-1]), texture.handle()), &mut y)?;
    a.check(y, "np.int32((x + x[::-1]).reshape(11, 7).sum(0))");
    Ok(())
}
