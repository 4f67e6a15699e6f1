#![doc = include_str!("../../../docs/formats.md")]
