//! The calls to cuSPARSE: products of sparse matrices, and triangular solves.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, PoisonError};

use cupric::ext::{Context, Library};
use cupric::{self as cp, Array, DType, ErrorKind, FloatOrComplex, IntoExpr, Result};

use super::compressed::Compressed;
use super::indices::{Indices, typed};

const INDEX_32I: c_int = 2;
const INDEX_64I: c_int = 3;
const INDEX_BASE_ZERO: c_int = 0;
const NON_TRANSPOSE: c_int = 0;
const DEFAULT_ALGORITHM: c_int = 0;
const SPMAT_FILL_MODE: c_int = 0;
const STATUS_INSUFFICIENT_RESOURCES: u32 = 11;

/// An opaque pointer of cuSPARSE's, or an address on the device.
type Raw = usize;

/// Calls a function and gives its status. Each argument must have exactly the type of its parameter.
macro_rules! status_of {
    ($name:ident($($argument:expr),*)) => {{
        let (library, name) = (Library::cusparse(), stringify!($name));
        let function = library.function::<unsafe extern "C" fn($(status_of!(@type $argument)),*) -> u32>(name)?;
        library.call(name, || function($($argument),*))
    }};
    (@type $argument:expr) => { _ };
}

/// As `status_of`, and returns early if the call fails.
macro_rules! call {
    ($name:ident $arguments:tt) => {
        Library::cusparse().check(stringify!($name), status_of!($name $arguments))?
    };
}

/// A handle or a descriptor, and the function that destroys it.
struct Owned(Raw, &'static str);

/// Calls a function whose first parameter receives a new object.
macro_rules! create {
    ($name:ident($($argument:expr),*), $destroy:ident) => {{
        let mut raw: Raw = 0;
        call!($name(&raw mut raw $(, $argument)*));
        Owned(raw, stringify!($destroy))
    }};
}

impl Drop for Owned {
    fn drop(&mut self) {
        let library = Library::cusparse();
        // SAFETY: every function that destroys an object has this signature, and the object is ours.
        unsafe {
            if let Ok(destroy) = library.function::<unsafe extern "C" fn(Raw) -> u32>(self.1) {
                library.call(self.1, || destroy(self.0));
            }
        }
    }
}

struct Handle(Owned);

/// Runs `work` now, with the current stream's handle.
fn with_handle<R>(
    device: cp::Device,
    work: impl FnOnce(&mut Context, Raw) -> Result<R>,
) -> Result<R> {
    // SAFETY: the signatures are cuSPARSE's, and the stream outlives its handle.
    let make = |stream: *mut c_void| unsafe {
        Library::cusparse().load(device)?;
        let handle = create!(cusparseCreate(), cusparseDestroy);
        call!(cusparseSetStream(handle.0, stream));
        Ok(Handle(handle))
    };
    Context::run(device, "a call to cuSPARSE", |context| {
        context.with_handle(make, |context, handle| work(context, handle.0.0))
    })
}

/// The `cudaDataType` of a float or complex type.
fn data_type(dtype: DType) -> c_int {
    match dtype {
        DType::Float32 => 0,
        DType::Float64 => 1,
        DType::Complex64 => 4,
        _ => 5,
    }
}

/// A host scalar, aligned as CUDA's complex types are.
#[repr(align(16))]
struct Scalar<T>(T);

impl<T> Scalar<T> {
    fn pointer(&self) -> *const T {
        &raw const self.0
    }
}

/// The addresses of a matrix's arrays. Taking them orders the current stream after the work that wrote them.
fn addresses<T: FloatOrComplex>(a: &Compressed<T>) -> [Raw; 3] {
    typed!(&a.pattern.arrays, [indptr, indices] => {
        [indptr.device_ptr() as Raw, indices.device_ptr() as Raw, a.values.device_ptr() as Raw]
    })
}

/// # Safety
/// The addresses are those of a CSR matrix of this description, and outlive the descriptor.
unsafe fn describe_csr(
    [height, width]: [usize; 2],
    nnz: usize,
    [indptr, indices, values]: [Raw; 3],
    [index_type, dtype]: [DType; 2],
) -> Result<Owned> {
    let index = if index_type == DType::Int32 { INDEX_32I } else { INDEX_64I };
    let (height, width, nnz, dtype) = (height as i64, width as i64, nnz as i64, data_type(dtype));
    // SAFETY: the signature is cuSPARSE's, and the caller vouches for the arrays.
    Ok(unsafe {
        create!(
            cusparseCreateCsr(
                height,
                width,
                nnz,
                indptr,
                indices,
                values,
                index,
                index,
                INDEX_BASE_ZERO,
                dtype
            ),
            cusparseDestroySpMat
        )
    })
}

/// The product, which may store zeros, or `None` if cuSPARSE cannot do it. It has at least one term, and fewer
/// than 2^31.
pub(super) fn product<T: FloatOrComplex>(
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Option<Compressed<T>>> {
    if ![a, b].iter().all(|each| matches!(each.pattern.arrays, Indices::Narrow(_))) {
        return Ok(None);
    }
    let (shape, types) = ([a.shape()[0], b.shape()[1]], [DType::Int32, T::DTYPE]);
    let mut indptr = cp::empty::<i32>([shape[0] + 1]).eval()?;
    let (of_a, of_b, indptr_address) =
        (addresses(a), addresses(b), indptr.device_ptr_mut()? as Raw);
    let scalars = [Scalar(T::one()), Scalar(T::zero())];
    let ([one, zero], dtype) = (scalars.each_ref().map(Scalar::pointer), data_type(T::DTYPE));
    let (plain, algorithm) = (NON_TRANSPOSE, DEFAULT_ALGORITHM);

    // SAFETY: the signatures and the order of the calls are cuSPARSE's. Each buffer has the size that it asked
    // for, and the result's arrays the length that it gave.
    let found = with_handle(a.device(), |context, handle| unsafe {
        let left = describe_csr(a.shape(), a.values.len(), of_a, types)?;
        let right = describe_csr(b.shape(), b.values.len(), of_b, types)?;
        let result = describe_csr(shape, 0, [indptr_address, 0, 0], types)?;
        let plan = create!(cusparseSpGEMM_createDescr(), cusparseSpGEMM_destroyDescr);
        macro_rules! stage {
            ($name:ident, $allocate:expr) => {
                // The first call asks for the size of the buffer.
                let (bytes, mut buffer) = (Cell::new(0usize), 0 as Raw);
                for is_query in [true, false] {
                    let status = status_of!($name(
                        handle,
                        plain,
                        plain,
                        one,
                        left.0,
                        right.0,
                        zero,
                        result.0,
                        dtype,
                        algorithm,
                        plan.0,
                        bytes.as_ptr(),
                        buffer
                    ));
                    if status == STATUS_INSUFFICIENT_RESOURCES {
                        return Ok(None);
                    }
                    Library::cusparse().check(stringify!($name), status)?;
                    if is_query {
                        buffer = $allocate(bytes.get().max(1))?;
                    }
                }
            };
        }
        let mut scratch = |bytes| context.scratch(bytes).map(|address| address as Raw);
        stage!(cusparseSpGEMM_workEstimation, scratch);
        // This stage scans an element that it has not written, which compute-sanitizer would report.
        let mut zeros = None;
        let mut zeroed = |bytes| {
            zeros
                .insert(cp::zeros::<u8>([bytes]).eval()?)
                .device_ptr_mut()
                .map(|address| address as Raw)
        };
        stage!(cusparseSpGEMM_compute, zeroed);

        let (mut height, mut width, mut nnz) = (0i64, 0i64, 0i64);
        call!(cusparseSpMatGetSize(result.0, &raw mut height, &raw mut width, &raw mut nnz));
        let len = [nnz as usize];
        let (mut indices, mut values) = cp::eval((cp::empty::<i32>(len), cp::empty::<T>(len)))?;
        let (indices_address, values_address) =
            (indices.device_ptr_mut()?, values.device_ptr_mut()?);
        call!(cusparseCsrSetPointers(result.0, indptr_address, indices_address, values_address));
        call!(cusparseSpGEMM_copy(
            handle, plain, plain, one, left.0, right.0, zero, result.0, dtype, algorithm, plan.0
        ));
        Ok(Some((indices, values)))
    });
    match found {
        Ok(Some((indices, values))) => {
            Compressed::new(shape, [indptr.cast(), indices.cast()], values.into_expr()).map(Some)
        }
        // Its buffers are sized for the worst case.
        Err(error) if error.kind() != ErrorKind::OutOfMemory => Err(error),
        _ => Ok(None),
    }
}

/// A triangular matrix whose dependencies cuSPARSE has analysed.
pub(super) struct Triangular<T: FloatOrComplex> {
    /// A solve writes it, so two take turns.
    analysis: Mutex<Analysis>,
    matrix: Compressed<T>,
}

struct Analysis {
    plan: Owned,
    matrix: Owned,
    vectors: [Owned; 2],
    buffer: Array<u8>,
}

impl<T: FloatOrComplex> Triangular<T> {
    /// The matrix is square and not empty, and has its whole diagonal.
    pub fn new(matrix: Compressed<T>, is_lower: bool) -> Result<Self> {
        let (side, types) = (matrix.shape()[0], [matrix.pattern.arrays.dtype(), T::DTYPE]);
        let (mut b, mut x) = cp::eval((cp::zeros::<T>([side]), cp::empty::<T>([side])))?;
        let (vectors, of_matrix) = ([b.device_ptr_mut()?, x.device_ptr_mut()?], addresses(&matrix));
        let (scalar, dtype) = (Scalar(T::one()), data_type(T::DTYPE));
        let (one, plain, algorithm) = (scalar.pointer(), NON_TRANSPOSE, DEFAULT_ALGORITHM);

        // SAFETY: the signatures are cuSPARSE's. `Self` keeps the matrix and the buffer, and each solve gives the
        // vectors new addresses.
        let analysis = with_handle(matrix.device(), |_, handle| unsafe {
            let a = describe_csr([side; 2], matrix.values.len(), of_matrix, types)?;
            let fill_mode = c_int::from(!is_lower);
            call!(cusparseSpMatSetAttribute(
                a.0,
                SPMAT_FILL_MODE,
                &raw const fill_mode,
                size_of::<c_int>()
            ));
            let b =
                create!(cusparseCreateDnVec(side as i64, vectors[0], dtype), cusparseDestroyDnVec);
            let x =
                create!(cusparseCreateDnVec(side as i64, vectors[1], dtype), cusparseDestroyDnVec);
            let plan = create!(cusparseSpSV_createDescr(), cusparseSpSV_destroyDescr);
            let mut bytes = 0usize;
            call!(cusparseSpSV_bufferSize(
                handle,
                plain,
                one,
                a.0,
                b.0,
                x.0,
                dtype,
                algorithm,
                plan.0,
                &raw mut bytes
            ));
            let mut buffer = cp::empty::<u8>([bytes.max(1)]).eval()?;
            let address = buffer.device_ptr_mut()?;
            call!(cusparseSpSV_analysis(
                handle, plain, one, a.0, b.0, x.0, dtype, algorithm, plan.0, address
            ));
            Ok(Analysis { plan, matrix: a, vectors: [b, x], buffer })
        })?;
        Ok(Self { analysis: Mutex::new(analysis), matrix })
    }

    /// `b` is a vector with an element for each row, on the matrix's device, which is the current one.
    pub fn solve(&self, b: &Array<T>) -> Result<Array<T>> {
        // cuSPARSE needs its vectors aligned, as a view may not be.
        let is_usable = b.strides() == [1] && b.device_ptr().addr().is_multiple_of(16);
        let b = if is_usable { b.clone() } else { b.copy().eval()? };
        let mut x = cp::empty_like(&b).eval()?;
        let mut analysis = self.analysis.lock().unwrap_or_else(PoisonError::into_inner);
        // These order the current stream after any other's solve. The buffer is not shared, so it stays in place.
        analysis.buffer.device_ptr_mut()?;
        addresses(&self.matrix);
        let (b_address, x_address) = (b.device_ptr(), x.device_ptr_mut()?);
        let (scalar, dtype) = (Scalar(T::one()), data_type(T::DTYPE));
        let Analysis { plan, matrix, vectors: [of_b, of_x], .. } = &*analysis;

        // SAFETY: the signatures are cuSPARSE's, and the descriptors are those that were analysed.
        with_handle(self.matrix.device(), |_, handle| unsafe {
            call!(cusparseDnVecSetValues(of_b.0, b_address));
            call!(cusparseDnVecSetValues(of_x.0, x_address));
            let one = scalar.pointer();
            call!(cusparseSpSV_solve(
                handle,
                NON_TRANSPOSE,
                one,
                matrix.0,
                of_b.0,
                of_x.0,
                dtype,
                DEFAULT_ALGORITHM,
                plan.0
            ));
            Ok(x)
        })
    }
}
