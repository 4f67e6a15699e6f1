//! Drops entries with a thread for each. A bit marks each entry that stays, and the bits before it give its new position,
//! so the temporaries take under half a byte for each entry.

use cupric::ext::InputList;
use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Pad, Result};

use super::compressed::Compressed;
use super::indices::typed;
use super::kernels::kernel;
use super::unfilled::Unfilled;

const WORD_BITS: usize = 32;

/// The kernels' parameters for a [`Subset`], which `is_kept` and `kept_before` in `kernels/sparse/rows.cuh` take.
pub(super) const SUBSET: &str = "raw uint32 words, raw int64 earlier";

/// Some of a row-major list of entries.
pub(super) struct Subset {
    /// A bit for each entry, from the lowest, and at least one more for the end of the list.
    words: Array<u32>,
    /// The set bits before each word.
    earlier: Array<i64>,
}

impl Subset {
    /// `keeps` has an element for each entry. It does not wait.
    pub fn new(keeps: impl IntoExpr<Element = bool>) -> Result<Self> {
        let keeps = keeps.into_expr();
        let len = keeps.shape()?[0];
        let padded = keeps.pad([(0, WORD_BITS - len % WORD_BITS)], Pad::Constant(false));
        let bits = padded.reshape([len / WORD_BITS + 1, WORD_BITS]).cast::<u32>();
        let words = (bits << cp::iota(WORD_BITS).cast::<u32>()).sum(1).cast::<u32>().eval()?;
        let counts = words.bitwise_count().cast::<i64>();
        Ok(Self { earlier: (counts.clone().cumsum(0) - counts).eval()?, words })
    }

    /// Appends [`SUBSET`] to a kernel's inputs.
    pub fn after(&self, inputs: InputList) -> InputList {
        inputs.with(&self.words).with(&self.earlier)
    }

    /// A matrix with room for the entries that stay. `indptr` is that of the whole list. It waits.
    pub fn unfilled<T: FloatOrComplex>(
        &self,
        shape: [usize; 2],
        indptr: Expr<i64>,
    ) -> Result<Unfilled<T>> {
        kernel! {
            // SAFETY: a pointer is at most the end of the list, which has a word.
            static START = unsafe("kept_before", &format!("{SUBSET}, int64 entry"), "int64 start",
                "start = kept_before(words, earlier, entry)")
        }
        Unfilled::starting_at(shape, START.call::<i64>(self.after(InputList::new()).with(indptr)))
    }
}

/// What becomes of the columns of the entries that stay. They still ascend in each row.
pub(super) enum NewColumns<'a> {
    /// They move left by this many.
    Shifted(usize),
    /// It has the new number of each column.
    Listed(&'a Array<i32>),
}

impl<T: FloatOrComplex> Compressed<T> {
    /// The entries for which `keeps` is true, whose new columns are below `width`.
    pub fn subset(&self, keeps: Expr<bool>, columns: NewColumns, width: usize) -> Result<Self> {
        kernel! {
            // SAFETY: there is a thread for each entry, and each that stays has its own position in the outputs.
            static COPY = unsafe("copy_kept", &format!("{SUBSET}, raw int32 table, int64 shift, I column, T value"),
                "raw K indices, raw T values",
                "if (is_kept(words, i)) {
                   const long long at = kept_before(words, earlier, i);
                   indices[at] = table.size() == 0 ? column - shift : table[column];
                   values[at] = value;
                 }")
        }
        let subset = Subset::new(keeps)?;
        let mut kept = subset.unfilled([self.shape()[0], width], self.pattern.indptr())?;
        // An expression for the columns would be stored, since the kernel's outputs are `raw`.
        let (table, shift) = match columns {
            NewColumns::Shifted(shift) => (cp::empty([0]), shift as i64),
            NewColumns::Listed(table) => (table.into_expr(), 0),
        };
        let inputs = subset.after(InputList::new()).with(table).with(shift);
        let inputs =
            typed!(&self.pattern.arrays, [_, columns] => inputs.with(columns)).with(&self.values);
        typed!(&mut kept.arrays, [_, indices] => COPY.call_into(inputs, (indices, &mut kept.values)))?;
        kept.finish()
    }
}
