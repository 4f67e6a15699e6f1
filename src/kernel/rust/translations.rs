//! The cache of translated Rust functions. It is keyed by the function's type, so a call builds no
//! source text.

use std::any::TypeId;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::codegen::{Site, on_deep_stack};
use crate::device::{ForkSafeMutex, register_sites};
use crate::dtype::{Description, TypeName};
use crate::error::{Result, error};
use crate::lang::definition::Evaluated;
use crate::lang::{Constant, Entry};

/// The cache is bounded, since `#[constant]` parameters can make any number of translations.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A function that the host runs on the device.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Root {
    pub function: TypeName,
    /// Lists the types within its signature.
    pub describe: fn(&mut Vec<Description>),
}

/// The values of a kernel's `#[constant]` parameters, by position.
pub type Constants = Vec<(usize, Evaluated)>;

#[doc(hidden)]
pub fn host_constant<T>(value: &T) -> Evaluated {
    Constant::of(value)
}

type Cache<T> = LruCache<(TypeId, Vec<(usize, Constant)>), Arc<T>, FxBuildHasher>;

pub(super) struct Translations<T>(ForkSafeMutex<Cache<T>>);

impl<T: Send + Sync> Translations<T> {
    pub const fn new() -> Self {
        Self(ForkSafeMutex::new(|| LruCache::with_hasher(CAPACITY, FxBuildHasher)))
    }

    pub fn get(
        &self,
        Root { function, describe }: Root,
        constants: Constants,
        translate: impl FnOnce(&Entry) -> Result<(T, Vec<Site>)> + Send,
    ) -> Result<Arc<T>> {
        let read = constants.into_iter().map(|(position, value)| match value {
            Ok(value) => Ok((position, value)),
            Err(cause) => Err(error!(Type, "a `#[constant]` parameter: {cause}")),
        });
        let key = (function.id, read.collect::<Result<Vec<_>>>()?);
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let mut entry = Entry { function, described: Vec::new(), constants: &key.1 };
        describe(&mut entry.described);
        let (translation, sites) = on_deep_stack(|| translate(&entry))?;
        register_sites(sites);
        let translation = Arc::new(translation);
        self.0.lock().put(key, translation.clone());
        Ok(translation)
    }
}
