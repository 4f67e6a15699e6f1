//! Packing and unpacking bits, against NumPy.

use cupric::{self as cp, BitOrder};

use crate::support::numpy::Scope;

#[test]
fn bits_pack_along_any_axis_in_either_order() {
    let mut py = Scope::default();
    let x = py.array::<i16>("x", "rng.choice([0, 0, -3, 256], (3, 19, 2))");
    py.same(x.packbits(..), "np.packbits(x)");
    py.same(x.t().packbits_with(1, BitOrder::Little), "np.packbits(x.T, 1, 'little')");
    let bytes = py.array::<u8>("bytes", "rng.integers(0, 256, (3, 5))");
    py.same(bytes.t().unpackbits(..), "np.unpackbits(bytes.T)");
    py.same(
        bytes.unpackbits_with(0, BitOrder::Little),
        "np.unpackbits(bytes, 0, bitorder='little')",
    );
    let flags = py.array::<bool>("flags", "np.unpackbits(np.arange(256, dtype='u1')) > 0");
    for (order, name) in [(BitOrder::Big, "'big'"), (BitOrder::Little, "'little'")] {
        let packed = flags.packbits_with(0, order);
        py.same(packed.clone().unpackbits_with(0, order), "np.uint8(flags)");
        py.same(packed, &format!("np.packbits(flags, 0, {name})"));
    }
    py.same(flags.slice(cp::s![3..43]).packbits(0), "np.packbits(flags[3:43])");
    py.same(cp::zeros::<bool>([2, 0]).packbits(1), "np.zeros((2, 0), 'u1')");
}

#[test]
fn a_long_row_packs_its_last_byte_apart() {
    let mut py = Scope::default();
    let flags = py.array::<bool>("flags", "rng.random((1, 2**23 + 5)) < 0.5");
    py.same(flags.packbits(1), "np.packbits(flags, 1)");
}
