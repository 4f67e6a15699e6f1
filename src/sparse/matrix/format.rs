//! The formats, as types.

/// How a [`Matrix`](super::Matrix) stores its entries. It is the bound for code that takes any format.
pub trait Format: sealed::Sealed {
    /// The format of the transpose.
    type Transposed: Format<Transposed = Self>;
}

/// A format that has pointers and indices: [`ByRows`] or [`ByColumns`].
pub trait CompressedFormat: Format {}

mod sealed {
    pub trait Sealed: Send + Sync + 'static {
        /// As in SciPy's files.
        const NAME: &str;
        const IS_COMPRESSED: bool;
        /// The axis that is compressed, or that operations on triplets compress.
        const MAJOR: usize;
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $format:ident($name:literal, $is_compressed:literal, $major:literal) $transposed:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $format {}

        impl Format for $format {
            type Transposed = $transposed;
        }

        impl sealed::Sealed for $format {
            const NAME: &str = $name;
            const IS_COMPRESSED: bool = $is_compressed;
            const MAJOR: usize = $major;
        }
    )*};
}

formats! {
    /// The format of a [`Csr`](super::Csr).
    ByRows("csr", true, 0) ByColumns;
    /// The format of a [`Csc`](super::Csc).
    ByColumns("csc", true, 1) ByRows;
    /// The format of a [`Coo`](super::Coo).
    Coordinates("coo", false, 0) Coordinates;
}

impl CompressedFormat for ByRows {}
impl CompressedFormat for ByColumns {}
