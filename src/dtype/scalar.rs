//! Single numbers on the host, on their way into kernels or out to be printed.

use std::fmt;

use bytemuck::pod_read_unaligned as read;
use half::{bf16, f16};
use num_complex::Complex;

use super::{DType, Kind, Number};
use crate::error::{Result, bail};

/// A number of a known type, held as the bits that a kernel receives.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    dtype: DType,
    bytes: [u8; 16],
}

/// A number without a width, like a Python number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Complex(Complex<f64>),
}

impl Scalar {
    pub(crate) fn new<T: Number>(value: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&value))
    }

    #[inline]
    pub(crate) fn from_bytes(dtype: DType, source: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..source.len()].copy_from_slice(source);
        Self { dtype, bytes }
    }

    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.dtype.size()]
    }

    #[inline(always)] // A literal's type is known where it is written, so the match folds away.
    pub(crate) fn value(&self) -> Value {
        let bytes = self.bytes();
        match self.dtype {
            DType::Bool => Value::Bool(bytes[0] != 0),
            DType::Int8 => Value::Integer(read::<i8>(bytes).into()),
            DType::UInt8 => Value::Integer(read::<u8>(bytes).into()),
            DType::Int16 => Value::Integer(read::<i16>(bytes).into()),
            DType::UInt16 => Value::Integer(read::<u16>(bytes).into()),
            DType::Int32 => Value::Integer(read::<i32>(bytes).into()),
            DType::UInt32 => Value::Integer(read::<u32>(bytes).into()),
            DType::Int64 => Value::Integer(read::<i64>(bytes).into()),
            DType::UInt64 => Value::Integer(read::<u64>(bytes).into()),
            DType::Float16 => Value::Float(read::<f16>(bytes).into()),
            DType::BFloat16 => Value::Float(read::<bf16>(bytes).into()),
            DType::Float32 => Value::Float(read::<f32>(bytes).into()),
            DType::Float64 => Value::Float(read(bytes)),
            DType::Complex64 => {
                let [re, im] = read::<[f32; 2]>(bytes);
                Value::Complex(Complex::new(re.into(), im.into()))
            }
            DType::Complex128 => Value::Complex(read(bytes)),
            _ => unreachable!("a scalar is a number"),
        }
    }
}

impl Value {
    /// The real part.
    pub(crate) fn to_f64(self) -> f64 {
        self.to_complex().re
    }

    pub(crate) fn to_complex(self) -> Complex<f64> {
        match self {
            Self::Bool(value) => f64::from(value).into(),
            // An `i64` converts in one instruction, and an `i128` through a call.
            Self::Integer(value) => match i64::try_from(value) {
                Ok(narrow) => (narrow as f64).into(),
                Err(_) => wide_to_float(value).into(),
            },
            Self::Float(value) => value.into(),
            Self::Complex(value) => value,
        }
    }

    /// The result type of combining this weak scalar with an array of `dtype`. As in NumPy 2, the
    /// type changes only if the scalar is of a higher kind, as a float is beside integers.
    pub(crate) fn widen(self, dtype: DType) -> DType {
        match (self, dtype.kind()) {
            (Self::Integer(_), Kind::Bool) => DType::Int64,
            (Self::Float(_), Kind::Bool | Kind::Signed | Kind::Unsigned) => DType::Float64,
            (Self::Complex(_), Kind::Floating | Kind::Complex) => dtype.promote(DType::Complex64),
            (Self::Complex(_), _) => DType::Complex128,
            _ => dtype,
        }
    }

    /// Converts to `dtype` as NumPy converts a Python number. A float type rounds the value, and
    /// any other type must hold it exactly.
    pub(crate) fn to_scalar(self, dtype: DType) -> Result<Scalar> {
        let Complex { re, im } = self.to_complex();
        Ok(match (self, dtype) {
            (_, DType::Complex128) => Scalar::new(Complex::new(re, im)),
            (_, DType::Complex64) => Scalar::new(Complex::new(re as f32, im as f32)),
            (Self::Complex(_), _) => bail!(Type, "the complex number {self} is not a {dtype}"),
            (_, DType::Float64) => Scalar::new(re),
            (_, DType::Float32) => Scalar::new(re as f32),
            (_, DType::Float16) => Scalar::new(f16::from_f32(round_to_odd(re))),
            (_, DType::BFloat16) => Scalar::new(bf16::from_f32(round_to_odd(re))),
            (Self::Float(_), _) => bail!(Type, "the float {self} cannot be used as {dtype}"),
            (Self::Bool(value), _) => integer_scalar(value.into(), dtype)?,
            (Self::Integer(value), _) => integer_scalar(value, dtype)?,
        })
    }
}

fn integer_scalar(value: i128, dtype: DType) -> Result<Scalar> {
    let values = 1i128 << (8 * dtype.size());
    let range = match dtype.kind() {
        Kind::Bool => 0..=1,
        Kind::Signed => -values / 2..=values / 2 - 1,
        _ => 0..=values - 1,
    };
    if !range.contains(&value) {
        let (low, high) = range.into_inner();
        bail!(Value, "{value} is out of range for {dtype}, which holds {low} to {high}");
    }
    // CUDA hosts are little-endian.
    Ok(Scalar::from_bytes(dtype, &value.to_le_bytes()[..dtype.size()]))
}

/// Narrows to `f32` by rounding to odd. Rounding the result again, to `f16` or `bf16`, then equals
/// rounding `value` once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(value) => value.fmt(f),
        }
    }
}

#[cold]
#[inline(never)]
fn wide_to_float(value: i128) -> f64 {
    value as f64
}
