//! The elementwise operations of the op table.

mod op_table;
mod scalars;
mod trigonometry;
