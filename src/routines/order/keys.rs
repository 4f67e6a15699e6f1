//! How the kernels of sorts and selections see an element: as bits, with an order.

use crate::dtype::{DType, Kind};

/// The unsigned type that the kernels read elements as.
pub(super) fn bits_of(dtype: DType) -> DType {
    [DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64][dtype.size().ilog2() as usize]
}

/// The C++ type that ranks those bits, from `kernels/cupric/routines/order/keys.cuh`.
pub(super) fn order_of(dtype: DType) -> String {
    let signed = matches!(dtype.kind(), Kind::Signed | Kind::Floating);
    let infinity: u64 = match dtype {
        DType::Float16 => half::f16::INFINITY.to_bits().into(),
        DType::BFloat16 => half::bf16::INFINITY.to_bits().into(),
        DType::Float32 => f32::INFINITY.to_bits().into(),
        DType::Float64 => f64::INFINITY.to_bits(),
        _ => 0,
    };
    format!("SortOrder<{}, {signed}, {infinity:#x}>", bits_of(dtype).c_name())
}
