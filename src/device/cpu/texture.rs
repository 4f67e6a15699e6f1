//! Texture objects, which kernels sample in software.

use std::sync::Arc;

use half::f16;

use crate::device::texture::{Address, Filter, TextureContents, TextureObject};
use crate::dtype::DType;

/// `Sampler` of `kernels/cpu/textures.h`.
#[repr(C)]
struct Sampler {
    words: u64,
    extents: [i32; 3],
    addresses: [u32; 3],
    border: [f32; 4],
    channels: u32,
    is_linear: u32,
    is_normalized: u32,
}

/// # Safety
/// The texels are at `address`, aligned and in row-major order.
pub(in crate::device) unsafe fn create_texture(
    contents: &TextureContents,
    address: u64,
) -> TextureObject {
    let options = &contents.options;
    // SAFETY: the caller vouches for the address.
    let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, contents.bytes()) };
    let words = widened(bytes, contents.dtype, options.has_normalized_values);
    let code = |mode| match if options.is_in_linear_memory { Address::Border } else { mode } {
        Address::Wrap => 0,
        Address::Clamp => 1,
        Address::Mirror => 2,
        Address::Border => 3,
    };
    let sampler = Arc::new(Sampler {
        words: words.as_ptr() as u64,
        extents: contents.xyz(1).map(|extent| extent as i32),
        addresses: options.addresses.map(code),
        border: options.border,
        channels: contents.channels as u32,
        is_linear: (options.filter == Filter::Linear).into(),
        is_normalized: options.has_normalized_coordinates.into(),
    });
    let handle = Arc::new(Arc::as_ptr(&sampler) as u64);
    TextureObject {
        handle: *handle,
        handle_address: Arc::as_ptr(&handle) as u64,
        release: Box::new(move |_| drop((handle, sampler, words))),
    }
}

/// Each channel as a kernel reads it: the bits of an `f32`, or of an integer of 32 bits.
fn widened(bytes: &[u8], dtype: DType, is_normalized: bool) -> Vec<u32> {
    fn each<T: bytemuck::Pod>(bytes: &[u8], widen: impl Fn(T) -> u32) -> Vec<u32> {
        bytemuck::cast_slice(bytes).iter().copied().map(widen).collect()
    }
    let integer = |value: i32, largest: i32| match is_normalized {
        true => (value as f32 / largest as f32).max(-1.0).to_bits(),
        false => value as u32,
    };
    match dtype {
        DType::Int8 => each(bytes, |value: i8| integer(value.into(), i8::MAX.into())),
        DType::UInt8 => each(bytes, |value: u8| integer(value.into(), u8::MAX.into())),
        DType::Int16 => each(bytes, |value: i16| integer(value.into(), i16::MAX.into())),
        DType::UInt16 => each(bytes, |value: u16| integer(value.into(), u16::MAX.into())),
        DType::Float16 => each(bytes, |bits: u16| f16::from_bits(bits).to_f32().to_bits()),
        _ => each(bytes, |word: u32| word),
    }
}
