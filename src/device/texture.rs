//! What a texture holds and how it is read, checked once for both devices.

use std::sync::Arc;

use super::sync::current;
use super::{Buffer, Device, cpu};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::layout::Tuple;

/// The most texels along x, y and z of a texture of one, two and three axes, from Pascal on.
const MAX_EXTENTS: [&[usize]; 3] = [&[131_072], &[131_072, 65_536], &[16_384; 3]];
/// The most texels of a texture in linear memory, on every GPU.
const MAX_LINEAR_EXTENT: &[usize] = &[1 << 27];

/// What a texture gives for a coordinate outside it. See [`Options`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Address {
    /// The texel at the nearest edge.
    #[default]
    Clamp,
    /// The [border's colour](Options::border).
    Border,
    /// The texture repeats. It needs [normalized coordinates](Options::normalized_coordinates).
    Wrap,
    /// The texture repeats, and every second copy is reversed. It needs normalized coordinates too.
    Mirror,
}

/// What a texture gives between the centres of its texels. See [`Options`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that the point lies in.
    #[default]
    Nearest,
    /// A linear interpolation along each axis, whose weights are multiples of 1/256. The texture
    /// must be read as floats.
    Linear,
}

/// How a [`Texture`](crate::texture::Texture) is laid out and read.
///
/// ```
/// use cupric::texture::{Address, Filter, Options, Texture};
///
/// // A tiled RGBA image, which `tex2D<float4>` reads with coordinates and values from 0 to 1.
/// let options = Options::new()
///     .channels(4)
///     .normalized_values()
///     .normalized_coordinates()
///     .address(Address::Wrap)
///     .filter(Filter::Linear);
/// let texture = Texture::new(cupric::zeros::<u8>([48, 64, 4]), options)?;
/// # Ok::<(), cupric::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Options {
    /// The length of the array's last axis, if that axis holds channels.
    channels: Option<usize>,
    pub(super) addresses: [Address; 3],
    pub(super) border: [f32; 4],
    pub(super) filter: Filter,
    pub(super) has_normalized_coordinates: bool,
    pub(super) has_normalized_values: bool,
    pub(super) is_in_linear_memory: bool,
}

impl Options {
    /// One channel, [`Address::Clamp`], [`Filter::Nearest`], and nothing normalized. See [`Options`]
    /// for an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the array's last axis as the channels of each texel, of which there are 1, 2 or 4. A
    /// kernel reads them as a vector, such as a `float4`. See [`Options`] for an example.
    pub fn channels(self, count: usize) -> Self {
        Self { channels: Some(count), ..self }
    }

    /// Sets what lies outside the texture along every axis. See [`Options`] for an example.
    pub fn address(self, mode: Address) -> Self {
        self.addresses([mode; 3])
    }

    /// Like [`address`](Self::address), with a mode for each of x, y and z. See [`Options`] for an
    /// example.
    pub fn addresses(self, addresses: [Address; 3]) -> Self {
        Self { addresses, ..self }
    }

    /// Sets each channel's value for [`Address::Border`], which is otherwise 0. Only a texture of
    /// floats can have another. See [`Options`] for an example.
    pub fn border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Sets what lies between the centres of texels. See [`Options`] for an example.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Makes each coordinate run from 0 to 1, and not to the axis's length. See [`Options`] for an
    /// example.
    pub fn normalized_coordinates(self) -> Self {
        Self { has_normalized_coordinates: true, ..self }
    }

    /// Reads integers of 8 or 16 bits as floats, divided by their type's largest value. See
    /// [`Options`] for an example.
    pub fn normalized_values(self) -> Self {
        Self { has_normalized_values: true, ..self }
    }

    /// Keeps a texture of one axis in linear memory, where `tex1Dfetch` reads it by index, and gets
    /// 0 outside it. It can be much longer, but has no coordinates, so no option for them applies.
    /// See [`Options`] for an example.
    pub fn linear_memory(self) -> Self {
        Self { is_in_linear_memory: true, ..self }
    }

    fn check(&self, dtype: DType) -> Result<()> {
        let is_float = !dtype.is_integer();
        if self.has_normalized_values && (is_float || dtype.size() > 2) {
            bail!(Value, "`normalized_values` is for integers of 8 or 16 bits, and not {dtype}");
        }
        if self.filter == Filter::Linear && !is_float && !self.has_normalized_values {
            bail!(
                Value,
                "a linear filter needs floats or `normalized_values`, and these are {dtype}"
            );
        }
        if self.border != [0.0; 4] && !is_float {
            bail!(Value, "the border of a texture of {dtype} must be 0, and is {:?}", self.border);
        }
        let repeats =
            self.addresses.iter().find(|it| matches!(it, Address::Wrap | Address::Mirror));
        if let Some(mode) = repeats.filter(|_| !self.has_normalized_coordinates) {
            bail!(Value, "`Address::{mode:?}` needs `normalized_coordinates`");
        }
        let Self { channels, has_normalized_values, .. } = *self;
        let plain = Self { channels, has_normalized_values, ..Self::new() }.linear_memory();
        if self.is_in_linear_memory && *self != plain {
            bail!(
                Value,
                "a texture in linear memory is read by index, so it takes no filter, address mode, \
                 border or normalized coordinates"
            );
        }
        Ok(())
    }
}

/// The type, the size and the options of a texture, which suit each other.
pub(crate) struct TextureContents {
    pub(super) dtype: DType,
    /// The number of texels along x, and along y and z if it has them.
    pub(super) extents: Vec<usize>,
    pub(super) channels: usize,
    pub(super) options: Options,
}

impl TextureContents {
    pub fn new(dtype: DType, shape: &[usize], mut options: Options) -> Result<Self> {
        let is_float = matches!(dtype, DType::Float16 | DType::Float32);
        if !(is_float || dtype.is_integer() && dtype.size() <= 4) {
            bail!(
                Type,
                "a texture holds float32, float16 or integers of up to 32 bits, not {dtype}"
            );
        }
        options.check(dtype)?;
        let whole = Tuple(shape);
        let (axes, channels) = match (options.channels, shape.split_last()) {
            (None, _) => (shape, 1),
            (Some(count @ (1 | 2 | 4)), Some((&last, axes))) if last == count => (axes, count),
            (Some(count @ (1 | 2 | 4)), _) => {
                bail!(Shape, "the last axis of shape {whole} is not {count} channel(s) long")
            }
            (Some(count), _) => bail!(Value, "a texel has 1, 2 or 4 channels, not {count}"),
        };
        let limits = match (axes.len(), options.is_in_linear_memory) {
            (1, true) => MAX_LINEAR_EXTENT,
            (rank @ 1..=3, false) => MAX_EXTENTS[rank - 1],
            (rank, _) => bail!(
                Shape,
                "a texture has 1 to 3 axes besides its channels, or 1 in linear memory, and shape \
                 {whole} has {rank}"
            ),
        };
        let extents = Vec::from_iter(axes.iter().rev().copied());
        if extents.iter().zip(limits).any(|(extent, &most)| !(1..=most).contains(extent)) {
            bail!(
                Shape,
                "shape {whole} has {extents:?} texels, x first, and each must be from 1 to {limits:?}"
            );
        }
        // A GPU samples a texture of one axis at y = 0, where a filter would blend in the border.
        options.addresses[extents.len()..].fill(Address::Clamp);
        Ok(Self { dtype, extents, channels, options })
    }

    /// The number of texels along x, y and z, with `missing` for an axis that the texture lacks.
    pub(super) fn xyz(&self, missing: usize) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.extents.get(axis).copied().unwrap_or(missing))
    }

    pub(super) fn bytes(&self) -> usize {
        self.extents.iter().product::<usize>() * self.channels * self.dtype.size()
    }

    /// Makes a texture on the current device, and waits for the current stream. Returns its
    /// `cudaTextureObject_t`, and a buffer that holds that value and owns the texture.
    ///
    /// # Safety
    /// The device has the texels at `address`, in row-major order, ready for the current stream.
    pub unsafe fn create(&self, address: u64) -> Result<(u64, Arc<Buffer>)> {
        let device = Device::current()?;
        let stream = current::raw_stream(device)?;
        // SAFETY: the caller vouches for the texels.
        let TextureObject { handle, handle_address, release } = unsafe {
            match device.gpu() {
                Some(gpu) => gpu.create_texture(stream, self, address)?,
                None => cpu::create_texture(self, address),
            }
        };
        let span = (handle_address, size_of_val(&handle));
        // SAFETY: the handle has been written there, and stays until `release` runs.
        Ok((handle, Arc::new(unsafe { Buffer::foreign(device, span, false, release) })))
    }
}

/// A texture that a device has made.
pub(super) struct TextureObject {
    pub handle: u64,
    /// Where the device's memory has a copy of the handle.
    pub handle_address: u64,
    /// Destroys the texture and that copy.
    pub release: super::Release,
}
