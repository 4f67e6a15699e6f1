//! The limits of device functions in Rust. Those of local and shared memory are tested in
//! `kernel/rust/kernels.rs`, and those that the macros enforce in `tests/rejected/`.

use cupric::{self as cp, ErrorKind, Record, prelude::*};

use super::on_small_stack;
use crate::support::assert_fails;

/// Defines a function that recurses from within a chain of 8 operations for each token.
macro_rules! descend {
    ($($token:tt)*) => {
        #[cp::vectorize]
        fn descend<const N: u32>(x: i32) -> i32 {
            if N == 1 { x } else { descend::<{ N - 1 }>(x) $(+ $token + 1 + 1 + 1 + 1 + 1 + 1 + 1)* }
        }
    };
}
descend!(1 1 1 1 1 1 1 1);

#[test]
fn calls_nest_64_deep_however_deep_each_function_is() {
    on_small_stack(|| {
        assert_eq!(descend::map::<64>(5).item()?, 5 + 63 * 64);
        assert_fails(descend::map::<65>(5).eval(), ErrorKind::Compile, &["64 deep"]);
        Ok(())
    });
}

#[test]
fn an_expression_nests_512_deep() {
    macro_rules! chain {
        ($($token:tt)*) => {
            #[cp::vectorize]
            fn chain(x: i32) -> i32 {
                x $(+ $token + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x)* + x
            }
        };
    }
    chain!(0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0);
    on_small_stack(|| chain::map(2).item().map(|sum| assert_eq!(sum, chain(2))));
}

#[cp::vectorize]
fn branching<const N: u32>(x: u32) -> u32 {
    if N == 0 { x * x + 1 } else { branching::<{ N - 1 }>(branching::<{ N - 1 }>(x)) }
}

#[test]
fn recursion_that_branches_is_refused_before_it_is_compiled() -> cp::Result<()> {
    let expected = (0..1 << 14).fold(3u32, |x, _| x.wrapping_mul(x).wrapping_add(1));
    assert_eq!(branching::map::<14>(3u32).item()?, expected);
    for past in [branching::map::<15>(3u32), branching::map::<63>(3u32)] {
        assert_fails(past.eval(), ErrorKind::Compile, &["statements", "100000"]);
    }
    Ok(())
}

#[test]
fn a_kernel_uses_at_most_4096_functions() -> cp::Result<()> {
    #[cp::vectorize]
    fn tree<const FIRST: u64, const LEN: u64>(x: u64) -> u64 {
        if LEN == 1 {
            return x + FIRST;
        }
        tree::<FIRST, { LEN / 2 }>(x) + tree::<{ FIRST + LEN / 2 }, { LEN / 2 }>(x)
    }
    assert!(tree::map::<0, 2048>(1u64).shape()?.is_empty());
    assert_fails(tree::map::<0, { 1 << 40 }>(1u64).eval(), ErrorKind::Compile, &["4096 functions"]);
    Ok(())
}

#[test]
fn parameters_take_at_most_4096_bytes() -> cp::Result<()> {
    #[cp::kernel]
    fn last<const N: usize>(table: [u64; N], out: &mut [u64]) {
        out[0] = table[N - 1];
    }
    let (mut out, grid) = (cp::asarray(&[0u64])?, Grid::new(1, 1));
    last::launch::<509>(grid, std::array::from_fn(|k| k as u64), &mut out)?;
    assert_fails(
        last::launch::<510>(grid, [0; 510], &mut out),
        ErrorKind::Compile,
        &["4104 bytes"],
    );
    assert_eq!(out.item()?, 508);
    Ok(())
}

#[test]
#[allow(clippy::large_const_arrays, reason = "its size is what is tested")]
fn a_constant_table_counts_as_source() {
    #[cp::kernel]
    fn look_up(out: &mut [u64]) {
        const TABLE: [u64; 1 << 20] = [u64::MAX; 1 << 20];
        out[0] = TABLE[out[0] as usize];
    }
    on_small_stack(|| {
        assert_fails(look_up::source().map(drop), ErrorKind::Compile, &["16777216", "as arrays"]);
        Ok(())
    });
}

macro_rules! records {
    ($inner:ident) => { type Outermost = $inner; };
    ($inner:ident $outer:ident $($rest:ident)*) => {
        #[derive(Clone, Copy, Record)]
        #[repr(C)]
        struct $outer {
            tag: u8,
            inner: $inner,
        }
        records!($outer $($rest)*);
    };
}
// `N` is also the name of const generics above, which must not be taken for it.
records!(u8 A B C D E F G H I J K L M N O P Q R S T U V W X);

#[test]
fn records_nest_deeply() {
    #[cp::kernel]
    fn mark(records: &mut [Outermost]) {
        records[0].inner.inner.tag = 7;
    }
    on_small_stack(|| {
        let mut records = cp::zeros::<Outermost>([1]).eval()?;
        mark::launch(Grid::new(1, 1), &mut records)?;
        assert_eq!(records.field::<u8>("inner.inner.tag").item()?, 7);
        assert!(records.to_string().starts_with("[(0, (0, (7, (0,"));
        assert_eq!(records.field::<u8>(&["inner"; 24].join(".")).shape()?, [1]);
        Ok(())
    });
}
