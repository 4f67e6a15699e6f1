//! The matrix type, its formats, and the conversions among them.

mod arithmetic;
mod blocks;
mod checked;
mod create;
mod format;
mod reductions;
mod selection;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use cupric::ext::CallSite;
use cupric::{Array, DType, Device, Expr, FloatOrComplex, Number, Result};

use super::compressed::Compressed;
use super::triplets::Triplets;
use crate::scipy_style::tuple;
pub use arithmetic::Multiplier;
pub use blocks::{block_array, block_diag, hstack, kron, vstack};
pub(super) use checked::{check_shape, refuse_split};
pub use create::{diags, eye, random};
pub use format::{ByColumns, ByRows, CompressedFormat, Coordinates, Format};

/// A matrix that is compressed by rows: SciPy's `csr_array`. See [`Matrix`] for its methods.
pub type Csr<T> = Matrix<T, ByRows>;
/// A matrix that is compressed by columns: SciPy's `csc_array`. See [`Matrix`] for its methods.
pub type Csc<T> = Matrix<T, ByColumns>;
/// A list of rows, columns and values: SciPy's `coo_array`. See [`Matrix`] for its methods.
pub type Coo<T> = Matrix<T, Coordinates>;

/// A sparse matrix on a device, in the format [`Csr`], [`Csc`] or [`Coo`].
///
/// A matrix never changes, and a clone shares its memory. A method that gives a matrix keeps the format, and
/// so do the operators, which return a `Result`: `+` and `-` between matrices of any formats, and `*` and `/`
/// with a number.
///
/// The indices of a [`Csr`] or a [`Csc`] always ascend, with no element twice. A [`Coo`] keeps its entries as
/// they were given, and an element with several is their sum.
///
/// ```
/// use cupric::{self as cp, sparse::Coo};
///
/// let (rows, columns) = (cp::asarray(&[1, 0, 1])?, cp::asarray(&[2, 0, 2])?);
/// let triplets = Coo::new(&rows, &columns, cp::asarray(&[1.0, 2.0, 4.0])?, [2, 3])?;
/// assert_eq!((triplets.shape(), triplets.nnz()), ([2, 3], 3));
/// assert_eq!((triplets.row().to_vec()?, triplets.col().to_vec()?), (vec![1, 0, 1], vec![2, 0, 2]));
///
/// let a = triplets.to_csr()?;
/// assert_eq!((a.indptr().to_vec()?, a.indices().to_vec()?), (vec![0, 1, 2], vec![0, 2]));
/// assert_eq!(a.data().to_vec()?, [2.0, 5.0]);
/// assert_eq!(a.index_type(), cp::DType::Int32);
///
/// let twice = (&a.t() + &a.to_csc()?.t())?;
/// assert_eq!(twice.to_dense().to_vec()?, [4.0, 0.0, 0.0, 0.0, 0.0, 10.0]);
/// assert_eq!(a.to_coo()?.to_device(a.device())?.nnz(), 2);
/// # Ok::<(), cp::Error>(())
/// ```
pub struct Matrix<T: Number, F: Format> {
    /// A COO matrix's entries.
    triplets: Option<Triplets<T>>,
    /// The matrix compressed along each axis. A compressed format starts with its own, and products keep others.
    compressed: [Arc<OnceLock<Compressed<T>>>; 2],
    format: PhantomData<F>,
}

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// The numbers of rows and of columns. See [`Matrix`] for an example.
    pub fn shape(&self) -> [usize; 2] {
        match &self.triplets {
            Some(triplets) => triplets.shape,
            None => oriented(F::MAJOR, self.own().shape()),
        }
    }

    /// The number of stored entries, which counts explicit zeros. See [`Matrix`] for an example.
    pub fn nnz(&self) -> usize {
        self.data().len()
    }

    /// The stored values. See [`Matrix`] for an example.
    pub fn data(&self) -> &Array<T> {
        self.triplets.as_ref().map_or_else(|| &self.own().values, |triplets| &triplets.values)
    }

    /// The type that the indices are stored in: `Int32`, unless a side or the number of entries needs `Int64`.
    /// See [`Matrix`] for an example.
    pub fn index_type(&self) -> DType {
        self.triplets.as_ref().map_or_else(|| &self.own().pattern.arrays, |own| &own.arrays).dtype()
    }

    /// The device that holds the matrix. See [`Matrix`] for an example.
    pub fn device(&self) -> Device {
        self.data().device()
    }

    /// The transpose, which copies nothing and does not wait. That of a [`Csr`] is a [`Csc`], and the reverse.
    /// See [`Matrix`] for an example.
    pub fn t(&self) -> Matrix<T, F::Transposed> {
        let [by_rows, by_columns] = self.compressed.clone();
        let triplets = self.triplets.as_ref().map(Triplets::transposed);
        Matrix { triplets, compressed: [by_columns, by_rows], format: PhantomData }
    }

    /// The matrix compressed by rows, with duplicates summed. It waits for the device, unless it has that form.
    /// See [`Matrix`] for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn to_csr(&self) -> Result<Csr<T>> {
        self.run("to_csr", || Matrix::from_compressed(self.along(0)?, 0))
    }

    /// The matrix compressed by columns, with duplicates summed. It waits for the device, unless it has that form.
    /// See [`Matrix`] for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn to_csc(&self) -> Result<Csc<T>> {
        self.run("to_csc", || Matrix::from_compressed(self.along(1)?, 1))
    }

    /// The entries as triplets, in the order in which they are stored. It does not wait for the device.
    /// See [`Matrix`] for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn to_coo(&self) -> Result<Coo<T>> {
        let compressed = self.compressed.clone();
        self.run("to_coo", || {
            Ok(Matrix { triplets: Some(self.triplets()?), compressed, format: PhantomData })
        })
    }

    /// Every element, as SciPy's `toarray`. Only a [`Coo`] waits, to be compressed. See [`Matrix`] for an example.
    ///
    /// # Errors
    /// The expression fails if the device has no room.
    #[track_caller]
    pub fn to_dense(&self) -> Expr<T> {
        self.build("to_dense", |_| Ok(self.along(F::MAJOR)?.to_dense(F::MAJOR)?.into()))
    }

    /// A copy on a device. It waits for both devices. See [`Matrix`] for an example.
    ///
    /// # Errors
    /// If that device has no room.
    #[track_caller]
    pub fn to_device(&self, device: Device) -> Result<Self> {
        let copy = || match &self.triplets {
            Some(Triplets { shape, arrays, values }) => {
                let (arrays, values) = (arrays.to_device(device)?, values.to_device(device)?);
                Ok(Self::from_triplets(Triplets { shape: *shape, arrays, values }))
            }
            None => Self::from_compressed(self.own().to_device(device)?, F::MAJOR),
        };
        CallSite::here("to_device").run(|| device.scope(copy))
    }
}

impl<T: FloatOrComplex, F: CompressedFormat> Matrix<T, F> {
    /// Where each row's entries start, and then where the last one's end. A [`Csc`] has that for its columns.
    /// It does not wait. See [`Matrix`] for an example.
    pub fn indptr(&self) -> Expr<i64> {
        self.own().pattern.indptr()
    }

    /// Each entry's column, or in a [`Csc`] its row. It does not wait. See [`Matrix`] for an example.
    pub fn indices(&self) -> Expr<i64> {
        self.own().pattern.columns()
    }
}

impl<T: FloatOrComplex> Coo<T> {
    /// Each entry's row. It does not wait. See [`Matrix`] for an example.
    pub fn row(&self) -> Expr<i64> {
        self.triplets.as_ref().expect("it is COO").arrays.get(0)
    }

    /// Each entry's column. It does not wait. See [`Matrix`] for an example.
    pub fn col(&self) -> Expr<i64> {
        self.triplets.as_ref().expect("it is COO").arrays.get(1)
    }
}

/// Turns a row and a column into a major and a minor index, or back.
fn oriented<X>(major: usize, [first, second]: [X; 2]) -> [X; 2] {
    if major == 0 { [first, second] } else { [second, first] }
}

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// `F` is [`Coordinates`].
    fn from_triplets(triplets: Triplets<T>) -> Self {
        Self { triplets: Some(triplets), compressed: Default::default(), format: PhantomData }
    }

    /// Converts a matrix that is compressed along the axis `major`.
    pub(super) fn from_compressed(compressed: Compressed<T>, major: usize) -> Result<Self> {
        if F::IS_COMPRESSED && major != F::MAJOR {
            return Self::from_compressed(compressed.transposed()?, F::MAJOR);
        }
        let compressed = oriented(major, [Arc::new(compressed.into()), Arc::default()]);
        let mut matrix = Self { triplets: None, compressed, format: PhantomData };
        if !F::IS_COMPRESSED {
            matrix.triplets = Some(matrix.expanded(major)?);
        }
        Ok(matrix)
    }

    /// The storage of a compressed format.
    fn own(&self) -> &Compressed<T> {
        self.compressed[F::MAJOR].get().expect("a compressed format has its own form")
    }

    pub(super) fn triplets(&self) -> Result<Triplets<T>> {
        self.triplets.clone().map_or_else(|| self.expanded(F::MAJOR), Ok)
    }

    fn expanded(&self, major: usize) -> Result<Triplets<T>> {
        let triplets = self.along(major)?.to_triplets()?;
        Ok(if major == 0 { triplets } else { triplets.transposed() })
    }

    /// The matrix compressed by rows, for axis 0, or its transpose compressed so, for axis 1.
    pub(super) fn along(&self, axis: usize) -> Result<Compressed<T>> {
        match (self.compressed[axis].get(), &self.triplets) {
            (Some(compressed), _) => Ok(compressed.clone()),
            (None, Some(triplets)) if axis == 0 => triplets.compress(),
            (None, Some(triplets)) => triplets.transposed().compress(),
            (None, None) => self.own().transposed(),
        }
    }

    /// As `along`, and keeps the result for later calls.
    pub(super) fn kept_along(&self, axis: usize) -> Result<&Compressed<T>> {
        if let Some(compressed) = self.compressed[axis].get() {
            return Ok(compressed);
        }
        let compressed = self.device().scope(|| self.along(axis))?;
        Ok(self.compressed[axis].get_or_init(|| compressed))
    }

    /// The elements at rows and columns that broadcast together.
    fn elements(&self, coordinates: [Expr<i64>; 2]) -> Result<Expr<T>> {
        let [major, minor] = oriented(F::MAJOR, coordinates);
        Ok(self.along(F::MAJOR)?.at(major, minor))
    }

    /// Runs the work of a user's call on the matrix's device.
    #[track_caller]
    pub(super) fn run<R>(&self, name: &'static str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        CallSite::here(name).run(|| self.device().scope(work))
    }

    /// As `run`, for a call that gives an expression.
    #[track_caller]
    fn build<U: Number>(
        &self,
        name: &'static str,
        work: impl FnOnce(CallSite<'static>) -> Result<Expr<U>>,
    ) -> Expr<U> {
        CallSite::here(name).build(|call| self.device().scope(|| work(call)))
    }

    /// Runs a user's call that makes a new matrix from this one, compressed along its major axis.
    #[track_caller]
    fn derive<U: FloatOrComplex>(
        &self,
        name: &'static str,
        work: impl FnOnce(Compressed<T>) -> Result<Compressed<U>>,
    ) -> Result<Matrix<U, F>> {
        self.run(name, || Matrix::from_compressed(work(self.along(F::MAJOR)?)?, F::MAJOR))
    }
}

impl<T: Number, F: Format> Clone for Matrix<T, F> {
    fn clone(&self) -> Self {
        Self {
            triplets: self.triplets.clone(),
            compressed: self.compressed.clone(),
            format: PhantomData,
        }
    }
}

impl<T: FloatOrComplex, F: Format> fmt::Debug for Matrix<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, nnz, device) = (tuple(&self.shape()), self.nnz(), self.device());
        write!(
            f,
            "Matrix(format={}, shape={shape}, nnz={nnz}, dtype={}, device={device})",
            F::NAME,
            T::DTYPE
        )
    }
}
