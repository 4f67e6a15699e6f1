//! The inputs of rows. Each has a description, from which `libraries.py` draws its like.

use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use cupric::random::Generator;
use cupric::sparse::{self, Coo, Csr};
use cupric::traits::Shape;
use cupric::{self as cp, DType, Number, Result, prelude::*};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::results::AsResult;

#[derive(Clone, Copy, Debug)]
enum Distribution {
    Uniform,
    Normal,
    Skewed,
    Quartic,
    Ascending,
    Permutation,
    PositiveDefinite,
    Blobs,
    Regions,
}

/// How a row gets the values.
#[derive(Clone, Copy, Debug)]
enum Form {
    Array,
    /// A list of the arrays along the first axis, each in memory of its own.
    List,
    Host,
    File,
    /// The five-point Laplacian of a square grid, whose side is the first length. The values are not used.
    Laplacian,
    /// A square CSR matrix with an eighth as many rows as there are columns in the input, whose three rows give
    /// each entry's row, as in [`quartic`], its column and its value.
    UnevenRows,
}

pub struct Description {
    name: &'static str,
    distribution: Distribution,
    form: Form,
    shape: Vec<usize>,
    dtype: DType,
    item_bytes: usize,
    range: Range<f64>,
    /// How many times a call must move the whole input through memory.
    passes: usize,
}

impl Description {
    pub fn json(&self) -> Value {
        json!({
            "name": self.name,
            "distribution": format!("{:?}", self.distribution),
            "form": format!("{:?}", self.form),
            "shape": self.shape,
            "dtype": self.dtype.to_string(),
            "low": self.range.start,
            "high": self.range.end,
        })
    }

    pub fn bytes_moved(&self) -> usize {
        self.passes * self.item_bytes * self.shape.iter().product::<usize>()
    }
}

/// The description of an input that a row gets as a `V`.
pub struct Input<V>(Description, PhantomData<V>);

impl<V> Input<V> {
    pub fn named(self, name: &'static str) -> Description {
        Description { name, ..self.0 }
    }

    /// The call touches only a small part of this input, which then adds no bytes to its count.
    pub fn partly_used(self) -> Self {
        Self(Description { passes: 0, ..self.0 }, PhantomData)
    }

    /// The call both reads and writes this input.
    pub fn updated(self) -> Self {
        Self(Description { passes: 2, ..self.0 }, PhantomData)
    }

    fn drawn_from(self, distribution: Distribution) -> Self {
        Self(Description { distribution, ..self.0 }, PhantomData)
    }

    fn in_form<W>(self, form: Form) -> Input<W> {
        Input(Description { form, ..self.0 }, PhantomData)
    }
}

/// Uniform values, which an integer type truncates.
#[inline(never)]
pub fn uniform<T: Number>(range: Range<f64>, shape: impl Shape) -> Input<Array<T>> {
    let description = Description {
        name: "",
        distribution: Distribution::Uniform,
        form: Form::Array,
        shape: shape.extents().to_vec(),
        dtype: T::DTYPE,
        item_bytes: size_of::<T>(),
        range,
        passes: 1,
    };
    Input(description, PhantomData)
}

pub fn h(shape: impl Shape) -> Input<Array<f16>> {
    uniform(0.0..1.0, shape)
}

pub fn f(shape: impl Shape) -> Input<Array<f32>> {
    uniform(0.0..1.0, shape)
}

pub fn d(shape: impl Shape) -> Input<Array<f64>> {
    uniform(0.0..1.0, shape)
}

pub fn c(shape: impl Shape) -> Input<Array<Complex<f32>>> {
    uniform(0.0..1.0, shape)
}

/// True for half of the elements.
pub fn mask(shape: impl Shape) -> Input<Array<bool>> {
    uniform(0.0..2.0, shape)
}

/// True where smoothed noise is high, which makes many small regions.
pub fn blobs(shape: impl Shape) -> Input<Array<bool>> {
    mask(shape).drawn_from(Distribution::Blobs)
}

/// The labels of such regions.
pub fn regions(shape: impl Shape) -> Input<Array<i32>> {
    words(1, shape).drawn_from(Distribution::Regions)
}

pub fn bytes(shape: impl Shape) -> Input<Array<u8>> {
    uniform(0.0..256.0, shape)
}

pub fn words(high: usize, shape: impl Shape) -> Input<Array<i32>> {
    uniform(0.0..high as f64, shape)
}

pub fn ints(high: usize, shape: impl Shape) -> Input<Array<i64>> {
    uniform(0.0..high as f64, shape)
}

/// `floor(u**8 * high)` for a uniform `u`, so that the first values are by far the most common.
pub fn skewed(high: usize, n: usize) -> Input<Array<i64>> {
    ints(high, n).drawn_from(Distribution::Skewed)
}

/// `floor(u**4 * high)` for a uniform `u`.
pub fn quartic(high: usize, n: usize) -> Input<Array<i32>> {
    words(high, n).drawn_from(Distribution::Quartic)
}

pub fn laplacian(side: usize) -> Input<Csr<f64>> {
    d([side, side, 5]).in_form(Form::Laplacian)
}

/// A sparse matrix with 8 entries for each row, most of which are in a few rows.
pub fn uneven_rows(side: usize) -> Input<Csr<f64>> {
    d([3, 8 * side]).partly_used().in_form(Form::UnevenRows)
}

pub fn normal(shape: impl Shape) -> Input<Array<f32>> {
    f(shape).drawn_from(Distribution::Normal)
}

/// Sorted values between 0 and 1, at uneven steps.
pub fn ascending(n: usize) -> Input<Array<f32>> {
    f(n).drawn_from(Distribution::Ascending)
}

/// Sorted indices below `high`, at uneven steps.
pub fn starts(high: usize, n: usize) -> Input<Array<i64>> {
    ints(high, n).drawn_from(Distribution::Ascending)
}

pub fn shuffled(n: usize) -> Input<Array<i64>> {
    ints(n, n).drawn_from(Distribution::Permutation)
}

/// A stack of positive definite matrices.
pub fn spd(count: usize, side: usize) -> Input<Array<f32>> {
    f([count, side, side]).drawn_from(Distribution::PositiveDefinite)
}

/// One positive definite matrix.
pub fn spd_f64(side: usize) -> Input<Array<f64>> {
    d([side, side]).drawn_from(Distribution::PositiveDefinite)
}

pub fn many(count: usize, shape: impl Shape) -> Input<Vec<Array<f32>>> {
    f([&[count], shape.extents()].concat()).in_form(Form::List)
}

/// Records, which the peers get as the rows of a matrix.
pub fn points(n: usize) -> Input<Array<Point>> {
    f([n, 2]).in_form(Form::Array)
}

#[derive(Clone, Copy, cp::Record)]
#[repr(C)]
pub struct Point {
    x: f32,
    y: f32,
}

pub fn host(n: usize) -> Input<Vec<f32>> {
    f(n).in_form(Form::Host)
}

/// A `.npy` file that holds a vector, and that a row may replace.
pub fn file(n: usize) -> Input<File> {
    f(n).in_form(Form::File)
}

pub struct File {
    path: PathBuf,
    _folder: TempDir,
}

impl AsRef<Path> for File {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl AsResult for File {}

/// What a row gets for an input, made from the array that was drawn.
pub trait Drawn: Sized {
    type Element: Number;

    fn from_array(array: Array<Self::Element>) -> Result<Self>;
}

impl<T: Number> Drawn for Array<T> {
    type Element = T;

    fn from_array(array: Self) -> Result<Self> {
        Ok(array)
    }
}

impl Drawn for Vec<Array<f32>> {
    type Element = f32;

    fn from_array(array: Array<f32>) -> Result<Self> {
        (0..array.shape()[0]).map(|k| array.slice(s![k]).copy().eval()).collect()
    }
}

impl Drawn for Array<Point> {
    type Element = f32;

    fn from_array(array: Array<f32>) -> Result<Self> {
        let values = array.to_vec()?;
        cp::asarray(&Vec::from_iter(values.chunks(2).map(|pair| Point { x: pair[0], y: pair[1] })))
    }
}

impl Drawn for Vec<f32> {
    type Element = f32;

    fn from_array(array: Array<f32>) -> Result<Self> {
        array.to_vec()
    }
}

impl Drawn for Csr<f64> {
    type Element = f64;

    fn from_array(array: Array<f64>) -> Result<Self> {
        if let &[side, _, _] = array.shape() {
            let line = sparse::diags([-1.0, 2.0, -1.0], [-1, 0, 1], [side; 2])?;
            return sparse::kron(&line, &sparse::eye(side)?)?
                + sparse::kron(&sparse::eye(side)?, &line)?;
        }
        let (side, [rows, columns, values]) =
            (array.shape()[1] / 8, [0, 1, 2].map(|k| array.slice(s![k])));
        let [rows, columns] =
            [rows.square().square(), columns].map(|u| (u * side as f64).cast::<i32>());
        Coo::new(rows, columns, values, [side; 2])?.to_csr()
    }
}

impl AsResult for Csr<f64> {}

impl Drawn for File {
    type Element = f32;

    fn from_array(array: Array<f32>) -> Result<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        let path = folder.path().join("array.npy");
        cp::save(&path, array).map(|()| Self { path, _folder: folder })
    }
}

/// Draws the inputs of one case, and saves them if it has a folder.
pub struct Drawing<'a> {
    random: Generator,
    folder: Option<&'a Path>,
}

impl<'a> Drawing<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { random: Generator::new(2), folder }
    }

    #[inline(never)]
    pub fn draw<V: Drawn>(&mut self, name: &str, Input(description, _): Input<V>) -> Result<V> {
        let real = self.real_values(&description);
        let array: Array<V::Element> = match description.dtype {
            DType::Bool => real.ge(1.0).cast().eval()?,
            DType::Complex64 | DType::Complex128 => {
                let i = cp::scalar(Complex::new(0.0, 1.0));
                (real + self.real_values(&description) * i).cast().eval()?
            }
            _ => real.cast().eval()?,
        };
        if let Some(folder) = self.folder {
            cp::save(folder.join(format!("{name}.npy")), &array)?;
        }
        V::from_array(array)
    }

    fn real_values(&mut self, description: &Description) -> Expr<f64> {
        let (shape, Range { start, end }) = (&description.shape, description.range.clone());
        let last = shape[shape.len() - 1];
        let uniform = self.random.random::<f64>(shape);
        let blobs = |noise| cp::ndimage::gaussian_filter(noise, 2.0).gt(0.51);
        match description.distribution {
            Distribution::Blobs => blobs(uniform).cast(),
            Distribution::Regions => {
                cp::ndimage::label(blobs(uniform)).expect("the device has room").0.cast()
            }
            Distribution::Uniform => uniform * (end - start) + start,
            Distribution::Normal => self.random.standard_normal(shape),
            Distribution::Skewed => uniform.square().square().square() * end,
            Distribution::Quartic => uniform.square().square() * end,
            Distribution::Ascending => (cp::iota(last) + uniform) * (end / last as f64),
            Distribution::Permutation => self.random.permutation(last).cast(),
            Distribution::PositiveDefinite => {
                uniform.clone().matmul(uniform.swapaxes(-1, -2)) / last as f64
                    + cp::eye::<f64>(last)
            }
        }
    }
}
