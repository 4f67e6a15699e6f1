//! Texture objects, over a CUDA array or linear memory of their own.

use std::ptr;

use cudarc::driver::result;
use cudarc::driver::sys::{
    self, CUaddress_mode as AddressMode, CUarray_format as Format, CUfilter_mode as FilterMode,
    CUmemorytype as MemoryType, CUresourcetype as ResourceType,
};

use super::Cuda;
use super::context::{DriverResult, outside_any_capture};
use crate::device::backend::RawStream;
use crate::device::texture::{Address, Filter, Options, TextureContents, TextureObject};
use crate::dtype::DType;
use crate::error::Result;

const CU_TRSF_READ_AS_INTEGER: u32 = 1;
const CU_TRSF_NORMALIZED_COORDINATES: u32 = 2;

/// What the driver has made for a texture so far, with 0 for the rest. It is dropped with the
/// context current, when no work uses it.
#[derive(Default)]
struct Parts {
    array: usize,
    linear_memory: u64,
    object: u64,
    handle_address: u64,
}

impl Drop for Parts {
    fn drop(&mut self) {
        // SAFETY: each part that is not 0 came from the driver, and has no other owner or user.
        let destroy = || unsafe {
            if self.object != 0 {
                sys::cuTexObjectDestroy(self.object).result()?;
            }
            if self.array != 0 {
                sys::cuArrayDestroy(self.array as sys::CUarray).result()?;
            }
            let mut memory = [self.linear_memory, self.handle_address].into_iter();
            memory.try_for_each(|at| if at == 0 { Ok(()) } else { result::free_sync(at) })
        };
        outside_any_capture(destroy).ok();
    }
}

impl Cuda {
    /// Copies texels into a new texture, and waits for the stream.
    ///
    /// # Safety
    /// The texels are at `address`, in row-major order, ready for the stream.
    pub(in crate::device) unsafe fn create_texture(
        &'static self,
        stream: RawStream,
        contents: &TextureContents,
        address: u64,
    ) -> Result<TextureObject> {
        let create = || {
            let mut parts = Parts::default();
            // SAFETY: the caller vouches for the texels, and the stream is alive.
            unsafe {
                let filled = parts.fill(stream, contents, address);
                // Even after a failure, no copy may outlive the parts.
                result::stream::synchronize(stream).and(filled).map(|()| parts)
            }
        };
        // The driver may wait for the whole GPU when it allocates or frees outside the pool.
        let parts = self.between_captures(|| {
            self.call_with_oom_retry("making a texture", || outside_any_capture(create))
        })?;
        Ok(TextureObject {
            handle: parts.object,
            handle_address: parts.handle_address,
            release: Box::new(move |_| self.drop_when_idle(parts)),
        })
    }
}

impl Parts {
    /// # Safety
    /// As for `create_texture`, with the context current. The stream is waited for before the parts
    /// move or are dropped.
    unsafe fn fill(
        &mut self,
        stream: RawStream,
        contents: &TextureContents,
        address: u64,
    ) -> DriverResult {
        let (format, channels) = (format_of(contents.dtype), contents.channels as u32);
        // SAFETY: zero is a value of each of the description's fields. Each copy fills exactly
        // what was allocated for it, from memory that the caller vouches for.
        unsafe {
            let mut resource: sys::CUDA_RESOURCE_DESC = std::mem::zeroed();
            if contents.options.is_in_linear_memory {
                let bytes = contents.bytes();
                self.linear_memory = result::malloc_sync(bytes)?;
                result::memcpy_dtod_async(self.linear_memory, address, bytes, stream)?;
                resource.resType = ResourceType::CU_RESOURCE_TYPE_LINEAR;
                resource.res.linear.devPtr = self.linear_memory;
                resource.res.linear.format = format;
                resource.res.linear.numChannels = channels;
                resource.res.linear.sizeInBytes = bytes;
            } else {
                let [width, height, depth] = contents.xyz(0);
                let description = sys::CUDA_ARRAY3D_DESCRIPTOR {
                    Width: width,
                    Height: height,
                    Depth: depth,
                    Format: format,
                    NumChannels: channels,
                    Flags: 0,
                };
                let mut array = ptr::null_mut();
                sys::cuArray3DCreate_v2(&mut array, &description).result()?;
                self.array = array as usize;
                sys::cuMemcpy3DAsync_v2(&copy_into(array, contents, address), stream).result()?;
                resource.resType = ResourceType::CU_RESOURCE_TYPE_ARRAY;
                resource.res.array.hArray = array;
            }
            let sampling = sampling_of(&contents.options, contents.dtype);
            sys::cuTexObjectCreate(&mut self.object, &resource, &sampling, ptr::null()).result()?;
            self.handle_address = result::malloc_sync(size_of_val(&self.object))?;
            result::memcpy_htod_async(
                self.handle_address,
                std::slice::from_ref(&self.object),
                stream,
            )
        }
    }
}

fn format_of(dtype: DType) -> Format {
    match dtype {
        DType::Int8 => Format::CU_AD_FORMAT_SIGNED_INT8,
        DType::Int16 => Format::CU_AD_FORMAT_SIGNED_INT16,
        DType::Int32 => Format::CU_AD_FORMAT_SIGNED_INT32,
        DType::UInt8 => Format::CU_AD_FORMAT_UNSIGNED_INT8,
        DType::UInt16 => Format::CU_AD_FORMAT_UNSIGNED_INT16,
        DType::UInt32 => Format::CU_AD_FORMAT_UNSIGNED_INT32,
        DType::Float16 => Format::CU_AD_FORMAT_HALF,
        DType::Float32 => Format::CU_AD_FORMAT_FLOAT,
        _ => unreachable!("a texture's type has been checked"),
    }
}

/// The copy of row-major texels at `address` into the whole of an array.
fn copy_into(array: sys::CUarray, contents: &TextureContents, address: u64) -> sys::CUDA_MEMCPY3D {
    let [width, height, depth] = contents.xyz(1);
    let row_bytes = width * contents.channels * contents.dtype.size();
    sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: MemoryType::CU_MEMORYTYPE_DEVICE,
        srcHost: ptr::null(),
        srcDevice: address,
        srcArray: ptr::null_mut(),
        reserved0: ptr::null_mut(),
        srcPitch: row_bytes,
        srcHeight: height,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: MemoryType::CU_MEMORYTYPE_ARRAY,
        dstHost: ptr::null_mut(),
        dstDevice: 0,
        dstArray: array,
        reserved1: ptr::null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: row_bytes,
        Height: height,
        Depth: depth,
    }
}

fn sampling_of(options: &Options, dtype: DType) -> sys::CUDA_TEXTURE_DESC {
    let mut flags = 0;
    if dtype.is_integer() && !options.has_normalized_values {
        flags |= CU_TRSF_READ_AS_INTEGER;
    }
    if options.has_normalized_coordinates {
        flags |= CU_TRSF_NORMALIZED_COORDINATES;
    }
    sys::CUDA_TEXTURE_DESC {
        addressMode: options.addresses.map(|mode| match mode {
            Address::Clamp => AddressMode::CU_TR_ADDRESS_MODE_CLAMP,
            Address::Border => AddressMode::CU_TR_ADDRESS_MODE_BORDER,
            Address::Wrap => AddressMode::CU_TR_ADDRESS_MODE_WRAP,
            Address::Mirror => AddressMode::CU_TR_ADDRESS_MODE_MIRROR,
        }),
        filterMode: match options.filter {
            Filter::Nearest => FilterMode::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => FilterMode::CU_TR_FILTER_MODE_LINEAR,
        },
        flags,
        maxAnisotropy: 0,
        mipmapFilterMode: FilterMode::CU_TR_FILTER_MODE_POINT,
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: 0.0,
        borderColor: options.border,
        reserved: [0; 12],
    }
}
