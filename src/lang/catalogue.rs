//! An index of the program's device functions and described types.

use std::any::TypeId;
use std::sync::atomic::{AtomicPtr, Ordering};

use rustc_hash::FxHashMap;

use super::definition::{DEVICE_CODE, Definition, Header, Implementation, Listed};
use super::names::FunctionPath;
use crate::dtype::{DESCRIBED, Description, TypeName};

pub(crate) struct DeviceFunction {
    pub header: Header,
    pub define: fn() -> Definition,
}

#[derive(Default)]
pub(crate) struct Catalogue {
    versions: [usize; 2],
    functions: FxHashMap<TypeId, DeviceFunction>,
    /// The functions that implement a method of a standard trait, by the method's name.
    standard_methods: FxHashMap<&'static str, Vec<TypeId>>,
    implementations: FxHashMap<TypeId, Vec<Implementation>>,
    /// Types in different blocks of one function can share a name.
    types: FxHashMap<&'static str, Vec<Description>>,
}

impl Catalogue {
    /// It is built on first use, and again only if more device code has been loaded since.
    pub fn current() -> &'static Self {
        static LATEST: AtomicPtr<Catalogue> = AtomicPtr::new(std::ptr::null_mut());
        let versions = [DEVICE_CODE.version(), DESCRIBED.version()];
        // SAFETY: it is null, or one that has been leaked.
        match unsafe { LATEST.load(Ordering::Acquire).as_ref() } {
            Some(latest) if latest.versions == versions => latest,
            _ => {
                let new: &Self = Box::leak(Box::new(Self::new(versions)));
                LATEST.store(std::ptr::from_ref(new).cast_mut(), Ordering::Release);
                new
            }
        }
    }

    fn new(versions: [usize; 2]) -> Self {
        let mut catalogue = Self { versions, ..Self::default() };
        for listed in DEVICE_CODE.items() {
            match listed {
                Listed::Function(header, define) => catalogue.add_function(header(), define),
                Listed::Implementation(implementation) => {
                    let new = implementation();
                    let known = catalogue.implementations.entry(new.key.id).or_default();
                    known.retain(|other| other.function != new.function);
                    known.push(new);
                }
            }
        }
        for description in DESCRIBED.items().map(|describe| describe()) {
            let known = catalogue.types.entry(description.ty.name).or_default();
            known.retain(|other| other.ty != description.ty);
            known.push(description);
        }
        catalogue
    }

    fn add_function(&mut self, header: Header, define: fn() -> Definition) {
        let (id, path) = (header.function.id, FunctionPath::parse(header.function.name));
        let is_new = self.functions.insert(id, DeviceFunction { header, define }).is_none();
        if is_new && path.of_trait.is_some() && path.is_standard() {
            self.standard_methods.entry(path.name).or_default().push(id);
        }
    }

    pub(super) fn function(&self, item: TypeName) -> Option<&DeviceFunction> {
        self.functions.get(&item.id)
    }

    /// The device's implementations of a standard trait's method, such as `eq`.
    pub(super) fn standard_methods(&self, name: &str) -> impl Iterator<Item = &DeviceFunction> {
        self.standard_methods.get(name).into_iter().flatten().map(|id| &self.functions[id])
    }

    pub(super) fn implementations(&self, key: TypeName) -> &[Implementation] {
        self.implementations.get(&key.id).map_or(&[], |all| all)
    }

    /// The type of this name. If several have it, `is_meant` must pick one.
    pub(super) fn description(
        &self,
        name: &str,
        is_meant: impl Fn(TypeId) -> bool,
    ) -> Result<&Description, String> {
        let named = self.types.get(name).map_or(&[][..], |all| all);
        let meant = Vec::from_iter(named.iter().filter(|each| is_meant(each.ty.id)));
        match (named, &meant[..]) {
            ([only], _) | (_, &[only]) => Ok(only),
            ([], _) if name.ends_with("{{closure}}") || name.contains("::iter::") => {
                Err("a closure or an iterator cannot be kept here, where no value gives its type; use it where it is made".into())
            }
            ([], _) => Err(format!(
                "`{name}` cannot be used on the device; a struct or an enum needs `#[device]`, and \
                 the heap, `char` and 128-bit integers are not there"
            )),
            _ => Err(format!("several types are called `{name}`; give each a name of its own")),
        }
    }
}

pub(crate) fn is_device_function(item: TypeName) -> bool {
    Catalogue::current().function(item).is_some()
}
